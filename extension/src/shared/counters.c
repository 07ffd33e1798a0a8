#include "shared/counters.h"

#include "utils/timestamp.h"

#define SHARDS 8

static dshash_table *table(void)
{
    return zshmem_hash(ZHASH_COUNTERS, sizeof(ZCounters));
}

static ZCounters *lock_shard(Oid relid, int shard, bool *created)
{
    ZSharedKey key = {MyDatabaseId, relid, shard};
    bool found;
    ZCounters *entry = dshash_find_or_insert(table(), &key, &found);

    if (!found) {
        entry->reset_time = 0;
        entry->sample = (ZSpaceSample){0};
        for (int i = 0; i < ZCOUNT_END; i++)
            pg_atomic_init_u64(&entry->values[i], 0);
    }
    *created = !found;
    return entry;
}

ZCounters *zcounters_for(Oid relid, bool *created)
{
    ZCounters *entry = lock_shard(relid, MyProcNumber % SHARDS, created);

    dshash_release_lock(table(), entry);
    return entry;
}

void zcounters_store_sample(Oid relid, const ZSpaceSample *sample)
{
    bool created;
    ZCounters *entry = lock_shard(relid, 0, &created);

    entry->sample = *sample;
    dshash_release_lock(table(), entry);
}

static ZCounters *next_match(dshash_seq_status *scan, Oid database, Oid relid)
{
    ZCounters *entry;

    while ((entry = dshash_seq_next(scan)) != NULL)
        if (entry->key.database == database && (!OidIsValid(relid) || entry->key.relid == relid))
            return entry;
    dshash_seq_term(scan);
    return NULL;
}

HTAB *zcounters_totals(void)
{
    HASHCTL control = {
        .keysize = sizeof(Oid), .entrysize = sizeof(ZTableTotals), .hcxt = CurrentMemoryContext};
    HTAB *result = hash_create("zheap totals", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    dshash_seq_status scan;
    ZCounters *entry;

    dshash_seq_init(&scan, table(), false);
    while ((entry = next_match(&scan, MyDatabaseId, InvalidOid)) != NULL) {
        bool found;
        ZTableTotals *totals = hash_search(result, &entry->key.relid, HASH_ENTER, &found);

        if (!found)
            *totals = (ZTableTotals){.relid = entry->key.relid};
        totals->reset_time = Max(totals->reset_time, entry->reset_time);
        if (entry->sample.time != 0)
            totals->sample = entry->sample;
        for (int i = 0; i < ZCOUNT_END; i++)
            totals->values[i] += pg_atomic_read_u64(&entry->values[i]);
    }
    return result;
}

void zcounters_reset(Oid relid)
{
    TimestampTz now = GetCurrentTimestamp();
    dshash_seq_status scan;
    ZCounters *entry;

    dshash_seq_init(&scan, table(), true);
    while ((entry = next_match(&scan, MyDatabaseId, relid)) != NULL) {
        entry->reset_time = now;
        for (int i = 0; i < ZCOUNT_END; i++)
            pg_atomic_write_u64(&entry->values[i], 0);
    }
}

void zcounters_remove(Oid database, Oid relid)
{
    if (OidIsValid(relid)) {
        for (int shard = 0; shard < SHARDS; shard++)
            dshash_delete_key(table(), &(ZSharedKey){database, relid, shard});
        return;
    }

    dshash_seq_status scan;

    dshash_seq_init(&scan, table(), true);
    while (next_match(&scan, database, relid) != NULL)
        dshash_delete_current(&scan);
}
