/*
 * Sequential, parallel and TID range scans. Visibility is judged once a page.
 */
#include "am/scan.h"

#include "am/callbacks.h"
#include "am/fetch.h"
#include "mvcc/loss.h"

#include "access/syncscan.h"
#include "lib/ilist.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

/* A shorter scan does not repay the setting up of a stream. */
#define STREAMED_BLOCKS 32

/* Lasts as long as the memory of the statement that has the scan, however that ends. */
typedef struct TidScanNote {
    dlist_node node;
    MemoryContextCallback forget;
    Relation rel;
    Snapshot snapshot;
} TidScanNote;

static dlist_head tid_scans = DLIST_STATIC_INIT(tid_scans);

static void forget_tid_scan(void *note)
{
    dlist_delete(&((TidScanNote *)note)->node);
}

bool zscan_finds_by_tid(Relation rel, Snapshot snapshot)
{
    dlist_iter iter;

    dlist_foreach (iter, &tid_scans) {
        const TidScanNote *note = dlist_container(TidScanNote, node, iter.cur);

        if (note->rel == rel && note->snapshot == snapshot)
            return true;
    }
    return false;
}

static void note_tid_scan(Relation rel, Snapshot snapshot)
{
    if (zscan_finds_by_tid(rel, snapshot))
        return;
    TidScanNote *note = palloc(sizeof(TidScanNote));

    *note = (TidScanNote){.forget = {forget_tid_scan, note}, .rel = rel, .snapshot = snapshot};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &note->forget);
    dlist_push_head(&tid_scans, &note->node);
}

static void end_stream(ZScan *scan)
{
    if (scan->stream != NULL)
        read_stream_end(scan->stream);
    scan->stream = NULL;
}

