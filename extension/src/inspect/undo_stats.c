/*
 * The SQL functions behind the views of a database's undo, and zheap.discard_undo(). Undo is
 * counted in whole pages, for logged and unlogged tables together.
 */
#include "discard/cap.h"
#include "discard/progress.h"
#include "discard/replication.h"
#include "inspect/access.h"
#include "inspect/undo_state.h"
#include "shared/dbstats.h"
#include "shared/settings.h"
#include "undo/meta.h"

#include "access/xlog.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

/* Undo that takes longer than this to fill is not growing in earnest. */
#define FAR_FUTURE_SECONDS (365.0 * SECS_PER_DAY)

typedef struct UndoTotals {
    int64 blocks[ZSTATE_FREE];
    int64 retained;
    int64 allocated;
    int64 quarantined;
    ZXid mark;
} UndoTotals;

static void add_store(ZUndo *undo, UndoTotals *totals)
{
    const ZUndoMeta *meta = undo->space ? zmeta_lists(undo) : zmeta_read(undo);
    ZXid mark = zundo_mark(undo);

    for (int i = 0; i < meta->nranges; i++)
        totals->quarantined += meta->ranges[i].count;
    totals->allocated += zundo_length(undo);
    /* The mark of a store that holds nothing moves only with VACUUM, and holds nothing back. */
    if (totals->mark == 0 || (undo->space->nused > 0 && mark < totals->mark))
        totals->mark =
            undo->space && undo->space->nblocks == 0 ? zxid_widen(undo->frozen_xid) : mark;
    if (undo->space == NULL)
        return;

    ZSpaceScan scan = {.space = undo->space};
    ZStateJudge judge = zstate_judge(undo);

    for (; zspace_next(&scan); totals->retained++)
        totals->blocks[zstate_of(&judge, &scan.entry)]++;
}

static void add_bytes(ZResult *result, bool known, uint64 blocks)
{
    zresult_add_if(result, known, UInt64GetDatum(blocks * BLCKSZ));
}

static void add_time(ZResult *result, TimestampTz time)
{
    zresult_add_if(result, time != 0, TimestampTzGetDatum(time));
}

static void add_rates(ZResult *result, bool known, int64 retained, BlockNumber cap)
{
    double written;
    double discarded;

    known = zdbstats_rates(&written, &discarded) && known;
    zresult_add_if(result, known, Float8GetDatum(written * BLCKSZ));
    zresult_add_if(result, known, Float8GetDatum(discarded * BLCKSZ));

    bool grows = known && written > discarded && cap != InvalidBlockNumber;
    /* A pause of one round is no stall. */
    double stalled = zdbstats_stalled_growth((int64)zheap_worker_naptime * 2000);
    double growth = Max(written - discarded, stalled);
    double seconds = grows ? (double)Max(cap - retained, 0) / growth : 0;
    Interval *left = palloc0(sizeof(Interval));

    left->time = (int64)Min(seconds, FAR_FUTURE_SECONDS) * USECS_PER_SEC;
    zresult_add_if(result, grows && seconds < FAR_FUTURE_SECONDS, IntervalPGetDatum(left));
}

/* What it takes to weigh all caps against the disk, which a client cannot see. */
static void add_disk(ZResult *result, bool known, ZUndo *undo)
{
    List *databases = NIL;
    ListCell *cell;

    zresult_add(result, UInt64GetDatum(zundo_free_bytes(undo)));
    foreach (cell, zspace_list())
        databases =
            list_append_unique_oid(databases, ((ZSpaceSummary *)lfirst(cell))->key.database);
    zresult_add_if(result, known, Int32GetDatum(list_length(databases)));
}

PG_FUNCTION_INFO_V1(zheap_stat_get_undo);
Datum zheap_stat_get_undo(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ZUndo *logged = zundo_open_locked(ZUNDO_LOGGED);
    int pid = zshmem_pid(ZSEAT_WORKER, MyDatabaseId);
    UndoTotals totals = {0};

    /* A standby replays undo without keeping track of its use. */
    bool known = logged->space != NULL;

    add_store(logged, &totals);
    if (known)
        add_store(zundo_open_locked(ZUNDO_UNLOGGED), &totals);
    zdbstats_tick(totals.retained, NULL);
    ZDbTotals counted = zdbstats_totals(MyDatabaseId);
    BlockNumber cap = zcap_blocks();

    add_bytes(&result, known, totals.retained);
    for (ZBlockState state = 0; state < ZSTATE_FREE; state++)
        add_bytes(&result, known, totals.blocks[state]);
    add_bytes(&result, true, totals.allocated);
    add_bytes(&result, cap != InvalidBlockNumber, cap);
    add_bytes(&result, known, counted.values[ZDB_WRITTEN_BLOCKS]);
    add_bytes(&result, known, counted.values[ZDB_DISCARDED_BLOCKS]);
    add_rates(&result, known, totals.retained, cap);
    zresult_add_if(&result, known, UInt64GetDatum(counted.values[ZDB_FORCED_DISCARDS]));
    zresult_add(&result, UInt64GetDatum(counted.values[ZDB_SNAPSHOT_ERRORS]));
    zresult_add_if(&result, known, UInt64GetDatum(counted.values[ZDB_LIMIT_ERRORS]));
    zresult_add(&result, UInt64GetDatum(counted.values[ZDB_CORRUPTION_ERRORS]));
    zresult_add(&result, Int64GetDatum(totals.quarantined));
    zresult_add(&result, UInt64GetDatum(zxid_next() - totals.mark));
    zresult_add_if(&result, pid != 0, Int32GetDatum(pid));
    add_time(&result, counted.last_discard_time);
    add_disk(&result, known, logged);
    add_time(&result, counted.reset_time);
    zresult_emit(&result);
    return (Datum)0;
}

