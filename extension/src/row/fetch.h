/*
 * Reading one row by its TID, into a tuple slot. No TID here has a tag.
 */
#ifndef ZHEAP_ROW_FETCH_H
#define ZHEAP_ROW_FETCH_H

#include "mvcc/read.h"
#include "mvcc/versions.h"
#include "page/trailer.h"
#include "row/tuple.h"

/* Locks the row's page in share mode. `hint` is for zbuffer_reread. */
extern void zfetch_open(ZView *view, Relation rel, ItemPointerData tid, Buffer hint);

/* Reads from a locked page. Returns false if the snapshot sees no such row. */
extern bool zfetch_from(ZView *view, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot);

/* Both at once. SnapshotAny means the row as the page has it. */
extern bool zfetch_row(Relation rel, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot,
                       Buffer hint);

/* Stores a version that was found in another way. Its page must still be locked. */
extern void zfetch_store(Relation rel, ItemPointerData tid, ZVersion version, TupleTableSlot *slot);

/* The same for a row that a scan gives, which no trigger will get. */
extern void zfetch_store_scanned(Relation rel, ItemPointerData tid, ZVersion version,
                                 TupleTableSlot *slot);

/*
 * Returns false if the version has ended, and an out-of-line value of it is gone. Every snapshot
 * then sees its end, though our horizon does not show that. Only `columns` count, unless it is
 * NULL.
 */
extern bool zfetch_store_version(const ZVersionWalk *walk, const ZColumnSet *columns,
                                 TupleTableSlot *slot);

#endif
