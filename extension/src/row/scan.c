/*
 * The order in which a scan takes its blocks, and loading each.
 */
#include "row/scan.h"

#include "shared/settling.h"

#include "access/syncscan.h"
#include "utils/memutils.h"

/* A shorter scan does not repay the setting up of a stream. */
#define STREAMED_BLOCKS 32

void zscan_end_stream(ZScan *scan)
{
    if (scan->stream != NULL)
        read_stream_end(scan->stream);
    scan->stream = NULL;
}

void zscan_restart(ZScan *scan, ScanKey keys, bool keep_start)
{
    Relation rel = scan->base.rs_rd;
    ParallelBlockTableScanDesc shared = (ParallelBlockTableScanDesc)scan->base.rs_parallel;
    uint32 *flags = &scan->base.rs_flags;

    zscan_end_stream(scan);
    scan->nblocks = shared ? shared->phs_nblocks : RelationGetNumberOfBlocks(rel);
    bool large = !RelationUsesLocalBuffers(rel) && scan->nblocks > (BlockNumber)NBuffers / 4;
    bool synchronized = shared ? shared->base.phs_syncscan
                               : large && (*flags & SO_ALLOW_SYNC) && synchronize_seqscans;

    if (large && (*flags & SO_ALLOW_STRAT) && scan->strategy == NULL)
        scan->strategy = GetAccessStrategy(BAS_BULKREAD);
    *flags = synchronized ? *flags | SO_ALLOW_SYNC : *flags & ~SO_ALLOW_SYNC;
    /* A rewound cursor must give its rows in the same order again. */
    if (!keep_start || scan->start >= scan->nblocks)
        scan->start = synchronized && !shared ? ss_get_location(rel, scan->nblocks) : 0;
    scan->length = scan->nblocks;
    scan->block = InvalidBlockNumber;
    if (scan->copy)
        scan->copy->count = 0;

    if (keys && scan->base.rs_nkeys > 0)
        memcpy(scan->base.rs_key, keys, scan->base.rs_nkeys * sizeof(ScanKeyData));
    if (*flags & SO_TYPE_SEQSCAN)
        pgstat_count_heap_scan(rel);
}

void zscan_limit(ZScan *scan, BlockNumber start, BlockNumber length)
{
    ZAssert(!(scan->base.rs_flags & SO_ALLOW_SYNC));
    scan->start = start < scan->nblocks ? start : 0;
    scan->length = start < scan->nblocks ? Min(length, scan->nblocks - start) : 0;
}

static BlockNumber next_own_block(ZScan *scan, BlockNumber block, ScanDirection direction)
{
    uint64 nblocks = scan->nblocks;
    int64 position;

    if (scan->length == 0)
        return InvalidBlockNumber;
    if (block == InvalidBlockNumber)
        position = ScanDirectionIsBackward(direction) ? scan->length - 1 : 0;
    else
        position = (int64)((block + nblocks - scan->start) % nblocks) +
                   (ScanDirectionIsBackward(direction) ? -1 : 1);

    if (ScanDirectionIsBackward(direction))
        scan->base.rs_flags &= ~SO_ALLOW_SYNC;
    /* At the end this reports the start, so that the next scan gives the same order. */
    if (scan->base.rs_flags & SO_ALLOW_SYNC)
        ss_report_location(scan->base.rs_rd, (scan->start + position) % nblocks);
    if (position < 0 || position >= scan->length)
        return InvalidBlockNumber;
    return (scan->start + position) % nblocks;
}

static BlockNumber block_after(ZScan *scan, BlockNumber block, ScanDirection direction)
{
    Relation rel = scan->base.rs_rd;
    ParallelBlockTableScanDesc shared = (ParallelBlockTableScanDesc)scan->base.rs_parallel;

    if (shared && block == InvalidBlockNumber)
        table_block_parallelscan_startblock_init(rel, &scan->parallel, shared);
    return shared ? table_block_parallelscan_nextpage(rel, &scan->parallel, shared)
                  : next_own_block(scan, block, direction);
}

