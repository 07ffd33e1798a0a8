/*
 * Each database's totals, samples and ring of minutes, in a shared hash table.
 */
#include "shared/dbstats.h"

#include "utils/timestamp.h"

#define SAMPLES 13
#define SAMPLE_INTERVAL (5 * USECS_PER_SEC)
#define RATE_WINDOW (SAMPLES * SAMPLE_INTERVAL)

typedef struct Sample {
    TimestampTz time;
    uint64 written;
    uint64 discarded;
} Sample;

typedef struct ZDbStats {
    ZSharedKey key;
    pg_atomic_uint64 values[ZDB_COUNTER_END]; /* never reset, so that rates and history go on */
    pg_atomic_uint64 last_discard_time;

    LWLock lock; /* for all that follows */
    uint64 at_reset[ZDB_COUNTER_END];
    uint64 at_tick[ZDB_COUNTER_END];
    TimestampTz reset_time;
    Sample samples[SAMPLES]; /* newest first */
    dsa_pointer minutes;     /* a ring */
    uint64 nminutes;         /* ever added */
} ZDbStats;

static ZDbStats *own;

static dshash_table *table(void)
{
    return zshmem_hash(ZHASH_DATABASES, sizeof(ZDbStats));
}

/* An entry lasts until its database is dropped. */
static ZDbStats *entry_of(Oid database)
{
    ZSharedKey key = {.database = database};
    bool found;
    ZDbStats *stats = dshash_find_or_insert(table(), &key, &found);

    if (!found) {
        *stats = (ZDbStats){.key = key, .samples[0].time = GetCurrentTimestamp()};
        for (int i = 0; i < ZDB_COUNTER_END; i++)
            pg_atomic_init_u64(&stats->values[i], 0);
        pg_atomic_init_u64(&stats->last_discard_time, 0);
        LWLockInitialize(&stats->lock, zheap_shmem->tranche);
    }
    dshash_release_lock(table(), stats);
    return stats;
}

void zdbstats_attach(void)
{
    if (own == NULL)
        own = entry_of(MyDatabaseId);
}

void zdbstats_count(ZDbCounter counter, uint64 amount)
{
    if (own == NULL || amount == 0)
        return;
    pg_atomic_fetch_add_u64(&own->values[counter], (int64)amount);
    if (counter == ZDB_DISCARDED_BLOCKS)
        pg_atomic_write_u64(&own->last_discard_time, GetCurrentTimestamp());
}

static ZMinute *minute_at(ZDbStats *stats, uint64 number)
{
    return (ZMinute *)dsa_get_address(zshmem_area(), stats->minutes) + number % ZDB_HISTORY_MINUTES;
}

static ZMinute *add_minute(ZDbStats *stats)
{
    ZAssert(LWLockHeldByMeInMode(&stats->lock, LW_EXCLUSIVE));
    if (!DsaPointerIsValid(stats->minutes))
        stats->minutes = dsa_allocate(zshmem_area(), ZDB_HISTORY_MINUTES * sizeof(ZMinute));
    return minute_at(stats, stats->nminutes++);
}

static ZMinute *current_minute(TimestampTz now)
{
    ZAssert(LWLockHeldByMeInMode(&own->lock, LW_EXCLUSIVE));
    TimestampTz end = now - now % USECS_PER_MINUTE + USECS_PER_MINUTE;
    ZMinute *minute = own->nminutes > 0 ? minute_at(own, own->nminutes - 1) : NULL;

    if (minute == NULL || minute->end_time < end) {
        minute = add_minute(own);
        *minute = (ZMinute){.end_time = end};
    }
    return minute;
}

/* Forced discards, and the errors that the cap causes. */
static uint64 incidents(const uint64 *values)
{
    return values[ZDB_FORCED_DISCARDS] + values[ZDB_SNAPSHOT_ERRORS] + values[ZDB_LIMIT_ERRORS];
}

void zdbstats_tick(BlockNumber retained, const ZHolder *holder)
{
    TimestampTz now = GetCurrentTimestamp();
    uint64 values[ZDB_COUNTER_END];

    zdbstats_attach();
    LWLockAcquire(&own->lock, LW_EXCLUSIVE);
    for (int i = 0; i < ZDB_COUNTER_END; i++)
        values[i] = pg_atomic_read_u64(&own->values[i]);

    if (now - own->samples[0].time >= SAMPLE_INTERVAL) {
        memmove(own->samples + 1, own->samples, (SAMPLES - 1) * sizeof(Sample));
        own->samples[0] = (Sample){now, values[ZDB_WRITTEN_BLOCKS], values[ZDB_DISCARDED_BLOCKS]};
    }

    if (retained > 0 || memcmp(values, own->at_tick, sizeof(values)) != 0) {
        ZMinute *minute = current_minute(now);

        for (int i = 0; i < ZDB_COUNTER_END; i++)
            minute->values[i] += values[i] - own->at_tick[i];
        if (incidents(values) != incidents(own->at_tick))
            minute->acknowledged = false;
        memcpy(own->at_tick, values, sizeof(values));
        if (holder != NULL && (retained >= minute->peak_blocks || !minute->has_holder)) {
            minute->has_holder = true;
            minute->holder = *holder;
        }
        minute->peak_blocks = Max(minute->peak_blocks, retained);
    }
    LWLockRelease(&own->lock);
}

void zdbstats_note_writer(const ZHolder *writer, uint64 bytes, bool urgent)
{
    zdbstats_attach();
    LWLockAcquire(&own->lock, LW_EXCLUSIVE);
    ZMinute *minute = current_minute(GetCurrentTimestamp());

    if (urgent == minute->urgent ? bytes > minute->writer_bytes : urgent) {
        minute->urgent = urgent;
        minute->writer = *writer;
        minute->writer_bytes = bytes;
    }
    LWLockRelease(&own->lock);
}

