/*
 * VACUUM. It judges by the horizon, not by the mark, so it never waits for the worker. Its own
 * jobs are to remove dead rows from indexes, so that their line pointers can be used again, to set
 * the visibility map, and to cut off empty pages. There is nothing to freeze.
 */
#include "am/callbacks.h"
#include "am/truncate.h"
#include "mvcc/loss.h"
#include "mvcc/prune.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/multixact.h"
#include "catalog/pg_am.h"
#include "commands/progress.h"
#include "postmaster/autovacuum.h"
#include "storage/freespace.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

typedef struct Vacuum {
    Relation rel;
    ZUndo *undo;
    ZCounters *counters;
    VacuumParams *params;
    BufferAccessStrategy strategy;
    bool unindexed;

    Relation *indexes;
    int nindexes;
    IndexBulkDeleteResult **index_stats;
    int index_passes;

    /* Dead line pointers that indexes may still point to, in order. */
    ItemPointerData *dead;
    int ndead;
    int capacity;

    BlockNumber scanned;
    double live;
    double removed;
    double recently_dead;
    double left_dead;
} Vacuum;

static int compare_tids(const void *a, const void *b)
{
    return ItemPointerCompare(unconstify(void *, a), unconstify(void *, b));
}

static bool is_dead_tid(ItemPointer tid, void *state)
{
    Vacuum *vacuum = state;

    return bsearch(tid, vacuum->dead, vacuum->ndead, sizeof(*tid), compare_tids) != NULL;
}

static IndexVacuumInfo index_info(Vacuum *vacuum, int number, double rows, bool estimated)
{
    IndexVacuumInfo info = {
        .index = vacuum->indexes[number],
        .estimated_count = estimated,
        .message_level = DEBUG2,
        .num_heap_tuples = rows,
        .strategy = vacuum->strategy,
    };

    compat_set_vacuum_table(&info, vacuum->rel);
    return info;
}

static int list_dead_pointers(ZView *view, ItemPointerData *tids)
{
    int count = 0;

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(view->page); offset++) {
        if (ItemIdIsDead(PageGetItemId(view->page, offset))) {
            ItemPointerSet(&tids[count], view->block, offset);
            count++;
        }
    }
    return count;
}

/* Unlocks the page, after telling the visibility and free space maps of it. */
static void finish_page(ZView *view, const ZPruneResult *result, int ndead)
{
    Size space = zpage_free_space(view->page, 0);

    if (result->all_visible && ndead == 0)
        zprune_set_all_visible(view, result->conflict);
    zview_close(view);
    RecordPageWithFreeSpace(view->rel, view->block, space);
}

static void free_dead_pointers(Vacuum *vacuum)
{
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_INDEX);
    for (int i = 0; i < vacuum->nindexes; i++) {
        IndexVacuumInfo info = index_info(vacuum, i, vacuum->rel->rd_rel->reltuples, true);

        vacuum->index_stats[i] =
            index_bulk_delete(&info, vacuum->index_stats[i], is_dead_tid, vacuum);
    }
    pgstat_progress_update_param(PROGRESS_VACUUM_NUM_INDEX_VACUUMS, ++vacuum->index_passes);

    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
    for (int first = 0, end = 0; first < vacuum->ndead; first = end) {
        BlockNumber block = ItemPointerGetBlockNumber(&vacuum->dead[first]);
        ItemPointerData newly_dead[ZPAGE_MAX_ROWS];
        ZView view;

        while (end < vacuum->ndead && ItemPointerGetBlockNumber(&vacuum->dead[end]) == block)
            end++;
        compat_vacuum_delay();
        zview_open(&view, vacuum->rel, vacuum->undo, block, BUFFER_LOCK_EXCLUSIVE,
                   vacuum->strategy);
        zprune_free_pointers(&view, vacuum->dead + first, end - first);
        ZPruneResult result = zprune(&view, false, vacuum->counters);

        finish_page(&view, &result, list_dead_pointers(&view, newly_dead));
    }
    vacuum->ndead = 0;
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
}

static void vacuum_page(Vacuum *vacuum, BlockNumber block)
{
    ZPruneResult result = {0};
    ZView view;

    zview_open(&view, vacuum->rel, vacuum->undo, block, BUFFER_LOCK_EXCLUSIVE, vacuum->strategy);
    if (!PageIsNew(view.page))
        result = zprune(&view, vacuum->unindexed, vacuum->counters);
    int ndead = list_dead_pointers(&view, vacuum->dead + vacuum->ndead);

    finish_page(&view, &result, ndead);
    if (vacuum->params->index_cleanup == VACOPTVALUE_DISABLED)
        vacuum->left_dead += ndead;
    else
        vacuum->ndead += ndead;
    vacuum->scanned++;
    vacuum->live += result.live;
    vacuum->removed += result.removed;
    vacuum->recently_dead += result.recently_dead;
}

