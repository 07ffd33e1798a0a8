/*
 * One change to a locked page: a slot, an undo record and the edit, in one WAL record.
 */
#ifndef ZHEAP_WRITE_H
#define ZHEAP_WRITE_H

#include "mvcc/view.h"
#include "shared/counters.h"

/* What every change to a table needs, gathered before any buffer is locked. */
typedef struct ZWriter {
    Relation rel;
    ZUndo *undo;
    ZCounters *counters;
    ZXid xid;
    ZXid top;
    CommandId cid;
    int trans_slots;
    int max_rows; /* on a page */
    bool unindexed;
} ZWriter;

/* In whose name a record is written. */
typedef enum ZAuthor {
    ZAUTHOR_SELF,
    ZAUTHOR_NOBODY, /* a frozen insert, which has no record */
    ZAUTHOR_LOCKER, /* a running transaction whose lock follows a moved row */
    ZAUTHOR_PAST    /* a transaction whose change a table rewrite repeats */
} ZAuthor;

typedef struct ZWrite {
    ZOp op;
    LockTupleMode mode;
    OffsetNumber offset;
    int count;
    bool speculative;
    bool shrinks;

    const char *data; /* for the edit */
    Size len;
    const char *payload; /* for the undo record */
    Size payload_len;

    ZAuthor author;
    ZXid xid; /* these three are for the last two authors */
    ZXid top;
    CommandId cid;
} ZWrite;

/* Whether the current transaction can write here without an overflow page. */
extern bool zwrite_has_local_slot(ZView *view);

/* Never waits for a slot, and never moves rows other than to grow the one being updated. */
extern void zwrite(const ZWriter *writer, ZView *view, const ZWrite *write);

/*
 * The same for updates that keep the length, or for deletes, by the current transaction and of
 * different rows. All but the first take one WAL record for each undo page.
 */
extern void zwrite_many(const ZWriter *writer, ZView *view, const ZWrite *writes, int count);

#endif
