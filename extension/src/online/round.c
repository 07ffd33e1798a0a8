/*
 * Comparing two versions of a block, row by row.
 */
#include "online/round.h"

#include "online/source.h"

#include "access/heaptoast.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include <math.h>

typedef struct Pass {
    ZJob *job;
    Snapshot snapshot;
    bool applies;
    double max_work;
    double max_seconds;

    ZSource *before;
    ZSource *after;
    MemoryContext row_memory;
    double work;
} Pass;

/* The snapshot comes first, so that all commits that it sees are in the WAL that is read. */
ZRound zround_begin(ZJob *job)
{
    CommandCounterIncrement();
    ZRound round = {RegisterSnapshotOnOwner(GetLatestSnapshot(), TopTransactionResourceOwner)};

    zcapture_read(&job->capture);
    return round;
}

static double work_of(const TupleTableSlot *row)
{
    TupleDesc desc = row->tts_tupleDescriptor;
    double work = 1;

    for (int i = 0; i < desc->natts; i++) {
        const CompactAttribute *column = TupleDescCompactAttr(desc, i);

        if (column->attlen == -1 && !column->attisdropped && !row->tts_isnull[i] &&
            VARATT_IS_EXTERNAL(DatumGetPointer(row->tts_values[i])))
            work += (double)toast_datum_size(row->tts_values[i]) / (int)TOAST_MAX_CHUNK_SIZE;
    }
    return work;
}

static void change_row(Pass *pass, OffsetNumber offset, bool was_there, bool is_there)
{
    ZJob *job = pass->job;
    BlockNumber block = pass->after->block;
    TupleTableSlot *old = was_there ? zsource_row(pass->before, offset) : NULL;
    TupleTableSlot *row = is_there ? zsource_row(pass->after, offset) : NULL;

    pass->work += Max(old ? work_of(old) : 0, row ? work_of(row) : 0);
    if (!pass->applies)
        return;
    ItemPointerData tid = was_there ? zmap_take(job->map, block, offset) : (ItemPointerData){0};
    MemoryContext caller = MemoryContextSwitchTo(pass->row_memory);

    CHECK_FOR_INTERRUPTS();
    if (!is_there)
        zshadow_delete(job->shadow, tid);
    else if (was_there)
        tid = zshadow_update(job->shadow, tid, row);
    else
        tid = zshadow_insert(job->shadow, row);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(pass->row_memory);
    if (is_there)
        zmap_put(job->map, block, offset, tid);
}

static OffsetNumber offset_at(const ZSource *source, int index)
{
    return index < source->page.count ? source->page.visible[index] : PG_UINT16_MAX;
}

static void compare_block(Pass *pass, BlockNumber block)
{
    zsource_load(pass->before, block, pass->job->copied, NULL);
    zsource_load(pass->after, block, pass->snapshot, NULL);
    for (int i = 0, j = 0; i < pass->before->page.count || j < pass->after->page.count;) {
        OffsetNumber offset = Min(offset_at(pass->before, i), offset_at(pass->after, j));
        bool was_there = offset_at(pass->before, i) == offset;
        bool is_there = offset_at(pass->after, j) == offset;

        if (!was_there || !is_there || !zsource_same_row(pass->before, pass->after, offset))
            change_row(pass, offset, was_there, is_there);
        i += was_there;
        j += is_there;
    }
}

static void show_progress(ZJob *job, double done, double total, double seconds)
{
    job->progress.blocks_behind = (int64)(total - done);
    job->progress.seconds_left = seconds / done * (total - done);
    zprogress_show(&job->progress);
}

/* Returns false if it has stopped at a limit. */
static bool compare_blocks(Pass *pass)
{
    ZBlockSet *changed = &pass->job->capture.changed;
    BlockNumber nblocks = RelationGetNumberOfBlocks(pass->job->table);
    TimestampTz start = GetCurrentTimestamp();
    double total = (double)changed->count;
    double done = 0;

    for (uint64 bit = 0; (bit = zblocks_next(changed, bit)) < changed->size; bit++) {
        bool is_settled = true;

        for (uint64 block = bit; block < nblocks; block += changed->size) {
            compare_block(pass, (BlockNumber)block);
            is_settled &= !pass->after->is_unsettled;
        }
        if (pass->applies && is_settled)
            zblocks_clear(changed, bit);
        double seconds = zseconds_since(start);

        if (pass->work > pass->max_work || seconds > pass->max_seconds)
            return false;
        show_progress(pass->job, ++done, total, seconds);
    }
    return true;
}

static bool run_pass(Pass *pass)
{
    pass->before = zsource_create(pass->job->table);
    pass->after = zsource_create(pass->job->table);
    pass->row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap round", ALLOCSET_DEFAULT_SIZES);
    PushActiveSnapshot(pass->snapshot);
    bool is_whole = compare_blocks(pass);

    PopActiveSnapshot();
    MemoryContextDelete(pass->row_memory);
    zsource_free(pass->before);
    zsource_free(pass->after);
    return is_whole;
}

bool zround_is_small(ZJob *job, const ZRound *round, double max_work, double max_seconds)
{
    return run_pass(&(Pass){job, round->snapshot, false, max_work, max_seconds});
}

void zround_apply(ZJob *job, ZRound *round)
{
    TimestampTz start = GetCurrentTimestamp();
    Pass pass = {job, round->snapshot, true, INFINITY, INFINITY};

    (void)run_pass(&pass);
    UnregisterSnapshotFromOwner(job->copied, TopTransactionResourceOwner);
    job->copied = round->snapshot;
    job->progress.rounds++;
    round->work = pass.work;
    round->seconds = zseconds_since(start);
}

void zround_abandon(ZRound *round)
{
    UnregisterSnapshotFromOwner(round->snapshot, TopTransactionResourceOwner);
}
