/*
 * The SQL function behind zheap.stat_purge.
 */
#include "inspect/access.h"
#include "shared/backlog.h"
#include "shared/method.h"
#include "shared/settings.h"

#include "access/relation.h"
#include "utils/timestamp.h"

static const char *state_name(const ZBacklog *backlog)
{
    static const char *const names[] = {
        [ZPURGE_IDLE] = "clean",
        [ZPURGE_RUNNING] = "running",
        [ZPURGE_AWAITS_SNAPSHOTS] = "waiting for snapshots",
        [ZPURGE_AWAITS_LOCK] = "waiting for a lock",
        [ZPURGE_AWAITS_BULK] = "waiting for a bulk pass",
        [ZPURGE_AWAITS_STANDBYS] = "waiting for standbys",
        [ZPURGE_FAILED] = "failed",
    };
    ZPurgeState state = backlog->status.failures > 0 ? ZPURGE_FAILED : backlog->status.state;
    bool is_between_passes =
        state == ZPURGE_IDLE || (state == ZPURGE_AWAITS_SNAPSHOTS && !backlog->status.pass.is_open);

    if (!zheap_purge || zheap_max_workers == 0)
        return "off";
    if ((is_between_passes && backlog->noted != 0) ||
        (state == ZPURGE_RUNNING && zshmem_pid(ZSEAT_PURGER, MyDatabaseId) == 0))
        return "scheduled";
    return names[state];
}

/* The pages that are not all-visible. Returns false if the table is locked: monitoring must not
 * queue. */
static bool count_pages(Oid relid, int64 *pages)
{
    if (!ConditionalLockRelationOid(relid, AccessShareLock))
        return false;
    bool exists = zmethod_is_of(relid);

    if (exists) {
        Relation rel = relation_open(relid, NoLock);
        BlockNumber all_visible;

        visibilitymap_count(rel, &all_visible, NULL);
        *pages = Max((int64)RelationGetNumberOfBlocks(rel) - all_visible, 0);
        relation_close(rel, NoLock);
    }
    UnlockRelationOid(relid, AccessShareLock);
    return exists;
}

static void add_time(ZResult *result, TimestampTz time)
{
    zresult_add_if(result, time != 0, TimestampTzGetDatum(time));
}

static void emit_backlog(ZResult *result, const ZBacklog *backlog)
{
    const ZPurgeWork *work = &backlog->work;
    const uint64 counts[] = {
        work->passes,          work->bulk_passes, work->pages_visited, work->pages_made_visible,
        work->pages_truncated, work->rows,        work->entries};
    int64 pages = 0;
    bool is_clean = backlog->noted == 0 && backlog->status.state == ZPURGE_IDLE;
    bool has_pages = is_clean || count_pages(backlog->key.relid, &pages);

    zresult_add(result, ObjectIdGetDatum(backlog->key.relid));
    zresult_add_text(result, state_name(backlog));
    zresult_add_if(result, has_pages, Int64GetDatum(pages));
    add_time(result, zbacklog_since(backlog));
    add_time(result, zheap_purge ? zbacklog_turn_time(backlog) : 0);
    add_time(result, backlog->status.last_pass);
    for (Size i = 0; i < lengthof(counts); i++)
        zresult_add(result, UInt64GetDatum(counts[i]));
    zresult_add(result, Float8GetDatum((double)work->usecs / 1000));
    zresult_add_text(result, backlog->status.failures > 0 ? backlog->status.error : NULL);
    zresult_emit(result);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_purge);
Datum zheap_stat_get_purge(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ListCell *cell;

    foreach (cell, zbacklog_list(MyDatabaseId, false))
        emit_backlog(&result, lfirst(cell));
    return (Datum)0;
}
