/*
 * A short list, in shared memory, of the rollbacks that have begun.
 */
#include "discard/progress.h"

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
    ZAssert(xid != 0);
    TimestampTz now = GetCurrentTimestamp();

    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    ZRollbackProgress *progress = find(space, xid);

    if (progress == NULL && (progress = find(space, 0)) != NULL)
        *progress = (ZRollbackProgress){.xid = xid, .start_time = now};
    if (progress != NULL)
        progress->done_blocks += blocks;
    zunlock(&space->lock);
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
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    for (int i = 0; i < ZROLLBACKS_TRACKED; i++)
        if (!waiting[i])
            space->rollbacks[i].xid = 0;
    zunlock(&space->lock);
}

ZRollbackProgress zprogress_of(ZUndoSpace *space, ZXid xid)
{
    zlock(&space->lock, LW_SHARED, ZRANK_SPACE);
    const ZRollbackProgress *found = find(space, xid);
    ZRollbackProgress progress = found ? *found : (ZRollbackProgress){0};

    zunlock(&space->lock);
    return progress;
}
