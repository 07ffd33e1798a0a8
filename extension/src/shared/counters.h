/*
 * Per-table counters. A backend gathers its counts in private, and each table has a few shards, so
 * that writers share no lock and seldom a cache line. An entry is removed only after its table is
 * gone.
 */
#ifndef ZHEAP_SHARED_COUNTERS_H
#define ZHEAP_SHARED_COUNTERS_H

#include "page/page.h"
#include "shared/shmem.h"
#include "shared/tuning.h"

typedef enum ZCounter {
    ZCOUNT_CLAIMS,
    ZCOUNT_REUSES,
    ZCOUNT_OVERFLOWS,
    ZCOUNT_COMPACTIONS,
    ZCOUNT_IN_PLACE, /* the outcomes of an update, from here to the last ZCOUNT_MOVED_ */
    ZCOUNT_MOVED_NO_SPACE,
    ZCOUNT_MOVED_INDEX,
    ZCOUNT_MOVED_FOREIGN_KEY,
    ZCOUNT_MOVED_TRIGGER,
    ZCOUNT_MOVED_SPREAD,
    ZCOUNT_GROWN,
    ZCOUNT_GROWTH_BYTES,
    ZCOUNT_INSERTED,
    ZCOUNT_INSERTED_BYTES,
    ZCOUNT_UNDO_WRITTEN,
    ZCOUNT_UNDO_DISCARDED,
    ZCOUNT_GROWN_FROM_BYTES, /* the space that rows took before they grew */
    ZCOUNT_SHRINK_BYTES,
    ZCOUNT_INDEX_WRITES, /* for each update, the indexes that it had to go to */
    ZCOUNT_INDEX_SPARES, /* and those that it could leave alone */
    ZCOUNT_KEPT_GROWTH,  /* net, of transactions that went on to commit; signed */
    ZCOUNT_WRITERS,      /* a histogram: claims that made 1, 2, ... or more live writers */
    ZCOUNT_END = ZCOUNT_WRITERS + ZPAGE_MAX_SLOTS
} ZCounter;

/* Moves are counted for so many pairs of column and cause, the first that a table meets. */
#define ZCOUNT_COLUMNS 16

/* Why a change to a column moved its row. */
typedef enum ZMoveCause {
    ZCAUSE_FOREIGN_KEY,
    ZCAUSE_UNVERSIONED, /* an index that has one entry for each row */
    ZCAUSE_INVALID,     /* an index that is being built, or failed to be */
    ZCAUSE_GENERATIONS, /* they are used up */
    ZCAUSE_BURNT,
    ZCAUSES
} ZMoveCause;

typedef struct ZColumnMoves {
    AttrNumber attnum; /* 0 if the entry is free */
    ZMoveCause cause;
    Oid index; /* the last that was to blame */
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

/* Bounds on the space of the rows that updates have lengthened. Both are 0 until one has. */
typedef struct ZGrowthRange {
    uint32 shortest; /* before its update */
    uint32 longest;  /* after */
} ZGrowthRange;

typedef struct ZCounters ZCounters;

/* The sum of a table's shards. */
typedef struct ZTableTotals {
    Oid relid;
    TimestampTz reset_time;
    ZSpaceSample sample;
    ZUndoUse undo;
    ZGrowthRange growth;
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
    ZAssert(counters != NULL && counter < ZCOUNT_END);
    ZPendingCounts *pending = &zcounters_pending;

    /* A long statement shows in the views as it goes. */
    if (unlikely(pending->counters != counters || ++pending->events > 1024)) {
        zcounters_flush();
        pending->counters = counters;
    }
    pending->values[counter] += amount;
    pending->end = Max(pending->end, (int)counter + 1);
}

/* Counts an update that changed the length of a row's image. */
extern void zcount_resize(ZCounters *counters, Size old_len, Size new_len);

extern void zcount_column_move(ZCounters *counters, ZColumnMoves moves);

/* This backend's shard. It stays valid while the table is locked. */
extern ZCounters *zcounters_for(Oid relid, bool *created);

/* The same for the table's tuning, which all shards share. */
extern ZTuning *zcounters_tuning(Oid relid);

extern ZEvidence zcounters_evidence(Oid relid);

/* Revises the tuning from the counts so far. */
extern void zcounters_tune(Oid relid, double known_rows);

/* These need no lock on the table. */
extern ZPageNeeds zcounters_needs(Oid relid);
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
