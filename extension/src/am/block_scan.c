/*
 * Scans whose blocks someone else picks: bitmap scans, TABLESAMPLE and ANALYZE.
 */
#include "am/callbacks.h"
#include "exec/statement.h"
#include "index/dense.h"
#include "row/scan.h"

#include "access/tsmapi.h"
#include "access/xact.h"
#include "nodes/execnodes.h"

static bool store_next(ZScan *scan, TupleTableSlot *slot)
{
    if (scan->index >= scan->copy->count)
        return false;
    zscan_store(scan, scan->copy->visible[scan->index++], slot);
    return true;
}

/* Later blocks hold nothing visible, but SERIALIZABLE must hear of what an index points to. */
static BlockNumber bitmap_block(TableScanDesc base, BlockNumber entry)
{
    BlockNumber nblocks = ((ZScan *)base)->nblocks;
    BlockNumber block = zdense_block_of(entry, nblocks);

    return block < nblocks ||
                   (IsolationIsSerializable() && block < RelationGetNumberOfBlocks(base->rs_rd))
               ? block
               : InvalidBlockNumber;
}

static bool bitmap_load(TableScanDesc base, BlockNumber entry, Buffer buffer,
                        const OffsetNumber *offsets, int noffsets, bool *recheck)
{
    ZAssert(noffsets <= (int)ZPAGE_PLAIN_ROWS);
    ZScan *scan = (ZScan *)base;
    OffsetNumber of_part[ZPAGE_PLAIN_ROWS];

    CHECK_FOR_INTERRUPTS();
    zstatement_before_page(zstatement_current(), base->rs_rd, BufferGetBlockNumber(buffer));
    if (entry != BufferGetBlockNumber(buffer)) {
        noffsets = zdense_part_offsets(entry, offsets, noffsets, of_part);
        offsets = of_part;
    }
    scan->index = scan->copy->count = 0;
    zscan_load_buffer(scan, buffer, offsets, noffsets);
    *recheck |= scan->has_stale;
    return scan->copy->count > 0;
}

static bool bitmap_next(TableScanDesc base, TupleTableSlot *slot)
{
    if (!store_next((ZScan *)base, slot))
        return false;
    pgstat_count_heap_fetch(base->rs_rd);
    return true;
}

COMPAT_DEFINE_BITMAP_SCAN(bitmap_block, bitmap_load, bitmap_next)

static bool sample_next_block(TableScanDesc base, SampleScanState *state)
{
    ZScan *scan = (ZScan *)base;
    TsmRoutine *method = state->tsmroutine;

    if (scan->nblocks == 0)
        return false;
    if (method->NextSampleBlock)
        scan->block = method->NextSampleBlock(state, scan->nblocks);
    else
        zscan_advance(scan, ForwardScanDirection);
    if (scan->block == InvalidBlockNumber)
        return false;
    CHECK_FOR_INTERRUPTS();
    zscan_load(scan);
    return true;
}

static bool sample_next_tuple(TableScanDesc base, SampleScanState *state, TupleTableSlot *slot)
{
    ZScan *scan = (ZScan *)base;
    Page page = scan->copy->old.page.data;

    for (;;) {
        OffsetNumber offset =
            state->tsmroutine->NextSampleTuple(state, scan->block, PageGetMaxOffsetNumber(page));

        if (!OffsetNumberIsValid(offset)) {
            ExecClearTuple(slot);
            return false;
        }
        if (zpage_has_row(page, offset) && !zrow_is_deleted(zpage_row(page, offset))) {
            zscan_store(scan, offset, slot);
            pgstat_count_heap_getnext(base->rs_rd);
            return true;
        }
    }
}

static bool analyze_next_block(TableScanDesc base, COMPAT_ANALYZE_PARAMS)
{
    ZScan *scan = (ZScan *)base;
    Buffer buffer = compat_analyze_buffer(base->rs_rd);
    ZView view;

    if (!BufferIsValid(buffer))
        return false;
    zview_lock(&view, base->rs_rd, scan->undo, buffer, BUFFER_LOCK_SHARE);
    zread_page(&view, NULL, NULL, -1, scan->copy);
    zview_close(&view);
    scan->block = view.block;
    scan->index = 0;
    return true;
}

static bool analyze_next_tuple(TableScanDesc base, TransactionId oldest_xmin, double *live,
                               double *dead, TupleTableSlot *slot)
{
    ZScan *scan = (ZScan *)base;

    if (store_next(scan, slot)) {
        *live += 1;
        return true;
    }
    *dead += scan->copy->dead;
    ExecClearTuple(slot);
    return false;
}

void zblock_scan_callbacks(TableAmRoutine *routine)
{
    COMPAT_SET_BITMAP_CALLBACKS(routine);
    routine->scan_sample_next_block = sample_next_block;
    routine->scan_sample_next_tuple = sample_next_tuple;
    routine->scan_analyze_next_block = analyze_next_block;
    routine->scan_analyze_next_tuple = analyze_next_tuple;
}
