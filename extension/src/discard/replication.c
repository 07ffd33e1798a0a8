/*
 * Watching the server's replication slots, to learn when each xmin last moved.
 */
#include "discard/replication.h"

#include "shared/shmem.h"

#include "replication/slot.h"
#include "utils/timestamp.h"

#include <sys/stat.h>

/* What was last seen in one element of the server's array of replication slots. */
typedef struct Sighting {
    ZSharedKey key;
    NameData name;
    TransactionId xmin;
    TimestampTz since;
} Sighting;

/*
 * A checkpoint writes a slot's file only if the slot has changed. So a slot that needs no writing
 * has had its xmin since the file's time, which reaches back beyond a restart.
 */
static TimestampTz unchanged_since(const NameData *name, bool dirty)
{
    TimestampTz now = GetCurrentTimestamp();
    struct stat file;

    if (dirty || stat(psprintf("pg_replslot/%s/state", NameStr(*name)), &file) != 0)
        return now;
    return Min(now, time_t_to_timestamptz(file.st_mtime));
}

/* The result has an invalid xmin if the element is free, or its slot holds no rows back. */
static Sighting look_at(int index)
{
    ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[index];
    Sighting seen = {.key.part = index};

    SpinLockAcquire(&slot->mutex);
    bool dirty = slot->dirty;

    seen.name = slot->data.name;
    seen.xmin = slot->in_use ? slot->data.xmin : InvalidTransactionId;
    SpinLockRelease(&slot->mutex);
    if (!TransactionIdIsValid(seen.xmin))
        return seen;
    seen.since = unchanged_since(&seen.name, dirty);

    dshash_table *table = zshmem_hash(ZHASH_REPLICATION, sizeof(Sighting));
    bool found;
    Sighting *last = dshash_find_or_insert(table, &seen.key, &found);

    if (found && last->xmin == seen.xmin && strcmp(NameStr(last->name), NameStr(seen.name)) == 0)
        seen.since = Min(seen.since, last->since);
    *last = seen;
    dshash_release_lock(table, last);
    return seen;
}

void zreplication_watch(void)
{
    for (int i = 0; i < max_replication_slots; i++)
        (void)look_at(i);
}

TimestampTz zreplication_xmin_since(const char *slot_name)
{
    for (int i = 0; i < max_replication_slots; i++) {
        Sighting seen = look_at(i);

        if (TransactionIdIsValid(seen.xmin) && strcmp(NameStr(seen.name), slot_name) == 0)
            return seen.since;
    }
    return 0;
}
