/*
 * Beginning and ending a table's pass, and planning when its next turn comes.
 */
#include "maintain/purge.h"

#include "discard/standbys.h"
#include "maintain/batch.h"
#include "maintain/old_keys.h"
#include "maintain/search.h"
#include "maintain/tidy.h"
#include "shared/settings.h"

#include "mb/pg_wchar.h"
#include "postmaster/autovacuum.h"
#include "utils/timestamp.h"

/* Both keep the work that finds nothing to about a hundredth of the time. */
#define REST_MS_PER_WASTED_PAGE 1
#define BULK_MS_PER_INDEX_PAGE 10

/* Turns come faster until a pass frees no more than this share of the rows. */
#define DEAD_SHARE 0.1
#define FEWEST_ROWS 1000

#define LEAST_WAIT_MS 20
#define LONGEST_WAIT_MS 5000
#define RECHECK_MS 60000
#define FIRST_RETRY_MS 5000
#define MOST_DOUBLINGS 7

/* A table of fewer pages gains too little from its map to risk a standby's query. */
#define NOTABLE_BLOCKS 128

static TimestampTz from_now(int64 milliseconds)
{
    return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds);
}

static void come_back_by(ZPurgeStatus *status, TimestampTz time)
{
    status->due = zbacklog_earlier(status->due, time);
}

/* What has lasted long is asked about less often. */
static void wait_for(ZPurgeStatus *status, ZPurgeState state)
{
    TimestampTz now = GetCurrentTimestamp();

    if (status->waiting_since == 0)
        status->waiting_since = now;
    long waited = TimestampDifferenceMilliseconds(status->waiting_since, now);

    status->state = state;
    status->due = status->rest_until =
        from_now(Min(Max(waited / 2, LEAST_WAIT_MS), LONGEST_WAIT_MS));
}

/* Any cleanup may cancel a standby's oldest queries, so it comes no more often than heap's would.
 */
static bool heap_would_vacuum(Relation rel)
{
    ZRowCounts counts = ztidy_counts(rel);
    double rows = Max(rel->rd_rel->reltuples, 0);
    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
    BlockNumber all_visible;

    /* Heap would count a shortened row as dead; here it shows only in the map. */
    visibilitymap_count(rel, &all_visible, NULL);
    return (double)counts.dead > autovacuum_vac_thresh + autovacuum_vac_scale * rows ||
           (autovacuum_vac_ins_thresh >= 0 &&
            (double)counts.inserted >
                autovacuum_vac_ins_thresh + autovacuum_vac_ins_scale * rows) ||
           (nblocks >= NOTABLE_BLOCKS && all_visible < nblocks / 10);
}

static bool begin_pass(ZPurge *purge, ZCleaning *cleaning)
{
    ZPurgeStatus *status = &purge->status;
    TimestampTz noted = zbacklog_take(purge->relid);
    bool has_standbys = zstandbys_need_care(cleaning->undo);

    if (has_standbys && !heap_would_vacuum(cleaning->rel)) {
        status->state = ZPURGE_AWAITS_STANDBYS;
        status->since = 0;
        status->due = from_now(RECHECK_MS);
        return false;
    }
    if (status->since == 0)
        status->since = noted;
    status->pass = (ZPass){.is_open = true,
                           .is_for_news = noted != 0,
                           .is_bulk = has_standbys || (status->bulk_due != 0 &&
                                                       status->bulk_due <= GetCurrentTimestamp()),
                           .columns = RelationGetNumberOfAttributes(cleaning->rel)};
    return true;
}

/* Once the rows pay for it, or have waited in proportion to its cost. */
static void plan_bulk(ZPurgeStatus *status, const ZCleaning *cleaning)
{
    ZBulkCost cost = zbatch_bulk_cost(cleaning);

    if (status->pass.for_bulk >= cost.rows)
        status->bulk_due = GetCurrentTimestamp();
    else if (status->bulk_due == 0)
        status->bulk_due = from_now((int64)cost.pages * BULK_MS_PER_INDEX_PAGE);
}

/* Pages that had to be left are usually noted again, but not if their undo is lost or names an old
 * file. */
static void plan_recheck(ZPurgeStatus *status)
{
    TimestampTz now = GetCurrentTimestamp();

    if (!status->pass.has_left_pages) {
        status->left_since = 0;
        return;
    }
    if (status->left_since == 0)
        status->left_since = now;
    long waited = TimestampDifferenceMilliseconds(status->left_since, now);

    if (status->state == ZPURGE_IDLE)
        status->state = ZPURGE_AWAITS_SNAPSHOTS;
    come_back_by(status,
                 from_now(Max(Min(Max(waited, LEAST_WAIT_MS), RECHECK_MS), zheap_purge_delay)));
}

/*
 * News may be that the pages which were visited in vain are ready now, as after a load beside a
 * long report. So it waits only where that has proved wrong twice.
 */
static void plan_rest(ZPurgeStatus *status, const ZCleaning *cleaning)
{
    const ZPass *pass = &status->pass;

    if (status->due != 0)
        status->due = Max(status->due, from_now((int64)pass->wasted * REST_MS_PER_WASTED_PAGE));
    if (zstandbys_need_care(cleaning->undo))
        status->rest_until = from_now((int64)autovacuum_naptime * 1000);
    else if (pass->is_for_news)
        status->rest_until =
            from_now((int64)Min(pass->wasted, status->wasted) * REST_MS_PER_WASTED_PAGE);
    if (pass->is_for_news)
        status->wasted = pass->wasted;
}