static void scan_table(Vacuum *vacuum, BlockNumber nblocks)
{
    int kilobytes = AmAutoVacuumWorkerProcess() && autovacuum_work_mem != -1 ? autovacuum_work_mem
                                                                             : maintenance_work_mem;
    Size fitting = Min((Size)kilobytes * 1024, MaxAllocSize) / sizeof(ItemPointerData);
    bool may_skip = !(vacuum->params->options & VACOPT_DISABLE_PAGE_SKIPPING);
    Buffer map = InvalidBuffer;

    vacuum->capacity = Max(Min(fitting, (Size)nblocks * ZPAGE_MAX_ROWS), ZPAGE_MAX_ROWS);
    vacuum->dead = palloc(vacuum->capacity * sizeof(ItemPointerData));
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_VACUUM_TOTAL_HEAP_BLKS, nblocks);

    for (BlockNumber block = 0; block < nblocks; block++) {
        /* A small table is read whole, so that its row count is exact. */
        if (may_skip && nblocks > 32 && VM_ALL_VISIBLE(vacuum->rel, block, &map))
            continue;
        compat_vacuum_delay();
        if (vacuum->capacity - vacuum->ndead < (int)ZPAGE_MAX_ROWS)
            free_dead_pointers(vacuum);
        vacuum_page(vacuum, block);
        pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_SCANNED, block + 1);
    }
    if (BufferIsValid(map))
        ReleaseBuffer(map);
    if (vacuum->ndead > 0)
        free_dead_pointers(vacuum);
    pfree(vacuum->dead);
    FreeSpaceMapVacuum(vacuum->rel);
}

static void clean_up_indexes(Vacuum *vacuum, double rows, bool estimated)
{
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_INDEX_CLEANUP);
    for (int i = 0; i < vacuum->nindexes; i++) {
        /* A summary needs every version. Without one, a range is always read. */
        if (compat_index_summarizes(vacuum->indexes[i]) && zloss_is_recent(vacuum->undo))
            continue;
        IndexVacuumInfo info = index_info(vacuum, i, rows, estimated);
        IndexBulkDeleteResult *stats = index_vacuum_cleanup(&info, vacuum->index_stats[i]);

        if (stats && !stats->estimated_count)
            compat_update_relstats(info.index, stats->num_pages, stats->num_index_tuples, 0, false,
                                   InvalidTransactionId, InvalidMultiXactId);
    }
}

/* The server sets relfrozenxid and relminmxid when it rewrites a table. They need only keep up. */
static void update_catalog(Relation rel, BlockNumber nblocks, double rows, bool has_index)
{
    BlockNumber all_visible;

    visibilitymap_count(rel, &all_visible, NULL);
    compat_update_relstats(
        rel, nblocks, rows, Min(all_visible, nblocks), has_index,
        TransactionIdIsValid(rel->rd_rel->relfrozenxid) ? GetOldestNonRemovableTransactionId(rel)
                                                        : InvalidTransactionId,
        MultiXactIdIsValid(rel->rd_rel->relminmxid) ? GetOldestMultiXactId() : InvalidMultiXactId);
}

static void relation_vacuum(Relation rel, VacuumParams *params, BufferAccessStrategy strategy)
{
    TimestampTz start = GetCurrentTimestamp();

    if (params->is_wraparound) {
        update_catalog(rel, rel->rd_rel->relpages, rel->rd_rel->reltuples,
                       rel->rd_rel->relhasindex);
        return;
    }

    Vacuum vacuum = {
        .rel = rel,
        .undo = zundo_for(rel),
        .counters = zcounters_for(RelationGetRelid(rel), NULL),
        .params = params,
        .strategy = strategy,
        .unindexed = RelationGetIndexList(rel) == NIL,
    };

    pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(rel));
    vac_open_indexes(rel, RowExclusiveLock, &vacuum.nindexes, &vacuum.indexes);
    if (params->nworkers > 0 && vacuum.nindexes > 1 && RelationUsesLocalBuffers(rel))
        ereport(WARNING, errmsg("disabling parallel option of vacuum on \"%s\" --- cannot vacuum "
                                "temporary tables in parallel",
                                RelationGetRelationName(rel)));
    vacuum.index_stats = palloc0(vacuum.nindexes * sizeof(IndexBulkDeleteResult *));
    /* This brings the horizon up to date. */
    GetOldestNonRemovableTransactionId(rel);

    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);

    scan_table(&vacuum, nblocks);
    double rows = vac_estimate_reltuples(rel, nblocks, vacuum.scanned, vacuum.live);

    if (params->index_cleanup != VACOPTVALUE_DISABLED)
        clean_up_indexes(&vacuum, Max(rows, 0), vacuum.scanned < nblocks);
    vac_close_indexes(vacuum.nindexes, vacuum.indexes, NoLock);

    BlockNumber left = params->truncate == VACOPTVALUE_DISABLED
                           ? nblocks
                           : ztruncate_empty_tail(rel, nblocks, strategy);

    update_catalog(rel, left, rows, vacuum.nindexes > 0);
    compat_report_vacuum(rel, (int64)Max(rows, 0), (int64)(vacuum.recently_dead + vacuum.left_dead),
                         start);
    pgstat_progress_end_command();

    bool logs = AmAutoVacuumWorkerProcess() && params->log_min_duration >= 0 &&
                TimestampDifferenceExceeds(start, GetCurrentTimestamp(), params->log_min_duration);

    if ((params->options & VACOPT_VERBOSE) || logs)
        ereport(logs ? LOG : INFO,
                errmsg("%s zheap table \"%s\": index scans: %d\n"
                       "pages: %u removed, %u remain, %u scanned\n"
                       "rows: %.0f removed, %.0f remain, %.0f are dead but not yet removable",
                       logs ? "automatic vacuum of" : "finished vacuuming",
                       RelationGetRelationName(rel), vacuum.index_passes, nblocks - left, left,
                       vacuum.scanned, vacuum.removed, Max(rows, 0), vacuum.recently_dead));
}

void zvacuum_callbacks(TableAmRoutine *routine)
{
    routine->relation_vacuum = relation_vacuum;
}
