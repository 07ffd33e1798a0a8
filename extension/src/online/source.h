/*
 * Reading one block of the table that is being rewritten, as a snapshot sees it.
 */
#ifndef ZHEAP_ONLINE_SOURCE_H
#define ZHEAP_ONLINE_SOURCE_H

#include "mvcc/read_page.h"

typedef struct ZSource {
    Relation rel;
    ZUndo *undo; /* NULL for a heap table */
    TupleTableSlot *slot;
    HeapTupleData tuple;

    BlockNumber block;
    ZPageCopy page; /* also of a heap page, though only its bytes and visible rows are set */

    /*
     * The snapshot misses a writer of the block. That may yet commit, and will not name the block
     * in WAL again.
     */
    bool is_unsettled;
} ZSource;

extern ZSource *zsource_create(Relation rel);
extern void zsource_free(ZSource *source);

extern void zsource_load(ZSource *source, BlockNumber block, Snapshot snapshot,
                         BufferAccessStrategy strategy);

/* A visible row, with all its values. They last until the next call. */
extern TupleTableSlot *zsource_row(ZSource *source, OffsetNumber offset);

/* For an offset that is visible in both: whether the two snapshots see the same there. */
extern bool zsource_same_row(ZSource *one, ZSource *other, OffsetNumber offset);

#endif
