/*
 * Looking up a transaction's outcome, with two caches that spare the server's locks.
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

/*
 * Holds the xid once it has committed and left the proc array, until a later one takes its place.
 * Only a commit writes here, so that a long report cannot push out what short transactions ask for.
 */
static inline pg_atomic_uint64 *recent_commit(ZXid xid)
{
    return &zheap_shmem->commits[xid % ZHEAP_RECENT_COMMITS];
}

static inline ZXidStatus known_outcome(ZUndo *undo, ZXid xid)
{
    /* Every commit moves the temporary mark past its records. */
    if (undo->kind == ZUNDO_TEMP)
        return ZXID_ABORTED;
    if (pg_atomic_read_u64(recent_commit(xid)) == xid) {
        /* A snapshot that is taken from now on must see it too. */
        pg_read_barrier();
        return ZXID_COMMITTED;
    }
    uint64 entry = outcomes[xid % CACHE_SIZE];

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

    if (top == 0)
        return;
    pg_write_barrier();
    pg_atomic_write_u64(recent_commit(top), top);
}

ZXidStatus zxid_status(ZUndo *undo, ZXid xid)
{
    ZAssert(TransactionIdIsNormal((TransactionId)xid));
    if (zxid_is_mine(xid))
        return ZXID_MINE;
    ZXidStatus known = known_outcome(undo, xid);

    if (known != ZXID_UNKNOWN)
        return known;
    return TransactionIdIsInProgress((TransactionId)xid) ? ZXID_RUNNING : zxid_outcome(undo, xid);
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