void zdbstats_acknowledge(void)
{
    zdbstats_attach();
    LWLockAcquire(&own->lock, LW_EXCLUSIVE);
    for (uint64 i = 0; i < Min(own->nminutes, ZDB_HISTORY_MINUTES); i++)
        minute_at(own, i)->acknowledged = incidents(minute_at(own, i)->values) > 0;
    LWLockRelease(&own->lock);
}

bool zdbstats_rates(double *written, double *discarded)
{
    TimestampTz now = GetCurrentTimestamp();

    zdbstats_attach();
    LWLockAcquire(&own->lock, LW_SHARED);
    Sample base = own->samples[0];

    /* Nobody samples an idle database, so the last sample before the window may have to do. */
    for (const Sample *older = own->samples + 1; older < own->samples + SAMPLES; older++)
        if (older->time != 0 &&
            (now - older->time <= RATE_WINDOW || now - base.time < USECS_PER_SEC))
            base = *older;
    double seconds = (double)(now - base.time) / USECS_PER_SEC;

    *written = (double)(pg_atomic_read_u64(&own->values[ZDB_WRITTEN_BLOCKS]) - base.written);
    *discarded = (double)(pg_atomic_read_u64(&own->values[ZDB_DISCARDED_BLOCKS]) - base.discarded);
    LWLockRelease(&own->lock);
    if (seconds < 1)
        return false;
    *written /= seconds;
    *discarded /= seconds;
    return true;
}

double zdbstats_stalled_growth(int64 least_usecs)
{
    TimestampTz now = GetCurrentTimestamp();
    Sample start = {0};

    zdbstats_attach();
    LWLockAcquire(&own->lock, LW_SHARED);
    uint64 written = pg_atomic_read_u64(&own->values[ZDB_WRITTEN_BLOCKS]);
    uint64 discarded = pg_atomic_read_u64(&own->values[ZDB_DISCARDED_BLOCKS]);

    for (const Sample *older = own->samples; older < own->samples + SAMPLES; older++) {
        if (now - older->time > RATE_WINDOW || older->discarded != discarded)
            break;
        /* An idle time before the first write would dilute the rate too. */
        if (start.time == 0 || older->written < start.written)
            start = *older;
    }
    LWLockRelease(&own->lock);
    if (start.time == 0 || now - start.time < Max(least_usecs, SAMPLE_INTERVAL))
        return 0;
    return (double)(written - start.written) * USECS_PER_SEC / (double)(now - start.time);
}

void zdbstats_reset(void)
{
    zdbstats_attach();
    LWLockAcquire(&own->lock, LW_EXCLUSIVE);
    for (int i = 0; i < ZDB_COUNTER_END; i++)
        own->at_reset[i] = pg_atomic_read_u64(&own->values[i]);
    own->reset_time = GetCurrentTimestamp();
    LWLockRelease(&own->lock);
}

ZDbTotals zdbstats_totals(Oid database)
{
    ZDbStats *stats = entry_of(database);

    LWLockAcquire(&stats->lock, LW_SHARED);
    ZDbTotals totals = {
        .last_discard_time = (TimestampTz)pg_atomic_read_u64(&stats->last_discard_time),
        .reset_time = stats->reset_time,
    };

    for (int i = 0; i < ZDB_COUNTER_END; i++)
        totals.values[i] = pg_atomic_read_u64(&stats->values[i]) - stats->at_reset[i];
    LWLockRelease(&stats->lock);
    return totals;
}

int zdbstats_history(Oid database, ZMinute *minutes)
{
    ZDbStats *stats = entry_of(database);
    TimestampTz oldest = GetCurrentTimestamp() - USECS_PER_DAY;
    int count = 0;

    LWLockAcquire(&stats->lock, LW_SHARED);
    for (uint64 i = stats->nminutes - Min(stats->nminutes, ZDB_HISTORY_MINUTES);
         i < stats->nminutes; i++)
        if (minute_at(stats, i)->end_time > oldest)
            minutes[count++] = *minute_at(stats, i);
    LWLockRelease(&stats->lock);
    return count;
}

void zdbstats_restore(Oid database, const ZDbTotals *totals, const ZMinute *minutes, int count)
{
    ZDbStats *stats = entry_of(database);

    LWLockAcquire(&stats->lock, LW_EXCLUSIVE);
    for (int i = 0; i < ZDB_COUNTER_END; i++)
        stats->at_reset[i] -= totals->values[i];
    stats->reset_time = totals->reset_time;
    pg_atomic_write_u64(&stats->last_discard_time, totals->last_discard_time);
    for (int i = 0; i < count; i++)
        *add_minute(stats) = minutes[i];
    LWLockRelease(&stats->lock);
}

List *zdbstats_list(void)
{
    List *databases = NIL;
    dshash_seq_status scan;
    ZDbStats *stats;

    dshash_seq_init(&scan, table(), false);
    while ((stats = dshash_seq_next(&scan)) != NULL)
        databases = lappend_oid(databases, stats->key.database);
    dshash_seq_term(&scan);
    return databases;
}

void zdbstats_remove(Oid database)
{
    ZDbStats *stats = dshash_find(table(), &(ZSharedKey){.database = database}, true);

    if (stats == NULL)
        return;
    if (DsaPointerIsValid(stats->minutes))
        dsa_free(zshmem_area(), stats->minutes);
    dshash_delete_entry(table(), stats);
}
