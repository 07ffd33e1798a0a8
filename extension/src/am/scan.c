/*
 * The callbacks of sequential, parallel and TID range scans.
 */
#include "row/scan.h"
#include "am/callbacks.h"
#include "exec/statement.h"
#include "mvcc/loss.h"
#include "row/fetch.h"

#include "storage/predicate.h"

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
    if (!(flags & SO_TYPE_TIDSCAN))
        scan->copy = palloc(sizeof(ZPageCopy));
    if (flags & (SO_TYPE_SEQSCAN | SO_TYPE_SAMPLESCAN | SO_TYPE_TIDRANGESCAN))
        PredicateLockRelation(rel, snapshot);
    zscan_restart(scan, keys, false);
    return &scan->base;
}

static void scan_rescan(TableScanDesc base, ScanKey keys, bool set_params, bool allow_strat,
                        bool allow_sync, bool allow_pagemode)
{
    if (set_params) {
        base->rs_flags &= ~(SO_ALLOW_STRAT | SO_ALLOW_SYNC);
        base->rs_flags |= (allow_strat ? SO_ALLOW_STRAT : 0) | (allow_sync ? SO_ALLOW_SYNC : 0);
    }
    zscan_restart((ZScan *)base, keys, true);
}

static void scan_end(TableScanDesc base)
{
    ZScan *scan = (ZScan *)base;

    zscan_end_stream(scan);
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
        scan->index += step;
        while (unlikely((unsigned)scan->index >= (unsigned)scan->copy->count)) {
            scan->copy->count = 0;
            zstatement_before_page(zstatement_current(), base->rs_rd, InvalidBlockNumber);
            if (!zscan_load_next(scan, direction)) {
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
            bool found = zfetch_row(base->rs_rd, tid, base->rs_snapshot, slot, InvalidBuffer);

            zlookups_note(&zstatement_current()->lookups, base->rs_rd, tid, base->rs_snapshot,
                          found);
            if (!found)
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
    zscan_store(scan, scan->copy->visible[++scan->index], slot);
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
