/*
 * The SQL functions behind the views that have a row per table.
 */
#include "inspect/access.h"
#include "shared/counters.h"
#include "shared/dbstats.h"
#include "shared/persist.h"

#include "access/relation.h"
#include "access/reloptions.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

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

    zpersist_load();
    hash_seq_init(&scan, zcounters_totals(MyDatabaseId));
    while ((totals = hash_seq_search(&scan)) != NULL) {
        const ZSpaceSample *sample = &totals->sample;
        bool sampled = sample->time != 0;

        zresult_add(&result, ObjectIdGetDatum(totals->relid));
        for (ZCounter counter = 0; counter < ZCOUNT_WRITERS; counter++) {
            if (counter == ZCOUNT_COMPACTIONS)
                zresult_add(&result, writers_histogram(totals));
            zresult_add(&result, UInt64GetDatum(totals->values[counter]));
        }
        zresult_add(&result, Int64GetDatum(totals->undo.retained));
        zresult_add(&result, Int64GetDatum(totals->undo.rollback));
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

PG_FUNCTION_INFO_V1(zheap_stat_get_moves);
Datum zheap_stat_get_moves(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    HASH_SEQ_STATUS scan;
    ZTableTotals *totals;

    zpersist_load();
    hash_seq_init(&scan, zcounters_totals(MyDatabaseId));
    while ((totals = hash_seq_search(&scan)) != NULL) {
        for (int i = 0; i < ZCOUNT_COLUMNS && totals->columns[i].attnum != 0; i++) {
            zresult_add(&result, ObjectIdGetDatum(totals->relid));
            zresult_add(&result, Int16GetDatum(totals->columns[i].attnum));
            zresult_add_text(&result, totals->columns[i].is_foreign_key ? "foreign key" : "index");
            zresult_add(&result, UInt64GetDatum(totals->columns[i].count));
            zresult_add_if(&result, totals->reset_time != 0,
                           TimestampTzGetDatum(totals->reset_time));
            zresult_emit(&result);
        }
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
                 (RelationIsPermanent(rel) || smgrexists(RelationGetSmgr(rel), MAIN_FORKNUM));
    int64 bytes = known ? (int64)table_relation_size(rel, MAIN_FORKNUM) : 0;

    if (rel != NULL)
        relation_close(rel, NoLock);
    UnlockRelationOid(relid, AccessShareLock);
    if (!known)
        PG_RETURN_NULL();
    PG_RETURN_INT64(bytes);
}

PG_FUNCTION_INFO_V1(zheap_stat_reset);
Datum zheap_stat_reset(PG_FUNCTION_ARGS)
{
    zpersist_load();
    if (PG_ARGISNULL(0)) {
        zcounters_reset(InvalidOid);
        zdbstats_reset();
        PG_RETURN_VOID();
    }
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_NOTHING);

    /* So that it has a time of reset, even with nothing counted yet. */
    (void)zcounters_for(RelationGetRelid(rel), NULL);
    zcounters_reset(RelationGetRelid(rel));
    if (OidIsValid(rel->rd_rel->reltoastrelid))
        zcounters_reset(rel->rd_rel->reltoastrelid);
    relation_close(rel, NoLock);
    PG_RETURN_VOID();
}
