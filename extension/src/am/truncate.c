#include "am/truncate.h"

#include "mvcc/view.h"

#include "storage/latch.h"

/* The exclusive lock cancels queries on standbys, so it is taken only for a gain of this size. */
#define WORTHWHILE_BLOCKS 1000
#define WORTHWHILE_FRACTION 16

#define LOCK_TRIES 100
#define LOCK_PAUSE_MS 50
#define BLOCKS_PER_WAITER_CHECK 256

/* Where the empty pages at the end begin, looking no further back than `floor`. */
static BlockNumber find_end(Relation rel, BlockNumber end, BlockNumber floor, bool locked,
                            BufferAccessStrategy strategy)
{
    ZUndo *undo = zundo_for(rel);

    for (BlockNumber read = 1; end > floor; end--, read++) {
        ZView view;

        CHECK_FOR_INTERRUPTS();
        if (locked && read % BLOCKS_PER_WAITER_CHECK == 0 &&
            LockHasWaitersRelation(rel, AccessExclusiveLock))
            break;
        zview_open(&view, rel, undo, end - 1, BUFFER_LOCK_SHARE, strategy);
        bool empty = PageGetMaxOffsetNumber(view.page) == 0;

        zview_close(&view);
        if (!empty)
            break;
    }
    return end;
}

static bool lock_table(Relation rel)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (ConditionalLockRelation(rel, AccessExclusiveLock))
            return true;
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
                        WAIT_EVENT_VACUUM_TRUNCATE);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
    return false;
}

BlockNumber ztruncate_empty_tail(Relation rel, BlockNumber nblocks, BufferAccessStrategy strategy)
{
    for (;;) {
        BlockNumber floor = nblocks - Max(Min(WORTHWHILE_BLOCKS, nblocks / WORTHWHILE_FRACTION), 1);

        if (nblocks == 0 || find_end(rel, nblocks, floor, false, strategy) > floor ||
            !lock_table(rel))
            return nblocks;

        BlockNumber end = RelationGetNumberOfBlocks(rel) == nblocks
                              ? find_end(rel, nblocks, 0, true, strategy)
                              : nblocks;

        if (end < nblocks)
            RelationTruncate(rel, end);
        UnlockRelation(rel, AccessExclusiveLock);
        if (end == nblocks)
            return nblocks;
        nblocks = end;
    }
}
