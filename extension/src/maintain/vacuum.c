/*
 * The passes of VACUUM over a table and its indexes.
 */
#include "maintain/vacuum.h"

#include "discard/standbys.h"
#include "maintain/cleaning.h"
#include "maintain/truncate.h"
#include "shared/backlog.h"

#include "access/multixact.h"
#include "commands/progress.h"
#include "postmaster/autovacuum.h"
#include "storage/freespace.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

/* A table of up to so many pages is read whole, so that its row count is exact. */
#define SMALL_BLOCKS 32

typedef struct Vacuum {
    ZCleaning cleaning;
    VacuumParams *params;
    ZGarbage *garbage; /* NULL if the indexes are to be left alone */
    int index_passes;

    BlockNumber scanned;
    double live;
    double removed;
    double recently_dead;
    double left_dead;
} Vacuum;

/* Removes the dead index entries that are known so far, and then tells their pages. */
static void remove_entries(Vacuum *vacuum)
{
    ZCleaning *cleaning = &vacuum->cleaning;

    if (zgarbage_rows(vacuum->garbage) == 0)
        return;
    zcleaning_warn_standbys(cleaning, vacuum->garbage);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_INDEX);
    zcleaning_bulk_delete(cleaning, vacuum->garbage);
    pgstat_progress_update_param(PROGRESS_VACUUM_NUM_INDEX_VACUUMS, ++vacuum->index_passes);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
    zcleaning_release(cleaning, vacuum->garbage);
    zgarbage_free(vacuum->garbage);
    vacuum->garbage = zgarbage_create(cleaning);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
}

static void vacuum_page(Vacuum *vacuum, BlockNumber block)
{
    ZView view;
    ZPruneResult result = zcleaning_open_page(&vacuum->cleaning, vacuum->garbage, block, &view);

    zcleaning_close_page(&vacuum->cleaning, &view, &result);
    if (vacuum->garbage == NULL)
        vacuum->left_dead += result.ndead + result.stale;
    vacuum->scanned++;
    vacuum->live += result.live;
    vacuum->removed += result.removed;
    vacuum->recently_dead += result.recently_dead;
    pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_SCANNED, block + 1);
}

static void scan_table(Vacuum *vacuum, BlockNumber nblocks)
{
    ZCleaning *cleaning = &vacuum->cleaning;
    int kilobytes = AmAutoVacuumWorkerProcess() && autovacuum_work_mem != -1 ? autovacuum_work_mem
                                                                             : maintenance_work_mem;
    bool may_skip =
        !(vacuum->params->options & VACOPT_DISABLE_PAGE_SKIPPING) && nblocks > SMALL_BLOCKS;

    if (vacuum->params->index_cleanup != VACOPTVALUE_DISABLED)
        vacuum->garbage = zgarbage_create(cleaning);
    else
        cleaning->task.depth = Max(cleaning->task.depth, ZDEPTH_ROW);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_VACUUM_TOTAL_HEAP_BLKS, nblocks);

    for (BlockNumber block = 0; block < nblocks; block++) {
        if (may_skip && (block = zcleaning_next_page(cleaning, block, nblocks)) == nblocks)
            break;
        if (vacuum->garbage != NULL && zgarbage_is_full(vacuum->garbage, (Size)kilobytes * 1024))
            remove_entries(vacuum);
        vacuum_page(vacuum, block);
    }
    if (vacuum->garbage != NULL) {
        remove_entries(vacuum);
        zgarbage_free(vacuum->garbage);
    }
    zcleaning_end_pages(cleaning);
    /* The map is not logged, so this also repairs what a crash has left. */
    FreeSpaceMapVacuum(cleaning->rel);
}

static void clean_up_indexes(ZCleaning *cleaning, double rows, bool estimated)
{
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_INDEX_CLEANUP);
    for (int i = 0; i < cleaning->nindexes; i++) {
        IndexBulkDeleteResult *stats = zcleaning_tidy_index(cleaning, i, rows, estimated);

        if (stats && !stats->estimated_count)
            compat_update_relstats(cleaning->indexes[i], stats->num_pages, stats->num_index_tuples,
                                   0, false, InvalidTransactionId, InvalidMultiXactId);
    }
}

/* Autovacuum may be called by counts that purge has yet to correct. It steps in if purge does not
 * come. */
static bool leave_to_purge(Relation rel)
{
    ZBacklog backlog = zbacklog_of(RelationGetRelid(rel));

    if (!AmAutoVacuumWorkerProcess() || !zbacklog_is_served(&backlog) ||
        zstandbys_need_care(zundo_for(rel)))
        return false;
    zbacklog_note(RelationGetRelid(rel));
    return true;
}

/* No row depends on relfrozenxid or relminmxid, so they need only keep up. */
static void update_catalog(Relation rel, BlockNumber nblocks, double rows, bool has_index)
{
    BlockNumber all_visible;

    visibilitymap_count(rel, &all_visible, NULL);
    compat_update_relstats(rel, nblocks, rows, Min(all_visible, nblocks), has_index,
                           GetOldestNonRemovableTransactionId(rel), GetOldestMultiXactId());
}

void zvacuum_table(Relation rel, VacuumParams *params, BufferAccessStrategy strategy)
{
    TimestampTz start = GetCurrentTimestamp();

    if (params->is_wraparound) {
        update_catalog(rel, rel->rd_rel->relpages, rel->rd_rel->reltuples,
                       rel->rd_rel->relhasindex);
        return;
    }

    if (leave_to_purge(rel))
        return;
    zbacklog_count_vacuum(RelationGetRelid(rel));
    pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(rel));
    Vacuum vacuum = {zcleaning_begin(rel, strategy), params};
    int nindexes = vacuum.cleaning.nindexes;

    if (params->nworkers > 0 && nindexes > 1 && RelationUsesLocalBuffers(rel))
        ereport(WARNING, errmsg("disabling parallel option of vacuum on \"%s\" --- cannot vacuum "
                                "temporary tables in parallel",
                                RelationGetRelationName(rel)));

    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);

    scan_table(&vacuum, nblocks);
    double rows = vac_estimate_reltuples(rel, nblocks, vacuum.scanned, vacuum.live);

    if (params->index_cleanup != VACOPTVALUE_DISABLED)
        clean_up_indexes(&vacuum.cleaning, Max(rows, 0), vacuum.scanned < nblocks);
    zcleaning_end(&vacuum.cleaning);

    BlockNumber left = params->truncate == VACOPTVALUE_DISABLED
                           ? nblocks
                           : ztruncate_empty_tail(rel, nblocks, strategy, true);

    update_catalog(rel, left, rows, nindexes > 0);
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
