/*
 * The SQL functions behind stat_slots and stat_fragmentation.
 */
#include "inspect/access.h"
#include "mvcc/view.h"
#include "shared/counters.h"

#include "access/relation.h"
#include "access/reloptions.h"
#include "access/xlog.h"
#include "catalog/pg_type.h"
#include "common/pg_prng.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/sampling.h"
#include "utils/timestamp.h"

#include <math.h>

#define SAMPLE_BLOCKS 1000

static Datum writers_histogram(const ZTableTotals *totals)
{
    Datum counts[ZPAGE_MAX_SLOTS];
    int used = 0;

    for (int i = 0; i < ZPAGE_MAX_SLOTS; i++) {
        counts[i] = UInt64GetDatum(totals->values[ZCOUNT_WRITERS + i]);
        if (totals->values[ZCOUNT_WRITERS + i] != 0)
            used = i + 1;
    }
    return PointerGetDatum(
        construct_array(counts, used, INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

PG_FUNCTION_INFO_V1(zheap_stat_get_tables);
Datum zheap_stat_get_tables(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    HASH_SEQ_STATUS scan;
    ZTableTotals *totals;

    hash_seq_init(&scan, zcounters_totals());
    while ((totals = hash_seq_search(&scan)) != NULL) {
        const ZSpaceSample *sample = &totals->sample;
        bool sampled = sample->time != 0;

        zresult_add(&result, ObjectIdGetDatum(totals->relid));
        for (ZCounter counter = 0; counter < ZCOUNT_WRITERS; counter++) {
            if (counter == ZCOUNT_COMPACTIONS)
                zresult_add(&result, writers_histogram(totals));
            zresult_add(&result, UInt64GetDatum(totals->values[counter]));
        }
        zresult_add_if(&result, sampled, Int64GetDatum(sample->live_bytes));
        zresult_add_if(&result, sampled, Int64GetDatum(sample->dead_bytes));
        zresult_add_if(&result, sampled, Int64GetDatum(sample->free_bytes));
        zresult_add_if(&result, sampled, Float8GetDatum(sample->error_percent));
        zresult_add_if(&result, sampled, TimestampTzGetDatum(sample->time));
        zresult_add_if(&result, totals->reset_time != 0, TimestampTzGetDatum(totals->reset_time));
        zresult_emit(&result);
    }
    return (Datum)0;
}

/* Not a cast in SQL: the server takes an option in more spellings than a number has there. */
PG_FUNCTION_INFO_V1(zheap_stat_get_option);
Datum zheap_stat_get_option(PG_FUNCTION_ARGS)
{
    const char *name = text_to_cstring(PG_GETARG_TEXT_PP(1));
    ListCell *cell;
    int value;

    foreach (cell, untransformRelOptions(PG_GETARG_DATUM(0))) {
        DefElem *option = lfirst(cell);

        if (strcmp(option->defname, name) == 0 && option->arg &&
            parse_int(strVal(option->arg), &value, 0, NULL))
            PG_RETURN_INT32(value);
    }
    PG_RETURN_NULL();
}

/* NULL while the table is locked: monitoring must not queue behind DDL. */
PG_FUNCTION_INFO_V1(zheap_stat_get_table_bytes);
Datum zheap_stat_get_table_bytes(PG_FUNCTION_ARGS)
{
    Oid relid = PG_GETARG_OID(0);

    if (!ConditionalLockRelationOid(relid, AccessShareLock))
        PG_RETURN_NULL();
    Relation rel = try_relation_open(relid, NoLock);
    bool known = rel != NULL && RELKIND_HAS_TABLE_AM(rel->rd_rel->relkind) &&
                 smgrexists(RelationGetSmgr(rel), MAIN_FORKNUM);
    int64 bytes = known ? (int64)table_relation_size(rel, MAIN_FORKNUM) : 0;

    if (rel != NULL)
        relation_close(rel, NoLock);
    UnlockRelationOid(relid, AccessShareLock);
    if (!known)
        PG_RETURN_NULL();
    PG_RETURN_INT64(bytes);
}

typedef struct PageSpace {
    double live; /* rows with their line pointers */
    double dead; /* deleted rows, slack and dead line pointers */
    double free;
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
        *(ItemIdIsUsed(item) ? &space.dead : &space.free) += (double)(bytes - live);
    }
    return space;
}

PG_FUNCTION_INFO_V1(zheap_sample_fragmentation);
Datum zheap_sample_fragmentation(PG_FUNCTION_ARGS)
{
    Relation rel = zinspect_open(PG_GETARG_OID(0), false);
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

PG_FUNCTION_INFO_V1(zheap_stat_reset);
Datum zheap_stat_reset(PG_FUNCTION_ARGS)
{
    if (!PG_ARGISNULL(0)) {
        relation_close(zinspect_open(PG_GETARG_OID(0), false), NoLock);
        zcounters_reset(PG_GETARG_OID(0));
        PG_RETURN_VOID();
    }
    zcounters_reset(InvalidOid);
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED && !RecoveryInProgress(); kind++)
        zspace_reset_counters(zundo_open(kind, false)->space);
    PG_RETURN_VOID();
}
