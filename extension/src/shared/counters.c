/*
 * The shards of each table's counters, in a shared hash table.
 */
#include "shared/counters.h"

#include "utils/timestamp.h"

#define SHARDS 8

/* A column's entry is one word, so that it can be claimed without a lock. */
#define COLUMN_KEY_SHIFT 48
#define COLUMN_COUNT_MASK (((uint64)1 << COLUMN_KEY_SHIFT) - 1)

struct ZCounters {
    ZSharedKey key;
    TimestampTz reset_time;
    ZTuning tuning; /* these three are in shard 0 only, under the hash table's lock */
    ZSpaceSample sample;
    ZUndoUse undo;
    pg_atomic_uint64 growth; /* a ZGrowthRange, in one word so that it needs no lock */
    pg_atomic_uint64 values[ZCOUNT_END];
    pg_atomic_uint64 columns[ZCOUNT_COLUMNS];
    pg_atomic_uint32 indexes[ZCOUNT_COLUMNS];
};

ZPendingCounts zcounters_pending;

static dshash_table *table(void)
{
    return zshmem_hash(ZHASH_COUNTERS, sizeof(ZCounters));
}

static ZCounters *lock_shard(Oid database, Oid relid, int shard, bool *created)
{
    ZAssert(!zcheck_in_critical_section());
    ZSharedKey key = {database, relid, shard};
    bool found;
    ZCounters *entry = dshash_find_or_insert(table(), &key, &found);

    if (!found) {
        *entry = (ZCounters){.key = key};
        ztuning_init(&entry->tuning);
        pg_atomic_init_u64(&entry->growth, 0);
        for (int i = 0; i < ZCOUNT_END; i++)
            pg_atomic_init_u64(&entry->values[i], 0);
        for (int i = 0; i < ZCOUNT_COLUMNS; i++) {
            pg_atomic_init_u64(&entry->columns[i], 0);
            pg_atomic_init_u32(&entry->indexes[i], InvalidOid);
        }
    }
    if (created)
        *created = !found;
    return entry;
}

ZCounters *zcounters_for(Oid relid, bool *created)
{
    ZCounters *entry = lock_shard(MyDatabaseId, relid, MyProcNumber % SHARDS, created);

    dshash_release_lock(table(), entry);
    return entry;
}

void zcounters_flush(void)
{
    ZPendingCounts *pending = &zcounters_pending;

    for (int i = 0; i < pending->end; i++) {
        if (pending->values[i] != 0 && pending->counters != NULL)
            pg_atomic_fetch_add_u64(&pending->counters->values[i], (int64)pending->values[i]);
        pending->values[i] = 0;
    }
    pending->counters = NULL;
    pending->events = pending->end = 0;
}

ZTuning *zcounters_tuning(Oid relid)
{
    ZCounters *entry = lock_shard(MyDatabaseId, relid, 0, NULL);

    dshash_release_lock(table(), entry);
    return &entry->tuning;
}

ZPageNeeds zcounters_needs(Oid relid)
{
    ZCounters *entry = lock_shard(MyDatabaseId, relid, 0, NULL);
    ZPageNeeds needs = ztuning_needs(&entry->tuning);

    dshash_release_lock(table(), entry);
    return needs;
}

static void add_evidence(ZEvidence *evidence, pg_atomic_uint64 *values)
{
    evidence->inflow.rows += (double)pg_atomic_read_u64(&values[ZCOUNT_INSERTED]);
    evidence->inflow.bytes += (double)pg_atomic_read_u64(&values[ZCOUNT_INSERTED_BYTES]);
    evidence->inflow.growth += (double)(int64)pg_atomic_read_u64(&values[ZCOUNT_KEPT_GROWTH]);
    evidence->growth_steps += (double)pg_atomic_read_u64(&values[ZCOUNT_GROWN]);
    evidence->step_bytes += (double)pg_atomic_read_u64(&values[ZCOUNT_GROWTH_BYTES]);
    evidence->updates_in_place += (double)pg_atomic_read_u64(&values[ZCOUNT_IN_PLACE]);
    evidence->claims += pg_atomic_read_u64(&values[ZCOUNT_CLAIMS]);
    for (int i = 0; i < ZTUNING_NEW_SLOTS; i++)
        evidence->writers[i] += pg_atomic_read_u64(&values[ZCOUNT_WRITERS + i]);
}

