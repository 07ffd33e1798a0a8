/*
 * A table's files: creating, emptying, copying and sizing them.
 */
#include "am/callbacks.h"
#include "am/options.h"
#include "mvcc/rollback.h"

#include "access/multixact.h"
#include "catalog/storage_xlog.h"

/* Below this, the planner takes a table that was never analyzed to be this long. */
#define ASSUMED_BLOCKS 10

static void set_new_filelocator(Relation rel, const RelFileLocator *locator, char persistence,
                                TransactionId *frozen_xid, MultiXactId *min_multi)
{
    /* The lock keeps DROP EXTENSION off. pg_upgrade may create tables before their undo. */
    if (!IsBinaryUpgrade)
        LockRelationOid(RelationGetRelid(zundo_open(ZUNDO_LOGGED, false)->file), AccessShareLock);

    /* The files are the same as heap's, down to an unlogged table's init fork. */
    GetHeapamTableAmRoutine()->relation_set_new_filelocator(rel, locator, persistence, frozen_xid,
                                                            min_multi);
    *frozen_xid = InvalidTransactionId;
    *min_multi = InvalidMultiXactId;
}

static void nontransactional_truncate(Relation rel)
{
    RelationTruncate(rel, 0);
}

/* Undo names the old file, so nobody would find the aborted changes in the new one. */
static void copy_data(Relation rel, const RelFileLocator *locator)
{
    ZUndo *undo = zundo_for(rel);
    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
    BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKWRITE);

    for (BlockNumber block = 0; block < nblocks; block++) {
        ZView view;

        CHECK_FOR_INTERRUPTS();
        zview_open(&view, rel, undo, block, BUFFER_LOCK_EXCLUSIVE, strategy);
        zrollback_page(&view);
        zview_close(&view);
    }
    FreeAccessStrategy(strategy);
    GetHeapamTableAmRoutine()->relation_copy_data(rel, locator);
}

static void estimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                          double *all_visible)
{
    /* The guess for a new table is arbitrary, so let it be heap's, and give the same plans. */
    if (rel->rd_rel->reltuples < 0 && RelationGetNumberOfBlocks(rel) < ASSUMED_BLOCKS) {
        GetHeapamTableAmRoutine()->relation_estimate_size(rel, widths, pages, rows, all_visible);
        return;
    }
    table_block_relation_estimate_size(rel, widths, pages, rows, all_visible,
                                       ZPAGE_NEED(ZIMAGE_HEADER),
                                       ZPAGE_CAPACITY(ZPAGE_DEFAULT_SLOTS));
    if (rel->rd_rel->reltuples < 0)
        *rows = Min(*rows,
                    (double)*pages * (zoptions_of(rel).dense ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS));
}

void zstorage_callbacks(TableAmRoutine *routine)
{
    routine->relation_set_new_filelocator = set_new_filelocator;
    routine->relation_nontransactional_truncate = nontransactional_truncate;
    routine->relation_copy_data = copy_data;
    routine->relation_size = table_block_relation_size;
    routine->relation_estimate_size = estimate_size;
}
