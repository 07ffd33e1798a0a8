/*
 * How the space of table pages is used: zheap.sample_fragmentation() and zheap.page_summary().
 */
#include "inspect/access.h"
#include "mvcc/view.h"
#include "shared/attempt.h"
#include "shared/counters.h"

#include "access/relation.h"
#include "common/pg_prng.h"
#include "utils/sampling.h"
#include "utils/timestamp.h"

#include <math.h>

#define SAMPLE_BLOCKS 1000

typedef struct PageSpace {
    double live; /* rows with their line pointers */
    double dead; /* deleted rows, slack and dead line pointers */
    double free;
    int live_rows;
    int dead_rows;
} PageSpace;

static PageSpace measure_page(ZView *view)
{
    PageSpace space = {.free = PageIsNew(view->page) ? BLCKSZ : (double)zpage_gap(view->page)};

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(view->page); offset++) {
        ItemId item = PageGetItemId(view->page, offset);
        Size bytes = sizeof(ItemIdData) + (ItemIdIsNormal(item) ? ItemIdGetLength(item) : 0);
        Size live = 0;

        if (ItemIdIsNormal(item) && !zrow_is_deleted(zview_row(view, offset)))
            live = bytes - zrow_slack(zview_row(view, offset));
        space.live += (double)live;
        space.live_rows += live > 0;
        space.dead_rows += live == 0 && ItemIdIsUsed(item);
        *(ItemIdIsUsed(item) ? &space.dead : &space.free) += (double)(bytes - live);
    }
    return space;
}

PG_FUNCTION_INFO_V1(zheap_sample_fragmentation);
Datum zheap_sample_fragmentation(PG_FUNCTION_ARGS)
{
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_NOTHING);
    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
    BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
    BlockSamplerData sampler;
    double count =
        BlockSampler_Init(&sampler, nblocks, SAMPLE_BLOCKS, pg_prng_uint32(&pg_global_prng_state));
    PageSpace sum = {0};
    double live_squares = 0;

    while (BlockSampler_HasMore(&sampler)) {
        ZView view;

        CHECK_FOR_INTERRUPTS();
        zview_open(&view, rel, zundo_for(rel), BlockSampler_Next(&sampler), BUFFER_LOCK_SHARE,
                   strategy);
        PageSpace space = measure_page(&view);

        zview_close(&view);
        sum = (PageSpace){sum.live + space.live, sum.dead + space.dead, sum.free + space.free};
        live_squares += space.live * space.live;
    }

    double scale = count > 0 ? nblocks / count : 0;
    ZSpaceSample sample = {GetCurrentTimestamp(), llround(sum.live * scale),
                           llround(sum.dead * scale), llround(sum.free * scale)};

    /* The 95% interval of live_bytes, as a share of the table's size. */
    if (count < nblocks) {
        double variance = Max(live_squares - sum.live * sum.live / count, 0) / (count - 1);

        sample.error_percent = 100 * 1.96 * sqrt(variance / count * (1 - count / nblocks)) / BLCKSZ;
    }
    zcounters_store_sample(RelationGetRelid(rel), &sample);
    FreeAccessStrategy(strategy);
    relation_close(rel, AccessShareLock);
    PG_RETURN_VOID();
}

typedef struct Summary {
    ZResult result;
    Relation rel;
    BufferAccessStrategy strategy;
    ZBlockRange left;
} Summary;

static void summarize_remaining(void *state)
{
    Summary *summary = state;
    ZResult *result = &summary->result;

    for (; summary->left.first < summary->left.end; summary->left.first++) {
        ZView view;
        int writers = 0;

        CHECK_FOR_INTERRUPTS();
        zview_open(&view, summary->rel, zundo_for(summary->rel), summary->left.first,
                   BUFFER_LOCK_SHARE, summary->strategy);
        PageSpace space = measure_page(&view);

        for (int i = 0; i < view.nslots; i++)
            writers += zxid_is_open(zview_status(&view, &view.slots[i]));
        zresult_add(result, Int64GetDatum(view.block));
        zresult_add(result, Int32GetDatum(space.live_rows));
        zresult_add(result, Int32GetDatum(space.dead_rows));
        zresult_add(result, Int32GetDatum((int32)space.live));
        zresult_add(result, Int32GetDatum((int32)space.dead));
        zresult_add(result, Int32GetDatum((int32)space.free));
        zresult_add(result, Int32GetDatum(view.nlocal));
        zresult_add(result, Int32GetDatum(writers));
        zresult_add(result, BoolGetDatum(view.segment.capacity > 0));
        zresult_add(result, BoolGetDatum(PageIsAllVisible(view.page)));
        zresult_add(result, BoolGetDatum(false));
        zview_close(&view);
        zresult_emit(result);
    }
}

PG_FUNCTION_INFO_V1(zheap_page_summary);
Datum zheap_page_summary(PG_FUNCTION_ARGS)
{
    Summary summary = {zresult_begin(fcinfo)};
    ZResult *result = &summary.result;
    ErrorData *error;

    if (PG_ARGISNULL(0))
        return (Datum)0;
    summary.rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_PAGES);
    summary.strategy = GetAccessStrategy(BAS_BULKREAD);
    summary.left = zinspect_range(summary.rel, fcinfo, 1);
    while ((error = zattempt(summarize_remaining, &summary, ZCATCH_DAMAGE)) != NULL) {
        FreeErrorData(error);
        result->count = 0;
        zresult_add(result, Int64GetDatum(summary.left.first++));
        while (result->count < result->set->setDesc->natts - 1)
            zresult_add_if(result, false, (Datum)0);
        zresult_add(result, BoolGetDatum(true));
        zresult_emit(result);
    }
    FreeAccessStrategy(summary.strategy);
    relation_close(summary.rel, AccessShareLock);
    return (Datum)0;
}
