/*
 * Reading a table page by page. A scan copies each page as its snapshot sees it, and then gives
 * rows from the copy with no lock held.
 */
#ifndef ZHEAP_ROW_SCAN_H
#define ZHEAP_ROW_SCAN_H

#include "mvcc/read_page.h"
#include "row/tuple.h"

#include "access/relscan.h"

typedef struct ZScan {
    TableScanDescData base;
    ZUndo *undo;
    BufferAccessStrategy strategy;
    ParallelBlockTableScanWorkerData parallel;

    /* The scan covers `length` blocks from `start`, wrapping around at `nblocks`. */
    BlockNumber nblocks;
    BlockNumber start;
    BlockNumber length;
    ItemPointerData min_tid; /* of a TID range scan */
    ItemPointerData max_tid;

    BlockNumber block; /* InvalidBlockNumber before the first and after the last */
    int index;         /* into copy->visible */
    ZPageCopy *copy;
    bool is_plain;  /* the copy lists just the rows to return */
    bool has_stale; /* an index may have listed one of them for another of its versions */

    ReadStream *stream; /* reads ahead of a long forward scan, or a bitmap scan */
    BlockNumber ahead;  /* the last block that it was given */
} ZScan;

/* Sets the scan to its beginning. With `keep_start`, that is the block where it began last time. */
extern void zscan_restart(ZScan *scan, ScanKey keys, bool keep_start);

/* Releases the pages that were read ahead. */
extern void zscan_end_stream(ZScan *scan);

/* Moves on to the next block, and loads it. Returns false at the end. */
extern bool zscan_load_next(ZScan *scan, ScanDirection direction);

/* Keeps an unsynchronized scan to `length` blocks from `start`. */
extern void zscan_limit(ZScan *scan, BlockNumber start, BlockNumber length);

/* Moves `scan->block` on. Returns false at the end. */
extern bool zscan_advance(ZScan *scan, ScanDirection direction);

/* Reads `scan->block` under the scan's snapshot. */
extern void zscan_load(ZScan *scan);

/* The same for a pinned block, which it releases. A negative `noffsets` means all rows. */
extern void zscan_load_buffer(ZScan *scan, Buffer buffer, const OffsetNumber *offsets,
                              int noffsets);

/* Pins the next block of the scan's stream, which the first call begins. */
extern Buffer zscan_next_buffer(ZScan *scan, ReadStreamBlockNumberCB ahead, Size data_size,
                                void **data);

/* Stores a row of the loaded page. */
static pg_attribute_always_inline void zscan_store(ZScan *scan, OffsetNumber offset,
                                                   TupleTableSlot *slot)
{
    ZAssert(zpage_has_row(scan->copy->old.page.data, offset));
    ZOldPage *old = &scan->copy->old;

    ztuple_store_scanned(slot, scan->base.rs_rd, zrow_image(zpage_row(old->page.data, offset)),
                         scan->block, offset, old->as_of[offset]);
}

#endif