static void restart(ZScan *scan, ScanKey keys, bool keep_start)
{
    Relation rel = scan->base.rs_rd;
    ParallelBlockTableScanDesc shared = (ParallelBlockTableScanDesc)scan->base.rs_parallel;
    uint32 *flags = &scan->base.rs_flags;

    end_stream(scan);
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

static TableScanDesc scan_begin(Relation rel, Snapshot snapshot, int nkeys, ScanKey keys,
                                ParallelTableScanDesc shared, uint32 flags)
{
    ZScan *scan = palloc0(sizeof(ZScan));

    RelationIncrementReferenceCount(rel);
    scan->base.rs_rd = rel;
    scan->base.rs_snapshot = snapshot;
    scan->base.rs_nkeys = nkeys;
    scan->base.rs_key = nkeys > 0 ? palloc(nkeys * sizeof(ScanKeyData)) : NULL;
    scan->base.rs_flags = flags;
    scan->base.rs_parallel = shared;
    scan->undo = zundo_for(rel);
    zloss_check_table(scan->undo, rel, snapshot);
    if (flags & SO_TYPE_TIDSCAN)
        note_tid_scan(rel, snapshot);
    else
        scan->copy = palloc(sizeof(ZPageCopy));
    if (flags & (SO_TYPE_SEQSCAN | SO_TYPE_SAMPLESCAN | SO_TYPE_TIDRANGESCAN))
        PredicateLockRelation(rel, snapshot);
    restart(scan, keys, false);
    return &scan->base;
}

static void scan_rescan(TableScanDesc base, ScanKey keys, bool set_params, bool allow_strat,
                        bool allow_sync, bool allow_pagemode)
{
    if (set_params) {
        base->rs_flags &= ~(SO_ALLOW_STRAT | SO_ALLOW_SYNC);
        base->rs_flags |= (allow_strat ? SO_ALLOW_STRAT : 0) | (allow_sync ? SO_ALLOW_SYNC : 0);
    }
    restart((ZScan *)base, keys, true);
}

static void scan_end(TableScanDesc base)
{
    ZScan *scan = (ZScan *)base;

    end_stream(scan);
    RelationDecrementReferenceCount(base->rs_rd);
    if (base->rs_flags & SO_TEMP_SNAPSHOT)
        UnregisterSnapshot(base->rs_snapshot);
    if (base->rs_key)
        pfree(base->rs_key);
    if (scan->strategy)
        FreeAccessStrategy(scan->strategy);
    if (scan->copy)
        pfree(scan->copy);
    pfree(scan);
}

void zscan_limit(ZScan *scan, BlockNumber start, BlockNumber length)
{
    Assert(!(scan->base.rs_flags & SO_ALLOW_SYNC));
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

void zscan_load_buffer(ZScan *scan, Buffer buffer, const OffsetNumber *offsets, int noffsets)
{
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
    if (scan->observer)
        scan->observer->page_read(scan->observer, &view);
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

/* Returns false at the end. */
static bool load_next(ZScan *scan, ScanDirection direction)
{
    bool starts_stream =
        COMPAT_HAS_STREAMS && scan->block == InvalidBlockNumber && scan->length >= STREAMED_BLOCKS;

    if (ScanDirectionIsBackward(direction) || (scan->stream == NULL && !starts_stream)) {
        end_stream(scan);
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
        end_stream(scan);
    }
    return BufferIsValid(buffer);
}

static pg_attribute_always_inline void store_row(ZScan *scan, OffsetNumber offset,
                                                 TupleTableSlot *slot)
{
    ZOldPage *old = &scan->copy->old;

    zslot_store_scanned(slot, scan->base.rs_rd, zrow_image(zpage_row(old->page.data, offset)),
                        scan->block, offset, old->as_of[offset]);
}

void zscan_store(ZScan *scan, OffsetNumber offset, TupleTableSlot *slot)
{
    store_row(scan, offset, slot);
}

static bool passes_keys(TableScanDesc scan, TupleTableSlot *slot)
{
    for (ScanKey key = scan->rs_key; key < scan->rs_key + scan->rs_nkeys; key++) {
        bool null;
        Datum value = slot_getattr(slot, key->sk_attno, &null);

        if (null || (key->sk_flags & SK_ISNULL) ||
            !DatumGetBool(
                FunctionCall2Coll(&key->sk_func, key->sk_collation, value, key->sk_argument)))
            return false;
    }
    return true;
}

static pg_noinline bool next_row(TableScanDesc base, ScanDirection direction, TupleTableSlot *slot)
{
    ZScan *scan = (ZScan *)base;
    int step = ScanDirectionIsBackward(direction) ? -1 : 1;

    for (;;) {
        if (unlikely(scan->observer != NULL) && scan->index + 1 >= scan->copy->count)
            scan->observer->page_done(scan->observer);
        scan->index += step;
        while (unlikely((unsigned)scan->index >= (unsigned)scan->copy->count)) {
            scan->copy->count = 0;
            if (!load_next(scan, direction)) {
                ExecClearTuple(slot);
                return false;
            }
            scan->index = step > 0 ? 0 : scan->copy->count - 1;
        }

        OffsetNumber offset = scan->copy->visible[scan->index];

        if (likely(base->rs_snapshot->snapshot_type == SNAPSHOT_MVCC)) {
            zscan_store(scan, offset, slot);
        } else {
            ItemPointerData tid;

            ItemPointerSet(&tid, scan->block, offset);
            if (!zfetch_row(base->rs_rd, tid, base->rs_snapshot, slot))
                continue;
        }
        if (likely(base->rs_nkeys == 0) || passes_keys(base, slot)) {
            pgstat_count_heap_getnext(base->rs_rd);
            return true;
        }
    }
}

/* The usual case, apart, so that it saves no registers. */
static bool scan_getnextslot(TableScanDesc base, ScanDirection direction, TupleTableSlot *slot)
{
    ZScan *scan = (ZScan *)base;

    if (unlikely(!scan->is_plain || ScanDirectionIsBackward(direction) ||
                 (unsigned)(scan->index + 1) >= (unsigned)scan->copy->count))
        return next_row(base, direction, slot);
    pgstat_count_heap_getnext(base->rs_rd);
    store_row(scan, scan->copy->visible[++scan->index], slot);
    return true;
}

static void scan_set_tidrange(TableScanDesc base, ItemPointer min_tid, ItemPointer max_tid)
{
    ZScan *scan = (ZScan *)base;
    BlockNumber first = ItemPointerGetBlockNumberNoCheck(min_tid);
    BlockNumber last = Min(ItemPointerGetBlockNumberNoCheck(max_tid), MaxBlockNumber);

    scan->min_tid = *min_tid;
    scan->max_tid = *max_tid;
    zscan_limit(scan, first, last >= first ? last - first + 1 : 0);
}

static bool scan_getnextslot_tidrange(TableScanDesc base, ScanDirection direction,
                                      TupleTableSlot *slot)
{
    ZScan *scan = (ZScan *)base;

    while (scan_getnextslot(base, direction, slot))
        if (ItemPointerCompare(&slot->tts_tid, &scan->min_tid) >= 0 &&
            ItemPointerCompare(&slot->tts_tid, &scan->max_tid) <= 0)
            return true;
    return false;
}

static bool tuple_tid_valid(TableScanDesc base, ItemPointer tid)
{
    return ItemPointerIsValid(tid) && ItemPointerGetBlockNumber(tid) < ((ZScan *)base)->nblocks;
}

void zscan_callbacks(TableAmRoutine *routine)
{
    routine->scan_begin = scan_begin;
    routine->scan_end = scan_end;
    routine->scan_rescan = scan_rescan;
    routine->scan_getnextslot = scan_getnextslot;
    routine->scan_set_tidrange = scan_set_tidrange;
    routine->scan_getnextslot_tidrange = scan_getnextslot_tidrange;
    routine->tuple_tid_valid = tuple_tid_valid;
    routine->parallelscan_estimate = table_block_parallelscan_estimate;
    routine->parallelscan_initialize = table_block_parallelscan_initialize;
    routine->parallelscan_reinitialize = table_block_parallelscan_reinitialize;
}
