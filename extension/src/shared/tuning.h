/*
 * What a table's counters say that its new pages need: room for rows to grow in, and slots.
 */
#ifndef ZHEAP_SHARED_TUNING_H
#define ZHEAP_SHARED_TUNING_H

#include "page/page.h"

/* A new page gets at most so many slots, and a busy one may add more, up to the second number. */
#define ZTUNING_NEW_SLOTS 16
#define ZTUNING_MOST_SLOTS 32

typedef struct ZInflow {
    double rows; /* inserted */
    double bytes;
    double growth; /* by updates, less what they took away */
} ZInflow;

typedef struct ZEvidence {
    ZInflow inflow;
    double known_rows;   /* by the planner; the counters may be younger than the table */
    double growth_steps; /* updates that lengthened a row */
    double step_bytes;   /* by so much in all */
    double updates_in_place;
    uint64 claims;
    uint64 writers[ZTUNING_NEW_SLOTS]; /* the claims that made 1, 2, ... live writers */
} ZEvidence;

/* In shared memory. Writers read the first two without a lock. */
typedef struct ZTuning {
    pg_atomic_uint32 room;
    pg_atomic_uint32 slots;
    ZInflow earlier;   /* the totals before the recent inserts */
    ZInflow at_growth; /* and when rows were last seen to have grown */
} ZTuning;

typedef struct ZPageNeeds {
    int room;
    int slots;
} ZPageNeeds;

static inline ZPageNeeds ztuning_needs(ZTuning *tuning)
{
    return (ZPageNeeds){(int)pg_atomic_read_u32(&tuning->room),
                        (int)pg_atomic_read_u32(&tuning->slots)};
}

extern void ztuning_init(ZTuning *tuning);

/* One process at a time. The first is for when the counters start again. */
extern void ztuning_forget(ZTuning *tuning);
extern void ztuning_revise(ZTuning *tuning, const ZEvidence *evidence);

#endif
