/*
 * Per-table counters. A backend gathers its counts in private, and each table has a few shards, so
 * that writers share no lock and seldom a cache line. An entry is removed only after its table is
 * gone.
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
    ZCOUNT_GROWN,
    ZCOUNT_GROWTH_BYTES,
    ZCOUNT_INSERTED,
    ZCOUNT_INSERTED_BYTES,
    ZCOUNT_UNDO_WRITTEN,
    ZCOUNT_UNDO_DISCARDED,
    ZCOUNT_WRITERS, /* a histogram: claims that made 1, 2, ... or more live writers */
    ZCOUNT_END = ZCOUNT_WRITERS + ZPAGE_MAX_SLOTS
} ZCounter;

/* Moves are counted for so many columns of a table, the first that cause one. */
#define ZCOUNT_COLUMNS 16

typedef struct ZColumnMoves {
    AttrNumber attnum; /* 0 if the entry is free */
    bool is_foreign_key;
    uint64 count;
} ZColumnMoves;

typedef struct ZSpaceSample {
    TimestampTz time; /* 0 if never sampled */
    int64 live_bytes;
    int64 dead_bytes;
    int64 free_bytes;
    double error_percent;
} ZSpaceSample;

/* Bytes of undo records, as the last look at each undo page found them. */
typedef struct ZUndoUse {
    int64 retained;
    int64 rollback;
} ZUndoUse;

typedef struct ZCounters ZCounters;

/* The sum of a table's shards. */
typedef struct ZTableTotals {
    Oid relid;
    TimestampTz reset_time;
    ZSpaceSample sample;
    ZUndoUse undo;
    ZColumnMoves columns[ZCOUNT_COLUMNS];
    uint64 values[ZCOUNT_END];
} ZTableTotals;

/* Counts that have not reached their shard yet. */
typedef struct ZPendingCounts {
    ZCounters *counters;
    int events;
    int end; /* no later counter has any */
    uint64 values[ZCOUNT_END];
} ZPendingCounts;

extern ZPendingCounts zcounters_pending;

/* Call before a counted table is unlocked. The end of a transaction or subtransaction does. */
extern void zcounters_flush(void);

static inline void zcount(ZCounters *counters, ZCounter counter, uint64 amount)
{
    ZPendingCounts *pending = &zcounters_pending;

    /* A long statement shows in the views as it goes. */
    if (unlikely(pending->counters != counters || ++pending->events > 1024)) {
        zcounters_flush();
        pending->counters = counters;
    }
    pending->values[counter] += amount;
    pending->end = Max(pending->end, (int)counter + 1);
}

extern void zcount_column_move(ZCounters *counters, ZColumnMoves moves);

/* This backend's shard. It stays valid while the table is locked. */
extern ZCounters *zcounters_for(Oid relid, bool *created);

/* Needs no lock on the table. */
extern void zcounters_add_undo(Oid relid, ZUndoUse change, uint64 discarded);

extern void zcounters_store_sample(Oid relid, const ZSpaceSample *sample);

/* A hash table of ZTableTotals. */
extern HTAB *zcounters_totals(Oid database);

/* Adds what a table had before a restart. */
extern void zcounters_restore(Oid database, const ZTableTotals *totals);

/* These work on all the database's tables if `relid` is invalid. */
extern void zcounters_reset(Oid relid);
extern void zcounters_remove(Oid database, Oid relid);

#endif
