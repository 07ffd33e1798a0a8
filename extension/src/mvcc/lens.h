/*
 * A lens describes an observer: whom it sees, and which of the records that it misses concern it.
 */
#ifndef ZHEAP_MVCC_LENS_H
#define ZHEAP_MVCC_LENS_H

#include "mvcc/view.h"
#include "page/rowset.h"

/* Which committed transactions the observer sees. */
typedef enum ZLensKind {
    ZLENS_SNAPSHOT, /* those that an MVCC snapshot does */
    ZLENS_LATEST,   /* all */
    ZLENS_HORIZON,  /* those that every snapshot does */
    ZLENS_RETAINED  /* those below the mark */
} ZLensKind;

typedef enum ZLensLocks {
    ZLOCKS_NONE,
    ZLOCKS_HELD,   /* by others; and those that a committed transaction took before its change */
    ZLOCKS_OTHERS, /* all but our own */
    ZLOCKS_ALL
} ZLensLocks;

typedef struct ZLens {
    ZLensKind kind;
    Snapshot snapshot;
    GlobalVisState *horizon;
    CommandId cid; /* own changes from this command on are unseen */

    OffsetNumber offset; /* one row; 0 for... */
    const ZRowSet *rows; /* ...these, or with NULL for the whole page */
    uint64 rows_bound;   /* a change number after which none of `rows` was touched; or 0 */
    ZLensLocks locks;
    LockTupleMode weakest; /* weaker locks may be left out */
    uint64 after;          /* records up to this change number are left out */

    bool exact;   /* look up the status of every event, not only of our own */
    bool commits; /* find `commit_lsn` */

    /*
     * Only which rows are changed or locked counts. Many records may then give one event for each
     * row, with no payload and about the right xid. Events come in any order.
     */
    bool coarse;

    bool lets_go; /* of the page's lock, if the walk is long */
    uint32 limit; /* give up after so many records; 0 for never */
} ZLens;

static inline ZLens zlens_snapshot(Snapshot snapshot, OffsetNumber offset)
{
    return (ZLens){
        .kind = ZLENS_SNAPSHOT, .snapshot = snapshot, .cid = snapshot->curcid, .offset = offset};
}

static inline ZLens zlens_latest(CommandId cid, OffsetNumber offset)
{
    return (ZLens){.kind = ZLENS_LATEST, .cid = cid, .offset = offset, .exact = true};
}

static inline ZLens zlens_horizon(GlobalVisState *horizon, OffsetNumber offset)
{
    return (ZLens){.kind = ZLENS_HORIZON, .horizon = horizon, .offset = offset, .exact = true};
}

static inline ZLens zlens_retained(OffsetNumber offset)
{
    return (ZLens){.kind = ZLENS_RETAINED, .offset = offset, .exact = true};
}

#endif
