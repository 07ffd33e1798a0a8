/*
 * Finding a table's empty last pages, and cutting them off under a short exclusive lock.
 */
#include "maintain/truncate.h"

#include "mvcc/view.h"
#include "shared/freed.h"
#include "shared/resized.h"

#include "storage/latch.h"

/* The exclusive lock cancels queries on standbys, so it is taken only for a gain of this size. */
#define WORTHWHILE_BLOCKS 1000
#define WORTHWHILE_FRACTION 16
#define LEAST_BLOCKS 8

#define LOCK_TRIES 100
#define LOCK_PAUSE_MS 50
#define BLOCKS_PER_WAITER_CHECK 32

/* Where the empty pages at the end begin, looking no further back than `floor`. */
static BlockNumber find_end(Relation rel, BlockNumber end, BlockNumber floor, bool locked,
                            BufferAccessStrategy strategy)
{
    ZAssert(!locked || CheckRelationLockedByMe(rel, AccessExclusiveLock, false));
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

static bool lock_table(Relation rel, int tries)
{
    while (!ConditionalLockRelation(rel, AccessExclusiveLock)) {
        if (--tries == 0)
            return false;
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
                        WAIT_EVENT_VACUUM_TRUNCATE);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
    return true;
}

bool ztruncate_is_worthwhile(Relation rel, BlockNumber nblocks, BufferAccessStrategy strategy,
                             bool eager)
{
    BlockNumber gain =
        Max(Min(WORTHWHILE_BLOCKS, nblocks / WORTHWHILE_FRACTION), eager ? 1 : LEAST_BLOCKS);

    return nblocks >= gain &&
           find_end(rel, nblocks, nblocks - gain, false, strategy) == nblocks - gain;
}

void ztruncate_to(Relation rel, BlockNumber nblocks)
{
    zfreed_announce(rel);
    RelationTruncate(rel, nblocks);
    zresized_announce(rel);
}

BlockNumber ztruncate_empty_tail(Relation rel, BlockNumber nblocks, BufferAccessStrategy strategy,
                                 bool eager)
{
    for (;;) {
        if (!ztruncate_is_worthwhile(rel, nblocks, strategy, eager) ||
            !lock_table(rel, eager ? LOCK_TRIES : 1))
            return nblocks;

        BlockNumber end = RelationGetNumberOfBlocks(rel) == nblocks
                              ? find_end(rel, nblocks, 0, true, strategy)
                              : nblocks;

        if (end < nblocks)
            ztruncate_to(rel, end);
        UnlockRelation(rel, AccessExclusiveLock);
        if (end == nblocks)
            return nblocks;
        nblocks = end;
    }
}
