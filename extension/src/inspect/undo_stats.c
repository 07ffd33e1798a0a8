/*
 * The SQL functions behind stat_undo and stat_undo_holders, and zheap.discard_undo().
 * Undo is counted in whole pages, for logged and unlogged tables together.
 */
#include "inspect/access.h"
#include "mvcc/xid.h"
#include "worker/cap.h"

#include "access/xlog.h"
#include "storage/procarray.h"
#include "tcop/utility.h"
#include "utils/timestamp.h"

typedef struct UndoTotals {
    int64 active;
    int64 rollback;
    int64 held;
    int64 discardable;
    int64 allocated;
    int64 written;
    int64 discarded;
    ZXid mark;
    TimestampTz last_discard_time;
    TimestampTz reset_time;
} UndoTotals;

static void add_blocks(ZUndo *undo, UndoTotals *totals)
{
    ZXid horizon = zxid_widen(GetOldestNonRemovableTransactionId(undo->file));
    ZSpaceScan scan = {.space = undo->space};
    ZXid writer = 0;
    ZXidStatus status = ZXID_FROZEN;

    while (zspace_next(&scan)) {
        if (scan.entry.blocker != writer) {
            writer = scan.entry.blocker;
            status =
                writer != 0 && writer >= zundo_mark(undo) ? zxid_status(undo, writer) : ZXID_FROZEN;
        }
        if (zxid_is_open(status))
            totals->active++;
        else if (status == ZXID_ABORTED || (scan.entry.flags & ZBLOCK_ROLLBACK))
            totals->rollback++;
        else if (scan.entry.newest >= horizon)
            totals->held++;
        else
            totals->discardable++;
    }
}

static void add_store(ZUndo *undo, UndoTotals *totals)
{
    ZUndoSpace *space = undo->space;
    ZXid mark = zundo_mark(undo);

    add_blocks(undo, totals);
    LWLockAcquire(&space->lock, LW_SHARED);
    totals->allocated += space->nblocks;
    totals->written += (int64)space->written_blocks;
    totals->discarded += (int64)space->discarded_blocks;
    totals->last_discard_time = Max(totals->last_discard_time, space->last_discard_time);
    totals->reset_time = Max(totals->reset_time, space->reset_time);
    /* The mark of a store that holds nothing moves only with VACUUM, and holds nothing back. */
    if (mark != 0 && (totals->mark == 0 || (space->nused > 0 && mark < totals->mark)))
        totals->mark = mark;
    LWLockRelease(&space->lock);
}

static void add_bytes(ZResult *result, bool known, int64 blocks)
{
    zresult_add_if(result, known, Int64GetDatum(blocks * BLCKSZ));
}

PG_FUNCTION_INFO_V1(zheap_stat_get_undo);
Datum zheap_stat_get_undo(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ZUndo *logged = zundo_open(ZUNDO_LOGGED, false);
    int pid = zshmem_worker_pid(MyDatabaseId);
    UndoTotals totals = {0};

    /* A standby replays undo without keeping track of its use. */
    bool known = logged->space != NULL;

    if (known) {
        add_store(logged, &totals);
        add_store(zundo_open(ZUNDO_UNLOGGED, false), &totals);
    } else {
        totals.allocated = smgrnblocks(RelationGetSmgr(logged->file), MAIN_FORKNUM);
        totals.mark = zundo_current_mark(logged);
    }

    add_bytes(&result, known, totals.active + totals.rollback + totals.held + totals.discardable);
    add_bytes(&result, known, totals.active);
    add_bytes(&result, known, totals.rollback);
    add_bytes(&result, known, totals.held);
    add_bytes(&result, known, totals.discardable);
    add_bytes(&result, true, totals.allocated);
    add_bytes(&result, zcap_blocks() != InvalidBlockNumber, zcap_blocks());
    add_bytes(&result, known, totals.written);
    add_bytes(&result, known, totals.discarded);
    for (ZUndoCounter counter = 0; counter < ZUNDO_COUNT_END; counter++)
        zresult_add_if(&result, known, UInt64GetDatum(known ? logged->space->events[counter] : 0));
    zresult_add_if(&result, totals.mark != 0,
                   Int64GetDatum((int64)(U64FromFullTransactionId(ReadNextFullTransactionId()) -
                                         totals.mark)));
    zresult_add_if(&result, pid != 0, Int32GetDatum(pid));
    zresult_add_if(&result, totals.last_discard_time != 0,
                   TimestampTzGetDatum(totals.last_discard_time));
    zresult_add_if(&result, totals.reset_time != 0, TimestampTzGetDatum(totals.reset_time));
    zresult_emit(&result);
    return (Datum)0;
}

/* The bytes that cannot be discarded while the horizon stays at an xid. */
PG_FUNCTION_INFO_V1(zheap_stat_get_undo_since);
Datum zheap_stat_get_undo_since(PG_FUNCTION_ARGS)
{
    ZXid horizon = zxid_widen(PG_GETARG_TRANSACTIONID(0));
    int64 blocks = 0;

    if (RecoveryInProgress())
        PG_RETURN_NULL();
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        ZSpaceScan scan = {.space = zundo_open(kind, false)->space};

        while (zspace_next(&scan))
            blocks += scan.entry.newest >= horizon;
    }
    PG_RETURN_INT64(blocks * BLCKSZ);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_xid8);
Datum zheap_stat_get_xid8(PG_FUNCTION_ARGS)
{
    PG_RETURN_UINT64(zxid_widen(PG_GETARG_TRANSACTIONID(0)));
}

/* Serves both SQL forms, which are granted apart. */
PG_FUNCTION_INFO_V1(zheap_discard_undo);
Datum zheap_discard_undo(PG_FUNCTION_ARGS)
{
    bool force = PG_NARGS() > 0 && PG_GETARG_BOOL(0);
    int64 keep_bytes = PG_NARGS() > 1 ? PG_GETARG_INT64(1) : 0;

    PreventCommandDuringRecovery("zheap.discard_undo()");
    PreventCommandIfParallelMode("zheap.discard_undo()");
    if (keep_bytes < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("keep_bytes must not be negative"));
    PG_RETURN_INT64((int64)zcap_discard(force, Min(keep_bytes / BLCKSZ, MaxBlockNumber), true) *
                    BLCKSZ);
}
