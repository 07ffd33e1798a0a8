/*
 * The access method of the undo relations. It shows no rows, refuses whatever would empty their
 * files, and makes VACUUM a round of discard, so that a database without a worker cannot wrap
 * around.
 */
#include "am/handler.h"
#include "discard/cap_size.h"
#include "discard/round.h"
#include "maintain/undo_move.h"

#include "access/multixact.h"
#include "commands/extension.h"
#include "utils/snapmgr.h"

static __attribute__((noreturn)) void refuse(void)
{
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("access method \"zheap_undo\" only stores zheap's undo"),
            errdetail("The undo relations cannot be read, changed or copied with SQL."),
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
}

static ZUndoKind kind_of(Relation rel)
{
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++)
        if (RelationGetRelid(zundo_open(kind, false)->file) == RelationGetRelid(rel))
            return kind;
    refuse();
}

/*
 * Others ignore the snapshots of a VACUUM, and may prune the catalog rows that those see. A round
 * that missed a table's row would take it for dropped, and let its aborted changes stand.
 */
static void protect_snapshots(void)
{
    LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
    MyProc->statusFlags &= ~PROC_IN_VACUUM;
    ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
    LWLockRelease(ProcArrayLock);
    InvalidateCatalogSnapshot();
}

/* relfrozenxid follows the mark, which keeps pg_xact for every xid that is still looked up. */
static void relation_vacuum(Relation rel, VacuumParams *params, BufferAccessStrategy strategy)
{
    protect_snapshots();
    ZUndo *undo = zdiscard_lock(kind_of(rel), ZDISCARD_WAIT);
    ZRoundResult round = zdiscard_round(undo, true, NULL);

    zcap_resize(undo, 0);
    zdiscard_unlock(undo);
    compat_update_relstats(rel, undo->space->nblocks, 0, 0, false, (TransactionId)round.mark,
                           GetOldestMultiXactId());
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

static void copy_data(Relation rel, const RelFileLocator *locator)
{
    zundo_move_start(rel, kind_of(rel), *locator);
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
    routine.relation_copy_data = copy_data;
    routine.relation_vacuum = relation_vacuum;
    routine.relation_needs_toast_table = needs_toast_table;
    routine.index_build_range_scan = refuse_index;
    routine.scan_begin = scan_begin;
    routine.scan_end = scan_end;
    routine.scan_analyze_next_block = analyze_next_block;
    PG_RETURN_POINTER(&routine);
}
