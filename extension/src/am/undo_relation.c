/*
 * The access method of the undo relations. It shows no rows, refuses whatever would replace their
 * files, and makes VACUUM a round of discard, so that a database without a worker cannot wrap
 * around.
 */
#include "am/callbacks.h"
#include "worker/discard.h"

#include "access/multixact.h"
#include "commands/extension.h"
#include "utils/snapmgr.h"

static __attribute__((noreturn)) void refuse(void)
{
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("access method \"zheap_undo\" only stores zheap's undo"),
            errdetail("The undo relations cannot be read, changed, moved or copied with SQL."),
            errhint("For a table, use access method \"zheap\"."));
    pg_unreachable();
}

static void set_new_filelocator(Relation rel, const RelFileLocator *locator, char persistence,
                                TransactionId *frozen_xid, MultiXactId *min_multi)
{
    if (!IsBinaryUpgrade &&
        !(creating_extension && CurrentExtensionObject == get_extension_oid("zheap", true)))
        refuse();
    GetHeapamTableAmRoutine()->relation_set_new_filelocator(rel, locator, persistence, frozen_xid,
                                                            min_multi);
    *min_multi = InvalidMultiXactId;
}

/* relfrozenxid follows the mark, which keeps pg_xact for every xid that is still looked up. */
static void relation_vacuum(Relation rel, VacuumParams *params, BufferAccessStrategy strategy)
{
    bool logged = strcmp(RelationGetRelationName(rel), ZUNDO_LOGGED_NAME) == 0;
    ZUndo *undo = zdiscard_lock(logged ? ZUNDO_LOGGED : ZUNDO_UNLOGGED, true);

    if (undo == NULL || RelationGetRelid(undo->file) != RelationGetRelid(rel))
        refuse();
    ZRoundResult round = zdiscard_round(undo, true, NULL);

    zspace_shrink(undo, 0);
    zdiscard_unlock(undo);
    compat_update_relstats(rel, undo->space->nblocks, 0, 0, false, (TransactionId)round.mark,
                           InvalidMultiXactId);
}

static TableScanDesc scan_begin(Relation rel, Snapshot snapshot, int nkeys, ScanKey keys,
                                ParallelTableScanDesc shared, uint32 flags)
{
    if (!(flags & SO_TYPE_ANALYZE))
        refuse();
    TableScanDesc scan = palloc0(sizeof(TableScanDescData));

    scan->rs_rd = rel;
    return scan;
}

static void scan_end(TableScanDesc scan)
{
    pfree(scan);
}

static bool analyze_next_block(TableScanDesc scan, COMPAT_ANALYZE_PARAMS)
{
    return false;
}

static bool needs_toast_table(Relation rel)
{
    return false;
}

static void refuse_truncate(Relation rel)
{
    refuse();
}

static void refuse_copy(Relation rel, const RelFileLocator *locator)
{
    refuse();
}

static double refuse_index(Relation table, Relation index, struct IndexInfo *info, bool allow_sync,
                           bool any_visible, bool progress, BlockNumber start, BlockNumber length,
                           IndexBuildCallback callback, void *state, TableScanDesc scan)
{
    refuse();
}

PG_FUNCTION_INFO_V1(zheap_undo_handler);
Datum zheap_undo_handler(PG_FUNCTION_ARGS)
{
    static TableAmRoutine routine;

    /* The server wants every callback. Those for rows are out of reach in an unpopulated view. */
    routine = *zheap_routine();
    routine.relation_set_new_filelocator = set_new_filelocator;
    routine.relation_nontransactional_truncate = refuse_truncate;
    routine.relation_copy_data = refuse_copy;
    routine.relation_vacuum = relation_vacuum;
    routine.relation_needs_toast_table = needs_toast_table;
    routine.index_build_range_scan = refuse_index;
    routine.scan_begin = scan_begin;
    routine.scan_end = scan_end;
    routine.scan_analyze_next_block = analyze_next_block;
    PG_RETURN_POINTER(&routine);
}
