/*
 * Per-table counters. Each table has a few shards, so that writers share no lock and seldom a cache
 * line. An entry is removed only after its table is gone.
 */
#ifndef ZHEAP_COUNTERS_H
#define ZHEAP_COUNTERS_H

#include "page/page.h"
#include "shared/shmem.h"

typedef enum ZCounter {
    ZCOUNT_CLAIMS,
    ZCOUNT_REUSES,
    ZCOUNT_OVERFLOWS,
    ZCOUNT_COMPACTIONS,
    ZCOUNT_IN_PLACE,
    ZCOUNT_MOVED_NO_SPACE,
    ZCOUNT_MOVED_INDEX,
    ZCOUNT_MOVED_FOREIGN_KEY,
    ZCOUNT_MOVED_TRIGGER,
    ZCOUNT_GROWTH_BYTES,
    ZCOUNT_WRITERS, /* a histogram: claims that made 1, 2, ... live writers; the last is "or more"
                     */
    ZCOUNT_END = ZCOUNT_WRITERS + ZPAGE_MAX_SLOTS
} ZCounter;

typedef struct ZSpaceSample {
    TimestampTz time; /* 0 if never sampled */
    int64 live_bytes;
    int64 dead_bytes;
    int64 free_bytes;
    double error_percent;
} ZSpaceSample;

typedef struct ZCounters {
    ZSharedKey key;
    TimestampTz reset_time;
    ZSpaceSample sample; /* in shard 0 only */
    pg_atomic_uint64 values[ZCOUNT_END];
} ZCounters;

/* The sum of a table's shards. */
typedef struct ZTableTotals {
    Oid relid;
    TimestampTz reset_time;
    ZSpaceSample sample;
    uint64 values[ZCOUNT_END];
} ZTableTotals;

static inline void zcount(ZCounters *counters, ZCounter counter, uint64 amount)
{
    if (counters != NULL)
        pg_atomic_fetch_add_u64(&counters->values[counter], (int64)amount);
}

/* This backend's shard. It stays valid while the table is locked. */
extern ZCounters *zcounters_for(Oid relid, bool *created);

/* A hash table of ZTableTotals for the current database. */
extern HTAB *zcounters_totals(void);

extern void zcounters_store_sample(Oid relid, const ZSpaceSample *sample);

/* These work on all the database's tables if `relid` is invalid. */
extern void zcounters_reset(Oid relid);
extern void zcounters_remove(Oid database, Oid relid);

#endif
