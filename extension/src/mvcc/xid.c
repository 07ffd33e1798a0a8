/*
 * Looking up a transaction's outcome, with a cache that spares the server's locks.
 */
#include "mvcc/xid.h"

#include "access/xact.h"
#include "storage/procarray.h"

#define XIDS_PER_PAGE ((ZXid)BLCKSZ * 4) /* of pg_xact */

/* Outcomes never change, so this needs no invalidation. An entry is xid * 2 + committed. */
#define CACHE_SIZE 8192
static uint64 outcomes[CACHE_SIZE];

bool zxid_is_mine(ZXid xid)
{
    ZXid top = U64FromFullTransactionId(GetTopFullTransactionIdIfAny());

    return top != 0 &&
           (xid == top || (xid > top && TransactionIdIsCurrentTransactionId((TransactionId)xid)));
}

static inline ZXidStatus known_outcome(ZUndo *undo, ZXid xid)
{
    uint64 entry = outcomes[xid % CACHE_SIZE];

    /* Every commit moves the temporary mark past its records. */
    if (undo->kind == ZUNDO_TEMP)
        return ZXID_ABORTED;
    if (entry / 2 != xid)
        return ZXID_UNKNOWN;
    return (entry & 1) ? ZXID_COMMITTED : ZXID_ABORTED;
}

/*
 * The caller's mark may be stale, so pg_xact may have been cut off above `xid`. That happens only
 * below the true mark, where every xid counts as committed. The page of our own xmin cannot go,
 * which spares the lock for recent xids. With `lsn`, gives the commit's LSN instead of its outcome.
 */
static bool read_pg_xact(ZXid xid, XLogRecPtr *lsn)
{
    TransactionId xmin = MyProc->xmin;
    bool locks =
        !TransactionIdIsValid(xmin) || xid / XIDS_PER_PAGE < zxid_widen(xmin) / XIDS_PER_PAGE;

    if (locks)
        LWLockAcquire(XactTruncationLock, LW_SHARED);
    bool cut_off =
        locks && TransactionIdPrecedes((TransactionId)xid, TransamVariables->oldestClogXid);
    bool committed = cut_off || lsn != NULL || TransactionIdDidCommit((TransactionId)xid);

    if (lsn != NULL && !cut_off)
        *lsn = TransactionIdGetCommitLSN((TransactionId)xid);
    if (locks)
        LWLockRelease(XactTruncationLock);
    return committed;
}

XLogRecPtr zxid_commit_lsn(ZXid xid)
{
    XLogRecPtr lsn = InvalidXLogRecPtr;

    read_pg_xact(xid, &lsn);
    return lsn;
}

ZXidStatus zxid_outcome(ZUndo *undo, ZXid xid)
{
    ZAssert(!zxid_is_mine(xid));
    ZXidStatus known = known_outcome(undo, xid);

    if (known != ZXID_UNKNOWN)
        return known;
    bool committed = read_pg_xact(xid, NULL);

    outcomes[xid % CACHE_SIZE] = xid * 2 + committed;
    return committed ? ZXID_COMMITTED : ZXID_ABORTED;
}

void zxid_after_commit(void)
{
    ZXid top = U64FromFullTransactionId(GetTopFullTransactionIdIfAny());

    if (top != 0)
        outcomes[top % CACHE_SIZE] = top * 2 + 1;
}

ZXidStatus zxid_status(ZUndo *undo, ZXid xid)
{
    ZAssert(TransactionIdIsNormal((TransactionId)xid));
    if (zxid_is_mine(xid))
        return ZXID_MINE;
    if (known_outcome(undo, xid) == ZXID_UNKNOWN && TransactionIdIsInProgress((TransactionId)xid))
        return ZXID_RUNNING;
    return zxid_outcome(undo, xid);
}

/* The snapshot's xmin would be too coarse: one idle transaction holds that back for everyone. */
bool zsnapshot_misses_commit(Snapshot snapshot, ZXid bound)
{
    int count;
    const TransactionId *running = zsnapshot_running(snapshot, &count);

    if (bound >= zxid_widen(snapshot->xmax))
        return true;
    for (int i = 0; i < count; i++)
        if (zxid_widen(running[i]) <= bound && TransactionIdDidCommit(running[i]))
            return true;
    return false;
}

const char *zxid_status_name(ZXidStatus status)
{
    switch (status) {
    case ZXID_FROZEN:
        return "frozen";
    case ZXID_COMMITTED:
        return "committed";
    case ZXID_ABORTED:
        return "aborted";
    default:
        return "in progress";
    }
}