bool zscan_advance(ZScan *scan, ScanDirection direction)
{
    CHECK_FOR_INTERRUPTS();
    scan->block = block_after(scan, scan->block, direction);
    return scan->block != InvalidBlockNumber;
}

/* By the page as it is now: the entry may be that of a version which the snapshot misses. */
static bool has_stale(ZView *view, const ZPageCopy *copy)
{
    for (int i = 0; i < copy->count; i++)
        if (!zpage_has_row(view->page, copy->visible[i]) ||
            zrow_is_stale(zview_row(view, copy->visible[i])))
            return true;
    return zsettling_has_happened(view->rel->rd_locator.relNumber);
}

void zscan_load_buffer(ZScan *scan, Buffer buffer, const OffsetNumber *offsets, int noffsets)
{
    ZAssert(scan->copy != NULL);
    Snapshot snapshot = scan->base.rs_snapshot;
    ZPageCopy *copy = scan->copy;
    ZView view;

    scan->block = BufferGetBlockNumber(buffer);
    scan->is_plain = snapshot->snapshot_type == SNAPSHOT_MVCC && scan->base.rs_nkeys == 0;
    zview_lock(&view, scan->base.rs_rd, scan->undo, buffer, BUFFER_LOCK_SHARE);
    if (snapshot->snapshot_type == SNAPSHOT_MVCC) {
        zread_page(&view, snapshot, offsets, noffsets, copy);
    } else {
        /* Other snapshots see changes as they happen, so each row is judged when it is reached. */
        copy->count = PageGetMaxOffsetNumber(view.page);
        for (int i = 0; i < copy->count; i++)
            copy->visible[i] = i + 1;
    }
    scan->has_stale = noffsets >= 0 && has_stale(&view, copy);
    zview_close(&view);
}

void zscan_load(ZScan *scan)
{
    zscan_load_buffer(scan, zbuffer_read(scan->base.rs_rd, scan->block, scan->strategy), NULL, -1);
}

Buffer zscan_next_buffer(ZScan *scan, ReadStreamBlockNumberCB ahead, Size data_size, void **data)
{
    if (scan->stream == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(scan));

        scan->ahead = InvalidBlockNumber;
        scan->stream = read_stream_begin_relation(
            (scan->base.rs_flags & SO_TYPE_BITMAPSCAN) ? READ_STREAM_DEFAULT
                                                       : READ_STREAM_SEQUENTIAL,
            scan->strategy, scan->base.rs_rd, MAIN_FORKNUM, ahead, scan, data_size);
        MemoryContextSwitchTo(caller);
    }
    return zbuffer_next(scan->base.rs_rd, scan->stream, data);
}

static BlockNumber block_ahead(ReadStream *stream, void *state, void *unused)
{
    ZScan *scan = state;

    return scan->ahead = block_after(scan, scan->ahead, ForwardScanDirection);
}

bool zscan_load_next(ZScan *scan, ScanDirection direction)
{
    bool starts_stream =
        COMPAT_HAS_STREAMS && scan->block == InvalidBlockNumber && scan->length >= STREAMED_BLOCKS;

    if (ScanDirectionIsBackward(direction) || (scan->stream == NULL && !starts_stream)) {
        zscan_end_stream(scan);
        if (zscan_advance(scan, direction))
            zscan_load(scan);
        return scan->block != InvalidBlockNumber;
    }

    CHECK_FOR_INTERRUPTS();
    Buffer buffer = zscan_next_buffer(scan, block_ahead, 0, NULL);

    if (BufferIsValid(buffer)) {
        zscan_load_buffer(scan, buffer, NULL, -1);
    } else {
        scan->block = InvalidBlockNumber;
        zscan_end_stream(scan);
    }
    return BufferIsValid(buffer);
}
