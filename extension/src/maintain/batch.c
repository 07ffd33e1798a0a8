/*
 * Scanning for a batch, and choosing how its entries go.
 */
#include "maintain/batch.h"

#include "maintain/old_keys.h"
#include "maintain/search.h"
#include "maintain/tidy.h"
#include "shared/settings.h"
#include "shared/stop.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "utils/timestamp.h"

/* So that other tables get their turn. A bulk pass goes on, as each batch reads every index. */
#define BATCH_MS 1000

/* A page of these has some thousand TIDs, or needs a cleanup of its own. */
#define OTHER_INDEX_WEIGHT 4

/* What the store of old keys and the list of candidates take for a row, beyond its image. */
#define KEY_OVERHEAD 160

/* Time for the snapshots to end that may still lead to an emptied index page. */
#define RECYCLE_MS 5000

typedef struct Batch {
    ZPurge *purge;
    ZPass *pass;
    ZCleaning *cleaning;
    ZGarbage *garbage;
    ZSearchScope scope;
    ZBulkCost cost;
    bool is_bulk;
    Size key_bytes;
} Batch;

ZBulkCost zbatch_bulk_cost(const ZCleaning *cleaning)
{
    ZBulkCost cost = {0};
    int count = 0;

    for (int i = 0; i < cleaning->nindexes; i++) {
        Relation index = cleaning->indexes[i];

        if (compat_index_summarizes(index))
            continue;
        cost.pages += (uint64)RelationGetNumberOfBlocks(index) *
                      (index->rd_rel->relam == BTREE_AM_OID ? 1 : OTHER_INDEX_WEIGHT);
        count++;
    }
    cost.rows = count > 0 ? (uint64)(zheap_purge_bulk_threshold * (double)cost.pages / count) : 0;
    return cost;
}

/* Copies the keys of the page's dead rows, and keeps those that the key log has given. */
static void gather_keys(Batch *batch, ZView *view, const ZPruneResult *result)
{
    OffsetNumber odd[ZPAGE_MAX_ROWS];

    for (int i = 0, count = zpage_list_odd_rows(view->page, odd); i < count; i++) {
        OffsetNumber offset = odd[i];
        bool is_dead = zrowset_has(&result->dead, offset);
        bool has_row = zpage_has_row(view->page, offset);
        ItemPointerData tid;

        if (!is_dead && !(has_row && zrow_is_stale(zview_row(view, offset))))
            continue;
        ItemPointerSet(&tid, view->block, offset);
        if (is_dead && has_row && batch->scope.dead) {
            zold_keys_add(view->rel, tid, zview_row(view, offset));
            batch->key_bytes += 2 * zview_row(view, offset).space + KEY_OVERHEAD;
        } else {
            zold_keys_keep(view->rel, tid);
        }
    }
}

static void scan_page(Batch *batch, BlockNumber block)
{
    ZCleaning *cleaning = batch->cleaning;
    const ZGarbage *garbage = batch->garbage;
    uint64 before = zgarbage_rows(garbage) + cleaning->made_visible;
    ZView view;
    ZPruneResult result = zcleaning_open_page(cleaning, batch->garbage, block, &view);

    if (!batch->is_bulk && result.ndead + result.stale + result.recently_dead > 0)
        gather_keys(batch, &view, &result);
    batch->pass->has_left_pages |= !result.all_visible && !PageIsNew(view.page);
    zcleaning_close_page(cleaning, &view, &result);

    batch->purge->work.pages_visited++;
    batch->pass->unpurged += result.recently_dead + result.ndead + result.stale;
    batch->pass->has_worked |= result.has_changed;
    batch->pass->wasted +=
        !result.has_changed && before == zgarbage_rows(garbage) + cleaning->made_visible;
    if (cleaning->task.depth == ZDEPTH_POINTER) {
        batch->pass->dead += result.removed;
        batch->purge->work.rows += result.removed;
    }
    batch->is_bulk |= zgarbage_rows(garbage) >= Max(batch->cost.rows, 1);
}

