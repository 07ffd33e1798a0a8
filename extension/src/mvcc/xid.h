/*
 * What became of a transaction.
 */
#ifndef ZHEAP_MVCC_XID_H
#define ZHEAP_MVCC_XID_H

#include "shared/xid8.h"
#include "undo/store.h"

typedef enum ZXidStatus {
    ZXID_UNKNOWN,   /* not looked up */
    ZXID_FROZEN,    /* below the mark, or no xid at all */
    ZXID_COMMITTED, /* and gone from the proc array */
    ZXID_MINE,
    ZXID_RUNNING,
    ZXID_ABORTED
} ZXidStatus;

static inline bool zxid_is_open(ZXidStatus status)
{
    return status == ZXID_RUNNING || status == ZXID_MINE;
}

/* For an xid at or above the mark. */
extern ZXidStatus zxid_status(ZUndo *undo, ZXid xid);

/* For any xid, or 0. */
static inline ZXidStatus zxid_status_or_frozen(ZUndo *undo, ZXid xid)
{
    return xid != 0 && xid >= zundo_mark(undo) ? zxid_status(undo, xid) : ZXID_FROZEN;
}

/*
 * For an xid at or above the mark that a snapshot shows to have ended. This spares the proc array.
 */
extern ZXidStatus zxid_outcome(ZUndo *undo, ZXid xid);

/* How far WAL must be flushed for a commit to outlast a crash. Invalid if it was synchronous. */
extern XLogRecPtr zxid_commit_lsn(ZXid xid);

extern bool zxid_is_mine(ZXid xid);

/*
 * Call once our commit has left the proc array. Whoever meets its slots next need not ask the proc
 * array and pg_xact, whose locks all writers share.
 */
extern void zxid_after_commit(void);

/* The top-level transactions below its xmax that a snapshot misses; on a standby, with others. */
static inline const TransactionId *zsnapshot_running(Snapshot snapshot, int *count)
{
    *count = snapshot->takenDuringRecovery ? snapshot->subxcnt : (int)snapshot->xcnt;
    return snapshot->takenDuringRecovery ? snapshot->subxip : snapshot->xip;
}

/* Whether a transaction up to `bound` that the snapshot does not see may have committed. */
extern bool zsnapshot_misses_commit(Snapshot snapshot, ZXid bound);

extern const char *zxid_status_name(ZXidStatus status);

#endif
