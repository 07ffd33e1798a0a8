/*
 * A table's files: creating, emptying and copying them.
 */
#include "am/callbacks.h"
#include "mvcc/rollback.h"

#include "access/multixact.h"
#include "catalog/storage_xlog.h"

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

void zstorage_callbacks(TableAmRoutine *routine)
{
    routine->relation_set_new_filelocator = set_new_filelocator;
    routine->relation_nontransactional_truncate = nontransactional_truncate;
    routine->relation_copy_data = copy_data;
    routine->relation_size = table_block_relation_size;
}