/* Of maintenance_work_mem, old keys have half, sorting a quarter, and lists of rows the rest. */
static bool is_full(Batch *batch, TimestampTz start)
{
    const ZGarbage *garbage = batch->garbage;
    Size quarter = (Size)maintenance_work_mem * 1024 / 4;
    bool is_empty = zgarbage_rows(garbage) == 0;

    if (batch->is_bulk && !is_empty)
        return zgarbage_is_full(garbage, quarter);
    if (batch->key_bytes < Min(quarter, MaxAllocSize / 2) &&
        !zgarbage_is_full(garbage, quarter / 2) &&
        !TimestampDifferenceExceeds(start, GetCurrentTimestamp(), BATCH_MS))
        return false;
    /* Batch after batch of searches would write each leaf many times. */
    batch->is_bulk |=
        !is_empty && ztidy_counts(batch->cleaning->rel).dead >= (int64)batch->cost.rows;
    return is_empty || !batch->is_bulk;
}

static void scan_pages(Batch *batch)
{
    BlockNumber nblocks = RelationGetNumberOfBlocks(batch->cleaning->rel);
    BlockNumber block = batch->pass->next_block;
    TimestampTz start = GetCurrentTimestamp();

    while ((block = zcleaning_next_page(batch->cleaning, block, nblocks)) < nblocks) {
        scan_page(batch, block++);
        if (is_full(batch, start))
            break;
    }
    batch->pass->next_block = block;
    batch->pass->is_scanned = block >= nblocks;
}

static void count_purged(Batch *batch, uint64 dead, uint64 stale, uint64 entries)
{
    batch->pass->dead += dead;
    batch->pass->unpurged -= dead + stale;
    batch->pass->has_worked |= dead + stale > 0;
    batch->purge->work.rows += dead;
    batch->purge->work.entries += entries;
}

static void purge_in_bulk(Batch *batch)
{
    ZCleaning *cleaning = batch->cleaning;
    ZGarbage *garbage = batch->garbage;
    bool has_emptied = false;

    zcleaning_warn_standbys(cleaning, garbage);
    count_purged(batch, garbage->ndead, garbage->nstale, zcleaning_bulk_delete(cleaning, garbage));
    zstop("purge-bulk");
    zcleaning_release(cleaning, garbage);
    for (int i = 0; i < cleaning->nindexes; i++) {
        if (cleaning->index_stats[i] == NULL || compat_index_summarizes(cleaning->indexes[i]))
            continue;
        const IndexBulkDeleteResult *stats =
            zcleaning_tidy_index(cleaning, i, Max(cleaning->rel->rd_rel->reltuples, 0), true);

        has_emptied |= stats != NULL && stats->pages_deleted > stats->pages_free;
    }
    /* Such pages wait for the horizon to pass the next xid, which an idle server would never use.
     */
    if (has_emptied) {
        GetTopFullTransactionId();
        batch->purge->status.recycle_due =
            TimestampTzPlusMilliseconds(GetCurrentTimestamp(), RECYCLE_MS);
    }
    batch->purge->work.bulk_passes += batch->cost.pages > 0;
    zgarbage_free(garbage);
}

static bool purge_by_search(Batch *batch)
{
    batch->purge->is_searching = true;
    ZSearchResult result = zsearch_purge(batch->cleaning, &batch->scope, batch->garbage);

    batch->purge->is_searching = false;
    count_purged(batch, result.dead, result.stale, result.entries);
    batch->pass->for_bulk += result.for_bulk;
    batch->pass->has_left_pages |= result.has_postponed;
    return result.dead + result.stale > 0 || result.has_postponed;
}

bool zbatch_purge(ZPurge *purge, ZCleaning *cleaning)
{
    ZPurgeStatus *status = &purge->status;
    Batch batch = {purge,
                   &status->pass,
                   cleaning,
                   zgarbage_create(cleaning),
                   .cost = zbatch_bulk_cost(cleaning),
                   .is_bulk = status->pass.is_bulk};

    if (!status->search_failed)
        batch.scope = zsearch_scope(cleaning, status->sound_columns);
    status->needs_no_keys = !batch.scope.dead;
    /* What the log has of a TID's earlier row must come before what the pages show. */
    zold_keys_read_log();
    scan_pages(&batch);

    if (zgarbage_rows(batch.garbage) == 0)
        zgarbage_free(batch.garbage);
    else if (batch.is_bulk)
        purge_in_bulk(&batch);
    else
        return purge_by_search(&batch);
    return false;
}
