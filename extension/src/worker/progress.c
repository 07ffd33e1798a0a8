#include "worker/progress.h"

#include "utils/timestamp.h"

static ZRollbackProgress *find(ZUndoSpace *space, ZXid xid)
{
    for (int i = 0; i < ZROLLBACKS_TRACKED; i++)
        if (space->rollbacks[i].xid == xid)
            return &space->rollbacks[i];
    return NULL;
}

void zprogress_add(ZUndoSpace *space, ZXid xid, BlockNumber blocks)
{
    TimestampTz now = GetCurrentTimestamp();

    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    ZRollbackProgress *progress = find(space, xid);

    if (progress == NULL && (progress = find(space, 0)) != NULL)
        *progress = (ZRollbackProgress){.xid = xid, .start_time = now};
    if (progress != NULL)
        progress->done_blocks += blocks;
    LWLockRelease(&space->lock);
}

void zprogress_forget_finished(ZUndoSpace *space)
{
    ZSpaceScan scan = {.space = space, .without = ZBLOCK_CLEAN};
    bool waiting[ZROLLBACKS_TRACKED] = {false};

    /* Only the holder of the discard lock changes the entries, so it may read them unlocked. */
    while (zspace_next(&scan)) {
        const ZRollbackProgress *progress = find(space, scan.entry.blocker);

        if (progress != NULL && (scan.entry.flags & ZBLOCK_ROLLBACK))
            waiting[progress - space->rollbacks] = true;
    }
    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    for (int i = 0; i < ZROLLBACKS_TRACKED; i++)
        if (!waiting[i])
            space->rollbacks[i].xid = 0;
    LWLockRelease(&space->lock);
}

ZRollbackProgress zprogress_of(ZUndoSpace *space, ZXid xid)
{
    LWLockAcquire(&space->lock, LW_SHARED);
    const ZRollbackProgress *found = find(space, xid);
    ZRollbackProgress progress = found ? *found : (ZRollbackProgress){0};

    LWLockRelease(&space->lock);
    return progress;
}
