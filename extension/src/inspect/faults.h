/*
 * Finding the rows of a damaged table that can still be read, and listing what cannot.
 */
#ifndef ZHEAP_INSPECT_FAULTS_H
#define ZHEAP_INSPECT_FAULTS_H

#include "inspect/access.h"
#include "undo/store.h"

#include "executor/tuptable.h"

/* Rows of [relid,] blkno, offnum and msg. */
typedef struct ZFaults {
    ZResult result;
    bool names_relation;
} ZFaults;

/* An invalid block or offset gives NULL. `faults` may be NULL. */
extern void zfault(ZFaults *faults, Relation rel, BlockNumber block, OffsetNumber offset,
                   const char *format, ...) pg_attribute_printf(5, 6);

/* The same for an error. Its text is left out unless it is of a kind that quotes no values. */
extern void zfault_of(ZFaults *faults, Relation rel, BlockNumber block, OffsetNumber offset,
                      const ErrorData *error);

typedef struct ZRowWalk ZRowWalk;

struct ZRowWalk {
    Relation rel;
    Snapshot snapshot;
    ZFaults *faults;
    bool deep; /* also read and check every value */

    /* Called with each sound row in `slot`. An error that it raises is a fault of that row. */
    void (*visit)(ZRowWalk *walk);
    void *state;

    TupleTableSlot *slot;
    BufferAccessStrategy strategy;
    MemoryContext row_memory;
    BlockNumber block;
    OffsetNumber offset;
    OffsetNumber last;
};

/* Fill in the fields above `slot` first. */
extern void zwalk_begin(ZRowWalk *walk);

/* Visits the rows that the snapshot sees. Returns whether the page had no fault. */
extern bool zwalk_page(ZRowWalk *walk, BlockNumber block);

extern void zwalk_end(ZRowWalk *walk);

#endif
