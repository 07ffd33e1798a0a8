/*
 * Why each undo block is still in use.
 */
#ifndef ZHEAP_INSPECT_UNDO_STATE_H
#define ZHEAP_INSPECT_UNDO_STATE_H

#include "mvcc/xid.h"

#include "storage/procarray.h"

typedef enum ZBlockState {
    ZSTATE_ACTIVE,
    ZSTATE_ROLLBACK,
    ZSTATE_HELD,
    ZSTATE_DISCARDABLE,
    ZSTATE_FREE
} ZBlockState;

typedef struct ZStateJudge {
    ZUndo *undo;
    ZXid horizon;
    ZXid writer; /* of the last block, as neighbours tend to share one */
    ZXidStatus status;
} ZStateJudge;

static inline ZStateJudge zstate_judge(ZUndo *undo)
{
    ZXid horizon = zxid_widen(GetOldestNonRemovableTransactionId(undo->file));
    ZXid floor = undo->space ? pg_atomic_read_u64(&undo->space->standby_floor) : 0;

    return (ZStateJudge){undo, floor ? Min(floor, horizon) : horizon, .status = ZXID_FROZEN};
}

static inline ZBlockState zstate_of(ZStateJudge *judge, const ZUndoBlock *entry)
{
    if (entry->flags == 0)
        return ZSTATE_FREE;
    if (entry->blocker != judge->writer) {
        judge->writer = entry->blocker;
        judge->status = zxid_status_or_frozen(judge->undo, entry->blocker);
    }
    if (zxid_is_open(judge->status))
        return ZSTATE_ACTIVE;
    if ((judge->status == ZXID_ABORTED && !(entry->flags & ZBLOCK_OVERFLOW)) ||
        (entry->flags & ZBLOCK_ROLLBACK))
        return ZSTATE_ROLLBACK;
    return entry->newest >= judge->horizon ? ZSTATE_HELD : ZSTATE_DISCARDABLE;
}

#endif