/* For those who plan a large change, and may not read the views. */
PG_FUNCTION_INFO_V1(zheap_stat_get_undo_cap);
Datum zheap_stat_get_undo_cap(PG_FUNCTION_ARGS)
{
    BlockNumber cap = zcap_for(ZUNDO_LOGGED).blocks;

    if (cap == InvalidBlockNumber)
        PG_RETURN_NULL();
    PG_RETURN_UINT64((uint64)cap * BLCKSZ);
}

/* A row for each run of blocks that wait for one transaction's rollback. The view sums them. */
PG_FUNCTION_INFO_V1(zheap_stat_get_rollbacks);
Datum zheap_stat_get_rollbacks(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);

    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED && !RecoveryInProgress(); kind++) {
        ZUndo *undo = zundo_open(kind, false);
        ZSpaceScan scan = {.space = undo->space, .without = ZBLOCK_CLEAN};
        ZStateJudge judge = zstate_judge(undo);
        ZXid xid = 0;
        BlockNumber waiting = 0;

        for (bool more = true; more;) {
            more = zspace_next(&scan);
            if (more && zstate_of(&judge, &scan.entry) != ZSTATE_ROLLBACK)
                continue;
            if (waiting > 0 && (!more || scan.entry.blocker != xid)) {
                ZRollbackProgress progress = zprogress_of(undo->space, xid);

                zresult_add(&result, BoolGetDatum(kind == ZUNDO_UNLOGGED));
                zresult_add(&result, UInt64GetDatum(xid));
                add_time(&result, progress.start_time);
                add_bytes(&result, true, waiting);
                add_bytes(&result, true, progress.done_blocks);
                zresult_emit(&result);
                waiting = 0;
            }
            xid = scan.entry.blocker;
            waiting++;
        }
    }
    return (Datum)0;
}

/* The newest xid of every block in use, in order. */
typedef struct BlockAges {
    Size count;
    ZXid newest[FLEXIBLE_ARRAY_MEMBER];
} BlockAges;

#define ST_SORT sort_xids
#define ST_ELEMENT_TYPE ZXid
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static BlockAges *list_ages(MemoryContext memory)
{
    Size room = (Size)zcap_used_blocks() + MaxBackends;
    BlockAges *ages = MemoryContextAllocHuge(memory, sizeof(BlockAges) + room * sizeof(ZXid));

    ages->count = 0;
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        ZSpaceScan scan = {.space = zundo_open(kind, false)->space};

        while (ages->count < room && zspace_next(&scan))
            ages->newest[ages->count++] = scan.entry.newest;
    }
    sort_xids(ages->newest, ages->count);
    return ages;
}

/* The bytes that cannot be discarded while the horizon stays at an xid. */
PG_FUNCTION_INFO_V1(zheap_stat_get_undo_since);
Datum zheap_stat_get_undo_since(PG_FUNCTION_ARGS)
{
    ZXid horizon = zxid_widen(PG_GETARG_TRANSACTIONID(0));

    if (RecoveryInProgress())
        PG_RETURN_NULL();
    /* One look at the blocks serves all of a query's holders. */
    if (fcinfo->flinfo->fn_extra == NULL)
        fcinfo->flinfo->fn_extra = list_ages(fcinfo->flinfo->fn_mcxt);

    const BlockAges *ages = fcinfo->flinfo->fn_extra;
    Size low = 0;

    for (Size high = ages->count; low < high;) {
        Size middle = low + (high - low) / 2;

        if (ages->newest[middle] < horizon)
            low = middle + 1;
        else
            high = middle;
    }
    PG_RETURN_UINT64((uint64)(ages->count - low) * BLCKSZ);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_slot_xmin_since);
Datum zheap_stat_get_slot_xmin_since(PG_FUNCTION_ARGS)
{
    TimestampTz since = zreplication_xmin_since(NameStr(*PG_GETARG_NAME(0)));

    if (since == 0)
        PG_RETURN_NULL();
    PG_RETURN_TIMESTAMPTZ(since);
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
    PG_RETURN_INT64((int64)zcap_discard(force, Min(keep_bytes / BLCKSZ, MaxBlockNumber)) * BLCKSZ);
}
