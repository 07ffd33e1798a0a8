/*
 * Bringing a table's statistics up to date, and giving back what a pass has emptied.
 */
#include "maintain/tidy.h"

#include "maintain/truncate.h"
#include "row/table.h"

#include "access/multixact.h"
#include "catalog/pg_am.h"
#include "utils/pgstat_internal.h"
#include "utils/timestamp.h"

#include <math.h>

/* A change to the catalog has every session plan its statements anew. */
#define BUSY_INTERVAL_MS 60000
#define NOTABLE_SHARE 0.05

#define SAMPLE_BLOCKS 300

ZRowCounts ztidy_counts(Relation rel)
{
    const PgStat_StatTabEntry *stats = pgstat_fetch_stat_tabentry(RelationGetRelid(rel));

    return stats != NULL ? (ZRowCounts){compat_dead_rows(stats), compat_inserted_rows(stats)}
                         : (ZRowCounts){0};
}

/* Not as a report of VACUUM, which would count as one. Returns the inserts that it has cleared. */
static int64 correct_counts(Relation rel, uint64 dead)
{
    PgStat_EntryRef *entry = pgstat_get_entry_ref_locked(PGSTAT_KIND_RELATION, MyDatabaseId,
                                                         RelationGetRelid(rel), false);
    PgStat_StatTabEntry *stats = &((PgStatShared_Relation *)entry->shared_stats)->stats;
    int64 inserted = compat_inserted_rows(stats);

    compat_dead_rows(stats) = (int64)dead;
    compat_inserted_rows(stats) = 0;
    pgstat_unlock_entry(entry);
    return inserted;
}

/* A pass sees only the pages that have changed, which say nothing of the others. */
static double sample_rows(ZCleaning *cleaning, BlockNumber nblocks)
{
    BlockNumber count = Min(nblocks, SAMPLE_BLOCKS);
    double live = 0;

    for (uint64 i = 0; i < count; i++) {
        ZView view;

        zcleaning_pause(cleaning);
        zview_open(&view, cleaning->rel, cleaning->undo, (2 * i + 1) * nblocks / count / 2,
                   BUFFER_LOCK_SHARE, cleaning->strategy);
        live += zview_count_rows(&view);
        zview_close(&view);
    }
    return count > 0 ? rint(live * nblocks / count) : 0;
}

static bool is_notable(double change, double total)
{
    return fabs(change) > NOTABLE_SHARE * total;
}

static void update_catalog(ZCleaning *cleaning, ZPurgeStatus *status, BlockNumber nblocks)
{
    Form_pg_class form = cleaning->rel->rd_rel;
    BlockNumber pages = form->relpages;
    double rows = form->reltuples;
    bool recounts = is_notable((double)nblocks - pages, pages) ||
                    (nblocks > 0 && is_notable((double)status->rows_changed, rows));
    BlockNumber all_visible;

    /* The planner expects a new table to grow. Only ANALYZE ends that, as on heap. */
    if (rows < 0 && nblocks < ZTABLE_NEW_BLOCKS)
        return;
    visibilitymap_count(cleaning->rel, &all_visible, NULL);
    if (recounts) {
        pages = nblocks;
        rows = sample_rows(cleaning, nblocks);
        status->rows_changed = 0;
    }
    if (recounts || is_notable((double)all_visible - form->relallvisible, nblocks))
        compat_update_relstats(cleaning->rel, pages, rows, Min(all_visible, pages),
                               cleaning->rel->rd_rel->relhasindex, InvalidTransactionId,
                               InvalidMultiXactId);
}

static void tidy_indexes(ZCleaning *cleaning, bool summarizing)
{
    for (int i = 0; i < cleaning->nindexes; i++)
        if (compat_index_summarizes(cleaning->indexes[i]) == summarizing)
            zcleaning_tidy_index(cleaning, i, Max(cleaning->rel->rd_rel->reltuples, 0), true);
}

/* Returns false if others' use of the table has left an end that is worth another try. */
static bool cut_end(ZCleaning *cleaning, ZPurgeWork *work)
{
    BlockNumber nblocks = RelationGetNumberOfBlocks(cleaning->rel);
    BlockNumber left = ztruncate_empty_tail(cleaning->rel, nblocks, cleaning->strategy, false);

    work->pages_truncated += nblocks - left;
    return !ztruncate_is_worthwhile(cleaning->rel, left, cleaning->strategy, false);
}

void ztidy(ZCleaning *cleaning, ZPurgeStatus *status, ZPurgeWork *work)
{
    Relation rel = cleaning->rel;
    TimestampTz now = GetCurrentTimestamp();

    zcleaning_end_pages(cleaning);
    status->rows_changed += status->pass.dead + correct_counts(rel, status->pass.unpurged);
    status->is_untidy |= status->pass.has_worked;
    if (status->recycle_due != 0 && status->recycle_due <= now) {
        tidy_indexes(cleaning, false);
        status->recycle_due = 0;
    }
    if (!status->is_untidy ||
        (status->pass.has_worked &&
         !TimestampDifferenceExceeds(status->last_tidy, now, BUSY_INTERVAL_MS)))
        return;

    tidy_indexes(cleaning, true);
    status->is_untidy = compat_may_truncate(rel) && !cut_end(cleaning, work);
    update_catalog(cleaning, status, RelationGetNumberOfBlocks(rel));
    status->last_tidy = now;
}