ZEvidence zcounters_evidence(Oid relid)
{
    ZEvidence evidence = {0};

    zcounters_flush();
    for (int shard = 0; shard < SHARDS; shard++) {
        ZCounters *entry = dshash_find(table(), &(ZSharedKey){MyDatabaseId, relid, shard}, false);

        if (entry != NULL) {
            add_evidence(&evidence, entry->values);
            dshash_release_lock(table(), entry);
        }
    }
    return evidence;
}

void zcounters_tune(Oid relid, double known_rows)
{
    ZEvidence evidence = zcounters_evidence(relid);
    ZCounters *entry = lock_shard(MyDatabaseId, relid, 0, NULL);

    evidence.known_rows = known_rows;
    ztuning_revise(&entry->tuning, &evidence);
    dshash_release_lock(table(), entry);
}

static ZGrowthRange unpack_range(uint64 word)
{
    return (ZGrowthRange){(uint32)(word >> 32), (uint32)word};
}

static ZGrowthRange join_ranges(ZGrowthRange a, ZGrowthRange b)
{
    if (a.longest == 0 || b.longest == 0)
        return a.longest == 0 ? b : a;
    return (ZGrowthRange){Min(a.shortest, b.shortest), Max(a.longest, b.longest)};
}

/* The bounds soon settle, and from then on this only reads. */
static void widen_range(ZCounters *counters, ZGrowthRange range)
{
    uint64 seen = pg_atomic_read_u64(&counters->growth);
    uint64 wanted;

    do {
        ZGrowthRange joined = join_ranges(unpack_range(seen), range);

        wanted = (uint64)joined.shortest << 32 | joined.longest;
    } while (wanted != seen && !pg_atomic_compare_exchange_u64(&counters->growth, &seen, wanted));
}

void zcount_resize(ZCounters *counters, Size old_len, Size new_len)
{
    ZAssert(new_len != old_len);
    if (new_len < old_len) {
        zcount(counters, ZCOUNT_SHRINK_BYTES, old_len - new_len);
        return;
    }
    zcount(counters, ZCOUNT_GROWN, 1);
    zcount(counters, ZCOUNT_GROWTH_BYTES, new_len - old_len);
    zcount(counters, ZCOUNT_GROWN_FROM_BYTES, ZPAGE_NEED(old_len));
    widen_range(counters, (ZGrowthRange){ZPAGE_NEED(old_len), ZPAGE_NEED(new_len)});
}

void zcount_column_move(ZCounters *counters, ZColumnMoves moves)
{
    ZAssert(moves.attnum > 0);
    uint64 key = ((uint64)moves.attnum * ZCAUSES + moves.cause) << COLUMN_KEY_SHIFT;

    for (int i = 0; i < ZCOUNT_COLUMNS; i++) {
        uint64 seen = pg_atomic_read_u64(&counters->columns[i]);

        if (seen == 0 && pg_atomic_compare_exchange_u64(&counters->columns[i], &seen, key))
            seen = key;
        if ((seen & ~COLUMN_COUNT_MASK) == key) {
            pg_atomic_write_u32(&counters->indexes[i], moves.index);
            pg_atomic_fetch_add_u64(&counters->columns[i], (int64)moves.count);
            return;
        }
    }
}

void zcounters_add_undo(Oid relid, ZUndoUse change, uint64 discarded)
{
    ZCounters *entry = lock_shard(MyDatabaseId, relid, 0, NULL);

    /* The entry of a dropped table may have been removed since it was added to. */
    entry->undo.retained = Max(entry->undo.retained + change.retained, 0);
    entry->undo.rollback = Max(entry->undo.rollback + change.rollback, 0);
    pg_atomic_fetch_add_u64(&entry->values[ZCOUNT_UNDO_DISCARDED], (int64)discarded);
    dshash_release_lock(table(), entry);
}

