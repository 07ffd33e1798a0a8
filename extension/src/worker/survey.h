/*
 * Reading an undo page to learn what keeps it in use, and which table pages it gives work to.
 */
#ifndef ZHEAP_SURVEY_H
#define ZHEAP_SURVEY_H

#include "mvcc/xid.h"

typedef struct ZVisit {
    Oid tablespace;
    Oid file;
    BlockNumber block;
    ZXid aborted; /* the oldest top-level transaction to roll back there, or 0 */
} ZVisit;

typedef struct ZSurvey {
    bool is_overflow;
    bool damaged;
    ZXid newest;
    ZXid blocker; /* the oldest running transaction with a record here, or 0 */
    bool frees;   /* it has committed deletes */

    /* In order, each page once. */
    int nvisits;
    ZVisit visits[ZUNDO_CAPACITY / 5];
} ZSurvey;

/* Lists the pages of aborted records, or with `deletes` those of committed deletes instead. */
extern void zsurvey(ZUndo *undo, BlockNumber block, BufferAccessStrategy strategy, bool deletes,
                    ZSurvey *survey);

#endif
