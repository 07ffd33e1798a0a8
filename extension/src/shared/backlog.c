/*
 * The backlog's entries, in a shared hash table.
 */
#include "shared/backlog.h"

#include "shared/settings.h"

#include "utils/timestamp.h"

/* Work that has waited so much longer than it should is left to autovacuum as well. */
#define PATIENCE_MS 60000

/* Each hurry stands for about one dead leaf, which every scan of a fast queue must pass. */
#define HURRIES_TO_RUSH 4
#define RUSH_HASTE (10 * ZPURGE_MOST_HASTE)

static dshash_table *table(void)
{
    return zshmem_hash(ZHASH_BACKLOG, sizeof(ZBacklog));
}

static ZBacklog *lock_entry(Oid relid)
{
    ZAssert(OidIsValid(relid) && !zcheck_in_critical_section());
    ZSharedKey key = {MyDatabaseId, relid};
    bool found;
    ZBacklog *entry = dshash_find_or_insert(table(), &key, &found);

    if (!found)
        *entry = (ZBacklog){.key = key};
    return entry;
}

void zbacklog_note(Oid relid)
{
    ZBacklog *entry = lock_entry(relid);

    if (entry->noted == 0)
        entry->noted = GetCurrentTimestamp();
    dshash_release_lock(table(), entry);
}

void zbacklog_hurry(Oid relid)
{
    ZBacklog *entry = dshash_find(table(), &(ZSharedKey){MyDatabaseId, relid}, true);

    if (entry == NULL)
        return;
    bool begins_rush = ++entry->hurries == HURRIES_TO_RUSH;

    dshash_release_lock(table(), entry);
    /* Purge takes only what is below the mark, which the worker raises. It calls the purger in
     * turn. */
    if (begins_rush)
        zshmem_call(ZSEAT_WORKER);
}

TimestampTz zbacklog_take(Oid relid)
{
    ZBacklog *entry = lock_entry(relid);
    TimestampTz noted = entry->noted;

    entry->noted = 0;
    entry->hurries = 0;
    dshash_release_lock(table(), entry);
    return noted;
}

/* Without an entry, the purger has nothing in hand. */
void zbacklog_count_vacuum(Oid relid)
{
    ZBacklog *entry = dshash_find(table(), &(ZSharedKey){MyDatabaseId, relid}, true);

    if (entry == NULL)
        return;
    entry->vacuums++;
    dshash_release_lock(table(), entry);
}

ZBacklog zbacklog_of(Oid relid)
{
    ZBacklog copy = {.key = {MyDatabaseId, relid}};
    ZBacklog *entry = dshash_find(table(), &copy.key, false);

    if (entry != NULL) {
        copy = *entry;
        dshash_release_lock(table(), entry);
    }
    return copy;
}

void zbacklog_publish(Oid relid, const ZPurgeStatus *status, const ZPurgeWork *work)
{
    ZBacklog *entry = lock_entry(relid);

    entry->status = *status;
    entry->work.passes += work->passes;
    entry->work.bulk_passes += work->bulk_passes;
    entry->work.pages_visited += work->pages_visited;
    entry->work.pages_made_visible += work->pages_made_visible;
    entry->work.pages_truncated += work->pages_truncated;
    entry->work.rows += work->rows;
    entry->work.entries += work->entries;
    entry->work.usecs += work->usecs;
    dshash_release_lock(table(), entry);
}

TimestampTz zbacklog_turn_time(const ZBacklog *backlog)
{
    const ZPurgeStatus *status = &backlog->status;
    int haste = backlog->hurries >= HURRIES_TO_RUSH ? RUSH_HASTE
                : backlog->hurries > 0              ? ZPURGE_MOST_HASTE
                                                    : Max(status->haste, 1);
    int delay = zheap_purge_delay / haste;
    TimestampTz time = zbacklog_earlier(
        status->due, backlog->noted ? TimestampTzPlusMilliseconds(backlog->noted, delay) : 0);

    return time == 0 ? 0 : Max(time, status->rest_until);
}

TimestampTz zbacklog_since(const ZBacklog *backlog)
{
    return zbacklog_earlier(backlog->noted, backlog->status.since);
}

bool zbacklog_is_served(const ZBacklog *backlog)
{
    TimestampTz since = zbacklog_since(backlog);

    return zheap_purge && zheap_max_workers > 0 && backlog->status.failures == 0 &&
           (since == 0 || !TimestampDifferenceExceeds(since, GetCurrentTimestamp(),
                                                      zheap_purge_delay + PATIENCE_MS));
}

List *zbacklog_list(Oid database, bool with_turn_only)
{
    List *copies = NIL;
    dshash_seq_status scan;

    dshash_seq_init(&scan, table(), false);
    for (ZBacklog *entry; (entry = zshmem_next_match(&scan, database, InvalidOid)) != NULL;)
        if (!with_turn_only || zbacklog_turn_time(entry) != 0)
            copies = lappend(copies, memcpy(palloc(sizeof(*entry)), entry, sizeof(*entry)));
    return copies;
}

void zbacklog_reset_work(Oid relid)
{
    dshash_seq_status scan;

    dshash_seq_init(&scan, table(), true);
    for (ZBacklog *entry; (entry = zshmem_next_match(&scan, MyDatabaseId, relid)) != NULL;)
        entry->work = (ZPurgeWork){0};
}

void zbacklog_remove(Oid database, Oid relid)
{
    ZAssert(OidIsValid(database));
    dshash_seq_status scan;

    if (OidIsValid(relid)) {
        dshash_delete_key(table(), &(ZSharedKey){database, relid});
        return;
    }
    dshash_seq_init(&scan, table(), true);
    while (zshmem_next_match(&scan, database, relid) != NULL)
        dshash_delete_current(&scan);
}
