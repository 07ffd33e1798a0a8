/*
 * Rows that a snapshot is known not to see, but whose index entries must stay for now: they are
 * deleted, or unborn, because it misses their insert. A queue's scan passes thousands of them. The
 * backend judges each of their pages once, and its later scans need not visit it.
 */
#ifndef ZHEAP_MVCC_GONE_H
#define ZHEAP_MVCC_GONE_H

#include "mvcc/view.h"

#include "access/xact.h"

/* One index scan. Start with zeroes. */
typedef struct ZGone {
    uint32 misses;
    int64 gain;        /* visits spared, less what judging the pages has cost */
    Snapshot snapshot; /* NULL until the scan has met enough such rows */
    uint64 scan;       /* a number of its own */
} ZGone;

extern bool zgone_look_up(ZGone *gone, Relation rel, ItemPointerData tid);
extern bool zgone_look_up_locked(ZGone *gone, const ZView *view, OffsetNumber offset);

static inline bool zgone_has(ZGone *gone, Relation rel, Snapshot snapshot, ItemPointerData tid)
{
    return unlikely(snapshot == gone->snapshot) && !IsolationIsSerializable() &&
           zgone_look_up(gone, rel, tid);
}

/*
 * SERIALIZABLE must hear of whoever has since updated such a row, or taken its line pointer. So it
 * locks the page, and is spared only the walk, while the page is unchanged.
 */
static inline bool zgone_has_locked(ZGone *gone, const ZView *view, Snapshot snapshot,
                                    OffsetNumber offset)
{
    return unlikely(snapshot == gone->snapshot) && IsolationIsSerializable() &&
           zgone_look_up_locked(gone, view, offset);
}

/* Call when a row of the locked page was neither visible nor dead. */
extern void zgone_note_miss(ZGone *gone, ZView *view, Snapshot snapshot);

/* Call when a transaction ends, or a subtransaction aborts. */
extern void zgone_forget_own(void);

#endif
