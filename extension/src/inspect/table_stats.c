/*
 * The SQL functions behind the views that have a row per table.
 */
#include "inspect/table_stats.h"

#include "shared/backlog.h"
#include "shared/dbstats.h"
#include "shared/persist.h"

#include "access/relation.h"
#include "access/reloptions.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

Datum zstats_each_table(FunctionCallInfo fcinfo, void (*emit)(ZResult *, const ZTableTotals *))
{
    ZResult result = zresult_begin(fcinfo);
    HASH_SEQ_STATUS scan;
    ZTableTotals *totals;

    zpersist_load();
    hash_seq_init(&scan, zcounters_totals(MyDatabaseId));
    while ((totals = hash_seq_search(&scan)) != NULL)
        emit(&result, totals);
    return (Datum)0;
}

void zstats_end_row(ZResult *result, const ZTableTotals *totals)
{
    zresult_add_if(result, totals->reset_time != 0, TimestampTzGetDatum(totals->reset_time));
    zresult_emit(result);
}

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

static void emit_table(ZResult *result, const ZTableTotals *totals)
{
    /* A released SQL script fixes these, so a new counter is shown by a function of its own. */
    static const ZCounter columns[] = {
        ZCOUNT_CLAIMS,         ZCOUNT_REUSES,         ZCOUNT_OVERFLOWS,
        ZCOUNT_WRITERS,        ZCOUNT_COMPACTIONS,    ZCOUNT_IN_PLACE,
        ZCOUNT_MOVED_NO_SPACE, ZCOUNT_MOVED_INDEX,    ZCOUNT_MOVED_FOREIGN_KEY,
        ZCOUNT_MOVED_TRIGGER,  ZCOUNT_GROWN,          ZCOUNT_GROWTH_BYTES,
        ZCOUNT_INSERTED,       ZCOUNT_INSERTED_BYTES, ZCOUNT_UNDO_WRITTEN,
        ZCOUNT_UNDO_DISCARDED};

    const ZSpaceSample *sample = &totals->sample;
    bool sampled = sample->time != 0;

    zresult_add(result, ObjectIdGetDatum(totals->relid));
    for (Size i = 0; i < lengthof(columns); i++)
        zresult_add(result, columns[i] == ZCOUNT_WRITERS
                                ? writers_histogram(totals)
                                : UInt64GetDatum(totals->values[columns[i]]));
    zresult_add(result, Int64GetDatum(totals->undo.retained));
    zresult_add(result, Int64GetDatum(totals->undo.rollback));
    zresult_add_if(result, sampled, Int64GetDatum(sample->live_bytes));
    zresult_add_if(result, sampled, Int64GetDatum(sample->dead_bytes));
    zresult_add_if(result, sampled, Int64GetDatum(sample->free_bytes));
    zresult_add_if(result, sampled, Float8GetDatum(sample->error_percent));
    zresult_add_if(result, sampled, TimestampTzGetDatum(sample->time));
    zstats_end_row(result, totals);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_tables);
Datum zheap_stat_get_tables(PG_FUNCTION_ARGS)
{
    return zstats_each_table(fcinfo, emit_table);
}

static void emit_growth(ZResult *result, const ZTableTotals *totals)
{
    uint64 grown = totals->values[ZCOUNT_GROWN];
    double before = (double)totals->values[ZCOUNT_GROWN_FROM_BYTES];
    double after = before + (double)totals->values[ZCOUNT_GROWTH_BYTES];

    if (grown == 0)
        return;
    zresult_add(result, ObjectIdGetDatum(totals->relid));
    zresult_add(result, UInt64GetDatum(grown));
    zresult_add(result, UInt32GetDatum(totals->growth.shortest));
    zresult_add(result, Float8GetDatum(before / (double)grown));
    zresult_add(result, Float8GetDatum(after / (double)grown));
    zresult_add(result, UInt32GetDatum(totals->growth.longest));
    zresult_add(result, Int64GetDatum((int64)(totals->values[ZCOUNT_GROWTH_BYTES] -
                                              totals->values[ZCOUNT_SHRINK_BYTES])));
    zstats_end_row(result, totals);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_growth);
Datum zheap_stat_get_growth(PG_FUNCTION_ARGS)
{
    return zstats_each_table(fcinfo, emit_growth);
}

static void emit_tuning(ZResult *result, const ZTableTotals *totals)
{
    ZPageNeeds needs = zcounters_needs(totals->relid);

    zresult_add(result, ObjectIdGetDatum(totals->relid));
    zresult_add(result, Int32GetDatum(needs.room));
    zresult_add(result, Int32GetDatum(needs.slots));
    zresult_add(result, UInt64GetDatum(totals->values[ZCOUNT_MOVED_SPREAD]));
    zresult_emit(result);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_tuning);
Datum zheap_stat_get_tuning(PG_FUNCTION_ARGS)
{
    return zstats_each_table(fcinfo, emit_tuning);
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
                 (RelationIsPermanent(rel) || smgrexists(RelationGetSmgr(rel), MAIN_FORKNUM));
    int64 bytes = known ? (int64)table_relation_size(rel, MAIN_FORKNUM) : 0;

    if (rel != NULL)
        relation_close(rel, NoLock);
    UnlockRelationOid(relid, AccessShareLock);
    if (!known)
        PG_RETURN_NULL();
    PG_RETURN_INT64(bytes);
}

static void reset_table(Oid relid)
{
    zcounters_reset(relid);
    zbacklog_reset_work(relid);
}

PG_FUNCTION_INFO_V1(zheap_stat_reset);
Datum zheap_stat_reset(PG_FUNCTION_ARGS)
{
    zpersist_load();
    if (PG_ARGISNULL(0)) {
        reset_table(InvalidOid);
        zdbstats_reset();
        PG_RETURN_VOID();
    }
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_NOTHING);

    /* So that it has a time of reset, even with nothing counted yet. */
    (void)zcounters_for(RelationGetRelid(rel), NULL);
    reset_table(RelationGetRelid(rel));
    if (OidIsValid(rel->rd_rel->reltoastrelid))
        reset_table(rel->rd_rel->reltoastrelid);
    relation_close(rel, NoLock);
    PG_RETURN_VOID();
}