void zcounters_store_sample(Oid relid, const ZSpaceSample *sample)
{
    ZCounters *entry = lock_shard(MyDatabaseId, relid, 0, NULL);

    entry->sample = *sample;
    dshash_release_lock(table(), entry);
}

static void add_column(ZTableTotals *totals, uint64 word, Oid index)
{
    uint64 key = word >> COLUMN_KEY_SHIFT;

    for (ZColumnMoves *to = totals->columns; to < totals->columns + ZCOUNT_COLUMNS; to++) {
        if (to->attnum == 0)
            *to = (ZColumnMoves){(AttrNumber)(key / ZCAUSES), key % ZCAUSES, index};
        if ((uint64)to->attnum * ZCAUSES + to->cause == key) {
            to->count += word & COLUMN_COUNT_MASK;
            return;
        }
    }
}

static void add_shard(ZTableTotals *totals, ZCounters *entry)
{
    totals->reset_time = Max(totals->reset_time, entry->reset_time);
    totals->growth = join_ranges(totals->growth, unpack_range(pg_atomic_read_u64(&entry->growth)));
    if (entry->key.part == 0) {
        totals->sample = entry->sample;
        totals->undo = entry->undo;
    }
    for (int i = 0; i < ZCOUNT_END; i++)
        totals->values[i] += pg_atomic_read_u64(&entry->values[i]);
    for (int i = 0; i < ZCOUNT_COLUMNS; i++) {
        uint64 word = pg_atomic_read_u64(&entry->columns[i]);

        if (word & COLUMN_COUNT_MASK)
            add_column(totals, word, pg_atomic_read_u32(&entry->indexes[i]));
    }
}

HTAB *zcounters_totals(Oid database)
{
    HASHCTL control = {
        .keysize = sizeof(Oid), .entrysize = sizeof(ZTableTotals), .hcxt = CurrentMemoryContext};
    HTAB *result = hash_create("zheap totals", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    dshash_seq_status scan;
    ZCounters *entry;

    zcounters_flush();
    dshash_seq_init(&scan, table(), false);
    while ((entry = zshmem_next_match(&scan, database, InvalidOid)) != NULL) {
        bool found;
        ZTableTotals *totals = hash_search(result, &entry->key.relid, HASH_ENTER, &found);

        if (!found)
            *totals = (ZTableTotals){.relid = entry->key.relid};
        add_shard(totals, entry);
    }
    return result;
}

void zcounters_restore(Oid database, const ZTableTotals *totals)
{
    ZCounters *entry = lock_shard(database, totals->relid, 0, NULL);

    entry->reset_time = totals->reset_time;
    entry->sample = totals->sample;
    widen_range(entry, totals->growth);
    for (int i = 0; i < ZCOUNT_END; i++)
        pg_atomic_fetch_add_u64(&entry->values[i], (int64)totals->values[i]);
    for (int i = 0; i < ZCOUNT_COLUMNS && totals->columns[i].attnum != 0; i++)
        zcount_column_move(entry, totals->columns[i]);
    dshash_release_lock(table(), entry);
}

void zcounters_reset(Oid relid)
{
    TimestampTz now = GetCurrentTimestamp();
    dshash_seq_status scan;
    ZCounters *entry;

    zcounters_flush();
    dshash_seq_init(&scan, table(), true);
    while ((entry = zshmem_next_match(&scan, MyDatabaseId, relid)) != NULL) {
        entry->reset_time = now;
        ztuning_forget(&entry->tuning);
        pg_atomic_write_u64(&entry->growth, 0);
        for (int i = 0; i < ZCOUNT_END; i++)
            pg_atomic_write_u64(&entry->values[i], 0);
        /* A writer that has just found its column's entry will still add to it. */
        for (int i = 0; i < ZCOUNT_COLUMNS; i++)
            pg_atomic_fetch_and_u64(&entry->columns[i], ~COLUMN_COUNT_MASK);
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
    while (zshmem_next_match(&scan, database, relid) != NULL)
        dshash_delete_current(&scan);
}
