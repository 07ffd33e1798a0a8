/*
 * The callbacks for a table's files: creating, emptying and copying them.
 */
#include "am/callbacks.h"
#include "maintain/truncate.h"
#include "mvcc/rollback.h"
#include "shared/backlog.h"

#include "catalog/storage_xlog.h"

static void set_new_filelocator(Relation rel, const RelFileLocator *locator, char persistence,
                                TransactionId *frozen_xid, MultiXactId *min_multi)
{
    /*
     * The lock keeps off DROP EXTENSION and a move of undo, which would not see a new table. They
     * do see a truncated one, and may be waiting for it. pg_upgrade may create tables before their
     * undo.
     */
    if (rel->rd_createSubid != InvalidSubTransactionId && !IsBinaryUpgrade)
        zundo_open_locked(persistence == RELPERSISTENCE_UNLOGGED ? ZUNDO_UNLOGGED : ZUNDO_LOGGED);

    /*
     * The files are the same as heap's, down to an unlogged table's init fork. So are relfrozenxid
     * and relminmxid: they protect nothing here, but monitors take a 0 for wraparound.
     */
    GetHeapamTableAmRoutine()->relation_set_new_filelocator(rel, locator, persistence, frozen_xid,
                                                            min_multi);
}

static void nontransactional_truncate(Relation rel)
{
    ztruncate_to(rel, 0);
}

/* Undo names the old file, so nobody would find the aborted changes in the new one, or tell purge
 * of it. */
static void copy_data(Relation rel, const RelFileLocator *locator)
{
    ZAssert(CheckRelationLockedByMe(rel, AccessExclusiveLock, false));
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
    if (!RelationUsesLocalBuffers(rel))
        zbacklog_note(RelationGetRelid(rel));
    GetHeapamTableAmRoutine()->relation_copy_data(rel, locator);
}

static bool needs_toast_table(Relation rel)
{
    return GetHeapamTableAmRoutine()->relation_needs_toast_table(rel);
}

static Oid toast_am(Relation rel)
{
    return rel->rd_rel->relam;
}

void zstorage_callbacks(TableAmRoutine *routine)
{
    routine->relation_set_new_filelocator = set_new_filelocator;
    routine->relation_nontransactional_truncate = nontransactional_truncate;
    routine->relation_copy_data = copy_data;
    routine->relation_needs_toast_table = needs_toast_table;
    routine->relation_toast_am = toast_am;
}
