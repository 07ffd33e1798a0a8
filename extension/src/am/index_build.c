/*
 * Feeding a table's rows to CREATE INDEX, REINDEX and BRIN's summarizing.
 */
#include "am/callbacks.h"
#include "am/dense.h"
#include "am/page_history.h"
#include "am/scan.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "utils/tuplesort.h"

typedef struct Build {
    Relation index;
    IndexInfo *info;
    EState *estate;
    ExprState *predicate;
    TupleTableSlot *slot;
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    IndexBuildCallback callback;
    void *state;
} Build;

static void begin_build(Build *build, Relation table, Relation index, IndexInfo *info)
{
    build->index = index;
    build->info = info;
    build->estate = CreateExecutorState();
    build->slot = table_slot_create(table, NULL);
    GetPerTupleExprContext(build->estate)->ecxt_scantuple = build->slot;
    build->predicate = ExecPrepareQual(info->ii_Predicate, build->estate);
}

static void end_build(Build *build)
{
    ExecDropSingleTupleTableSlot(build->slot);
    FreeExecutorState(build->estate);
    /* These pointed into the executor state. */
    build->info->ii_ExpressionsState = NIL;
    build->info->ii_PredicateState = NULL;
}

/* Computes the index's values for the row in the slot. Returns false if a partial index omits it.
 */
static bool compute_values(Build *build)
{
    ResetPerTupleExprContext(build->estate);
    if (!ExecQual(build->predicate, GetPerTupleExprContext(build->estate)))
        return false;
    FormIndexDatum(build->info, build->slot, build->estate, build->values, build->nulls);
    return true;
}

static void emit(Build *build, bool alive)
{
    if (compute_values(build))
        build->callback(build->index, &build->slot->tts_tid, build->values, build->nulls, alive,
                        build->state);
}

/*
 * An index has one entry for a row, made from its last version. Where an older one is still needed
 * it may differ, so the server must keep the index from older snapshots. An index that only
 * summarizes blocks may be rebuilt without that guard, and is given all versions instead.
 */
static double index_page(Build *build, ZPageHistory *page, bool every_version)
{
    OffsetNumber last = PageGetMaxOffsetNumber(page->page.data);
    double live = 0;

    build->info->ii_BrokenHotChain |= page->history.lost != 0;
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ZVersionWalk walk;

        if (!zpage_history_first(page, offset, &walk))
            continue;
        bool alive = walk.ended == NULL || walk.ended->status == ZXID_RUNNING;

        live += alive;
        if (!every_version && walk.born && walk.born->op == ZOP_UPDATE)
            build->info->ii_BrokenHotChain = true;
        do {
            zpage_history_store(&walk, build->slot);
            emit(build, alive);
        } while (every_version && zversions_next(&walk));
    }
    return live;
}

static void refuse_summary(Relation table)
{
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg(
            "cannot summarize zheap table \"%s\" while a snapshot is open that has lost undo of it",
            RelationGetRelationName(table)),
        errhint("End the transactions listed in zheap.stat_undo_holders, and try again."));
}

static double index_build_range_scan(Relation table, Relation index, IndexInfo *info,
                                     bool allow_sync, bool any_visible, bool progress,
                                     BlockNumber start, BlockNumber length,
                                     IndexBuildCallback callback, void *state, TableScanDesc given)
{
    zdense_check_index(table, index);

    Build build = {.callback = callback, .state = state};
    Snapshot own =
        !given && info->ii_Concurrent ? RegisterSnapshot(GetTransactionSnapshot()) : NULL;
    ZScan *scan = (ZScan *)(given ? given
                                  : table_beginscan_strat(table, own ? own : SnapshotAny, 0, NULL,
                                                          true, allow_sync));
    bool mvcc = scan->base.rs_snapshot->snapshot_type == SNAPSHOT_MVCC;
    ZPageHistory *page = mvcc ? NULL : zpage_history_create(table, scan->strategy);
    bool every_version = any_visible || compat_index_summarizes(index);
    double live = 0;

    begin_build(&build, table, index, info);
    if (!allow_sync)
        zscan_limit(scan, start, length);
    if (progress)
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, scan->nblocks);

    while (zscan_advance(scan, ForwardScanDirection)) {
        if (progress)
            pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, scan->block);
        if (page) {
            zpage_history_load(page, scan->block, 0);
            /* A scan that has begun would not hear of a stamp, and could pass over the range. */
            if (any_visible && page->lost)
                refuse_summary(table);
            live += index_page(&build, page, every_version);
            continue;
        }
        zscan_load(scan);
        live += scan->copy->count;
        for (int i = 0; i < scan->copy->count; i++) {
            zscan_store(scan, scan->copy->visible[i], build.slot);
            emit(&build, true);
        }
    }
    if (progress)
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, scan->nblocks);

    table_endscan(&scan->base);
    if (own)
        UnregisterSnapshot(own);
    /* The server keeps only a new index from older snapshots. */
    if (page && ReindexIsProcessingIndex(RelationGetRelid(index)))
        zpage_history_admit_loss(page);
    if (page)
        zpage_history_free(page);
    end_build(&build);
    return live;
}

/* The second pass of a concurrent build: merges the table with the index's sorted TIDs. */
static void index_validate_scan(Relation table, Relation index, IndexInfo *info, Snapshot snapshot,
                                ValidateIndexState *state)
{
    TableScanDesc scan = table_beginscan_strat(table, snapshot, 0, NULL, true, false);
    int64 indexed = -1;
    Build build;

    begin_build(&build, table, index, info);
    pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, ((ZScan *)scan)->nblocks);
    while (table_scan_getnextslot(scan, ForwardScanDirection, build.slot)) {
        ItemPointer tid = &build.slot->tts_tid;

        state->htups += 1;
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, ItemPointerGetBlockNumber(tid));
        while (indexed < itemptr_encode(tid)) {
            Datum next;
            bool null;

            indexed = compat_sorted_datum(state->tuplesort, &next, &null) ? DatumGetInt64(next)
                                                                          : PG_INT64_MAX;
        }
        if (indexed == itemptr_encode(tid) || !compute_values(&build))
            continue;
        index_insert(index, build.values, build.nulls, tid, table,
                     info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
        state->tups_inserted += 1;
    }
    table_endscan(scan);
    end_build(&build);
}

void zindex_build_callbacks(TableAmRoutine *routine)
{
    routine->index_build_range_scan = index_build_range_scan;
    routine->index_validate_scan = index_validate_scan;
}
