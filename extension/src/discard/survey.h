/*
 * Reading an undo page to learn what keeps it in use, and which table pages it gives work to.
 */
#ifndef ZHEAP_DISCARD_SURVEY_H
#define ZHEAP_DISCARD_SURVEY_H

#include "mvcc/xid.h"

/* No page has room for more full records. */
#define ZSURVEY_MAX (ZUNDO_CAPACITY / 12)

typedef struct ZVisit {
    Oid tablespace;
    Oid file;
    BlockNumber block;
    bool is_open; /* only a subtransaction has aborted, so we may not see its table yet */
    ZXid aborted; /* the oldest top-level transaction to roll back there, or 0 */
} ZVisit;

typedef struct ZFileBytes {
    Oid tablespace;
    Oid file;
    uint16 bytes;
    uint16 aborted_bytes;
} ZFileBytes;

typedef struct ZSurvey {
    bool is_overflow;
    bool damaged;
    ZXid newest;
    ZXid blocker; /* a running transaction whose end the page waits for, or 0 */
    ZXid aborted; /* likewise, to roll back */
    bool frees;   /* it has committed deletes */
    int nfiles;
    int nvisits;

    ZVisit visits[ZSURVEY_MAX]; /* in order, each page once */
    ZFileBytes files[ZSURVEY_MAX];
} ZSurvey;

/* Lists the pages of aborted records, or with `deletes` those of committed deletes instead. */
extern void zsurvey(ZUndo *undo, BlockNumber block, BufferAccessStrategy strategy, bool deletes,
                    ZSurvey *survey);

/* The same for a private copy of the page. */
extern void zsurvey_copy(ZUndo *undo, BlockNumber block, Page page, bool deletes, ZSurvey *survey);

#endif
