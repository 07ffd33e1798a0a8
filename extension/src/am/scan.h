/*
 * Scans that read a table page by page.
 */
#ifndef ZHEAP_SCAN_H
#define ZHEAP_SCAN_H

#include "am/slot.h"
#include "mvcc/read.h"

#include "access/relscan.h"

/* Follows a forward sequential scan from page to page. */
typedef struct ZScanObserver {
    void (*page_read)(struct ZScanObserver *observer, ZView *view);

    /* It may set `index` back, to have rows given again. */
    void (*page_done)(struct ZScanObserver *observer);
} ZScanObserver;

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
    bool is_plain; /* the copy lists just the rows to return */
    ZScanObserver *observer;

    ReadStream *stream; /* reads ahead of a long forward scan, or a bitmap scan */
    BlockNumber ahead;  /* the last block that it was given */
} ZScan;

/* Whether the statement with this snapshot has a TID scan of the table. */
extern bool zscan_finds_by_tid(Relation rel, Snapshot snapshot);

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
extern void zscan_store(ZScan *scan, OffsetNumber offset, TupleTableSlot *slot);

#endif