static void plan_next_pass(ZPurgeStatus *status, const ZCleaning *cleaning)
{
    const ZPass *pass = &status->pass;
    double rows = Max(cleaning->rel->rd_rel->reltuples, FEWEST_ROWS);

    status->haste = (int)Min(Max(status->haste, 1) * (double)pass->dead / (DEAD_SHARE * rows),
                             ZPURGE_MOST_HASTE);
    if (pass->for_bulk > 0)
        plan_bulk(status, cleaning);
    else
        status->bulk_due = 0;
    status->state = pass->for_bulk > 0 ? ZPURGE_AWAITS_BULK : ZPURGE_IDLE;
    status->due = status->bulk_due;
    come_back_by(status, status->recycle_due);
    /* A last look finds the table quiet, and the sessions' counts complete. */
    if (pass->has_worked || status->is_untidy)
        come_back_by(status, from_now(zheap_purge_delay));
    plan_recheck(status);
    plan_rest(status, cleaning);
}

static void end_pass(ZPurge *purge, ZCleaning *cleaning)
{
    ZPurgeStatus *status = &purge->status;

    zold_keys_end_pass(purge->relid);
    if (status->pass.for_bulk == 0 && !status->pass.has_met_loss) {
        status->needs_no_keys &= status->sound_columns == status->pass.columns;
        status->sound_columns = status->pass.columns;
    }
    if (status->pass.for_bulk == 0)
        status->search_failed = false;
    ztidy(cleaning, status, &purge->work);
    plan_next_pass(status, cleaning);
    status->pass.is_open = false;
    status->since = 0;
    status->last_pass = GetCurrentTimestamp();
    status->failures = 0;
    status->error[0] = '\0';
    purge->work.passes++;
}

static void go_on(ZPurge *purge, ZCleaning *cleaning)
{
    ZPurgeStatus *status = &purge->status;
    ZPass *pass = &status->pass;
    ZHoldState hold = zsearch_release(cleaning);

    if (hold == ZHOLD_WAITS) {
        wait_for(status, ZPURGE_AWAITS_SNAPSHOTS);
        return;
    }
    status->waiting_since = 0;
    /* The rows that were held must be found again. */
    if (hold == ZHOLD_NONE && pass->has_hold)
        pass->is_open = false;
    pass->has_hold = false;
    if (!pass->is_open && !begin_pass(purge, cleaning))
        return;

    /* Many tables' rows may wait for one snapshot. A bulk pass holds none. */
    pass->is_bulk |= zsearch_held_bytes() > (Size)maintenance_work_mem * 1024 / 8;
    pass->has_met_loss |=
        zundo_mark(cleaning->undo) < pg_atomic_read_u64(&cleaning->undo->space->lost);
    if (!pass->is_scanned)
        pass->has_hold = zbatch_purge(purge, cleaning);
    pass->has_worked |= cleaning->made_visible > 0;

    if (pass->has_hold)
        wait_for(status, ZPURGE_AWAITS_SNAPSHOTS);
    else if (pass->is_scanned)
        end_pass(purge, cleaning);
    else
        status->due = GetCurrentTimestamp();
}

void zpurge_take_turn(ZPurge *purge, Relation rel)
{
    ZCleaning cleaning = zcleaning_begin(rel, GetAccessStrategy(BAS_VACUUM));

    cleaning.task.by_mark = true;
    cleaning.give_way = purge->give_way;
    go_on(purge, &cleaning);
    purge->work.pages_made_visible += cleaning.made_visible;
    zcleaning_end(&cleaning);
}

/* An error may have come at any point of a batch, so its pass starts again. */
static void abandon_pass(ZPurge *purge)
{
    zsearch_forget(purge->relid);
    purge->status.pass = (ZPass){0};
}

void zpurge_give_way(ZPurge *purge, bool has_begun)
{
    if (has_begun)
        abandon_pass(purge);
    wait_for(&purge->status, ZPURGE_AWAITS_LOCK);
    if (has_begun)
        purge->status.due = purge->status.rest_until = from_now(LONGEST_WAIT_MS);
}

bool zpurge_fail(ZPurge *purge, const ErrorData *error)
{
    ZPurgeStatus *status = &purge->status;
    int len = pg_mbcliplen(error->message, (int)strlen(error->message), ZPURGE_ERROR_SIZE - 1);
    bool is_news = strncmp(status->error, error->message, len) != 0;

    abandon_pass(purge);
    status->search_failed |= purge->is_searching;
    /* An insert may have aborted just because its entry cannot be formed. A bulk pass forms none.
     */
    if (purge->is_searching && ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_INTERNAL_ERROR) {
        status->due = GetCurrentTimestamp();
        return false;
    }
    strlcpy(status->error, error->message, len + 1);
    status->state = ZPURGE_FAILED;
    status->due = status->rest_until =
        from_now((int64)FIRST_RETRY_MS << Min(status->failures, MOST_DOUBLINGS));
    /* Only a pass over every index can show that the fault is gone. */
    status->bulk_due = status->due;
    status->failures++;
    return is_news;
}

void zpurge_forget(Oid relid)
{
    zsearch_forget(relid);
    zold_keys_forget_table(relid);
    zbacklog_remove(MyDatabaseId, relid);
}
