/*
 * Reading one row by its TID.
 */
#ifndef ZHEAP_FETCH_H
#define ZHEAP_FETCH_H

#include "am/slot.h"
#include "mvcc/read.h"

/* The TID has no tag, and SnapshotAny means the row as the page has it. */
extern bool zfetch_row(Relation rel, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot);

extern void zfetch_store(Relation rel, ItemPointerData tid, ZVersion version, TupleTableSlot *slot);

/* Whether the last thing that this command looked up was this row, with a dirty snapshot. Forgets
 * it. */
extern bool zfetch_take_dirty_hit(Relation rel, ItemPointerData tid);

#endif
