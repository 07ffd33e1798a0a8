/*
 * Scanning a table for an index that is being built or validated.
 */
#include "index/build.h"

#include "index/dense.h"
#include "index/form.h"
#include "mvcc/versions.h"
#include "row/fetch.h"
#include "row/index_shape.h"
#include "row/scan.h"
#include "wal/log.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "catalog/pg_am.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "utils/tuplesort.h"

typedef struct Build {
    Relation index;
    ZIndexShape shape;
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
    zindex_shape(index, &build->shape);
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

/*
 * Computes the index's values for the row in the slot. Returns false if a partial index omits it.
 */
static bool compute_values(Build *build)
{
    return zform_values(build->info, build->predicate, build->estate, build->values, build->nulls);
}

static bool store_version(Build *build, const ZVersionWalk *walk)
{
    return zfetch_store_version(walk, build->shape.uses_more ? NULL : &build->shape.columns,
                                build->slot);
}

static void emit(Build *build, bool alive)
{
    ItemPointerData tid =
        zentry_of(build->slot->tts_tid, zform_generation(&build->shape, build->slot));

    if (compute_values(build))
        build->callback(build->index, &tid, build->values, build->nulls, alive, build->state);
}

/*
 * REINDEX does not keep the index from old snapshots, so each generation needs its entry. A row
 * that is not stale needs none, whatever our horizon says: VACUUM has had a newer one.
 */
static void emit_old_generations(Build *build, ZVersionWalk *walk)
{
    if (!build->shape.is_versioned || !zrow_is_stale(zview_row(&walk->page->view, walk->offset)) ||
        !ReindexIsProcessingIndex(RelationGetRelid(build->index)))
        return;
    for (int last = zform_generation(&build->shape, build->slot);
         last > 0 && zversions_next(walk);) {
        if (zimage_generation(zrow_image(walk->row), &build->shape.columns) >= last)
            continue;
        if (!store_version(build, walk))
            return;
        last = zform_generation(&build->shape, build->slot);
        emit(build, false);
    }
}

/*
 * A new index has one entry for a row, made from its last version. Where an older one is still
 * needed it may differ, so the server must keep the index from older snapshots. An index that only
 * summarizes blocks may be rebuilt without that guard, and is given all versions instead.
 */
static double index_page(Build *build, ZPageHistory *page, bool every_version)
{
    OffsetNumber last = PageGetMaxOffsetNumber(page->page.data);
    double live = 0;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ZVersionWalk walk;

        if (!zversions_first(&walk, page, offset))
            continue;
        bool alive = walk.ended == NULL || walk.ended->status == ZXID_RUNNING;

        live += alive;
        if (!every_version && walk.born && walk.born->op == ZOP_UPDATE)
            build->info->ii_BrokenHotChain = true;
        do {
            if (store_version(build, &walk))
                emit(build, alive);
        } while (every_version && zversions_next(&walk));
        emit_old_generations(build, &walk);
    }
    build->info->ii_BrokenHotChain |= page->lost != 0;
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

/* Keeps the index from the snapshots that may need a version which it has not been given. */
static void end_history(ZPageHistory *page, Relation index, bool is_summary)
{
    ZXid bound = zpage_history_bound(page);

    /* The server keeps only a new index from older snapshots. */
    if (ReindexIsProcessingIndex(RelationGetRelid(index)))
        zpage_history_admit_loss(page);
    /* A summary changes an index that a standby may be scanning. */
    if (is_summary)
        zlog_cleanup(page->undo, bound);
    else
        zlog_rebuild(page->undo, index, NULL, bound);
    zpage_history_free(page);
}

double zindex_build_range(Relation table, Relation index, IndexInfo *info, bool allow_sync,
                          bool any_visible, bool progress, BlockNumber start, BlockNumber length,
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
    ZPageHistory *page = mvcc ? NULL : zpage_history_create(table, ZLENS_HORIZON, scan->strategy);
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
            zpage_history_load(page, scan->block, false);
            live += index_page(&build, page, every_version);
            /*
             * A fence would not stop a scan that has begun, which could then pass over the range.
             */
            if (any_visible && page->lost)
                refuse_summary(table);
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
    if (page)
        end_history(page, index, any_visible);
    end_build(&build);
    return live;
}

/* The index's sorted entries, as the rows of one block after another. */
typedef struct Indexed {
    Tuplesortstate *sort;
    int64 next; /* an encoded TID */
    BlockNumber block;
    ZRowSet rows;
} Indexed;

/* Generations put a block's entries out of the order of its rows. */
static bool is_indexed(Indexed *indexed, ItemPointer tid)
{
    BlockNumber block = ItemPointerGetBlockNumber(tid);

    if (block != indexed->block)
        indexed->rows = (ZRowSet){0};
    indexed->block = block;
    while (indexed->next != PG_INT64_MAX) {
        ItemPointerData entry;
        Datum next;
        bool null;

        if (indexed->next >= 0) {
            itemptr_decode(&entry, indexed->next);
            if (ItemPointerGetBlockNumber(&entry) > block)
                break;
            if (ItemPointerGetBlockNumber(&entry) == block &&
                ztid_plain(entry).ip_posid <= ZPAGE_MAX_ROWS)
                zrowset_add(&indexed->rows, ztid_plain(entry).ip_posid, 1);
        }
        indexed->next =
            compat_sorted_datum(indexed->sort, &next, &null) ? DatumGetInt64(next) : PG_INT64_MAX;
    }
    return zrowset_has(&indexed->rows, ItemPointerGetOffsetNumber(tid));
}

/*
 * The second pass of a concurrent build: merges the table with the index's sorted TIDs. A row moves
 * if its entry changes meanwhile, so any entry that it has is the right one.
 */
void zindex_validate(Relation table, Relation index, IndexInfo *info, Snapshot snapshot,
                     ValidateIndexState *state)
{
    TableScanDesc scan = table_beginscan_strat(table, snapshot, 0, NULL, true, false);
    Indexed indexed = {state->tuplesort, -1, InvalidBlockNumber};
    Build build;

    begin_build(&build, table, index, info);
    pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, ((ZScan *)scan)->nblocks);
    while (table_scan_getnextslot(scan, ForwardScanDirection, build.slot)) {
        ItemPointer tid = &build.slot->tts_tid;
        ItemPointerData entry = zentry_of(*tid, zform_generation(&build.shape, build.slot));

        state->htups += 1;
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, ItemPointerGetBlockNumber(tid));
        if (is_indexed(&indexed, tid) || !compute_values(&build))
            continue;
        index_insert(index, build.values, build.nulls, &entry, table,
                     info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
        state->tups_inserted += 1;
    }
    /* The server waits for the older snapshots, but not for a standby's, even with feedback. */
    zlog_rebuild(((ZScan *)scan)->undo, index, NULL, zxid_widen(snapshot->xmax) - 1);
    table_endscan(scan);
    end_build(&build);
}
