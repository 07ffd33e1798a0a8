/*
 * The SQL functions that say what updates have cost in indexes, and why rows have moved.
 */
#include "inspect/table_stats.h"
#include "row/index_shape.h"

#include "access/genam.h"

static bool has_same_reason(const ZColumnMoves *a, const ZColumnMoves *b)
{
    return a->attnum == b->attnum &&
           (a->cause == ZCAUSE_FOREIGN_KEY) == (b->cause == ZCAUSE_FOREIGN_KEY);
}

/* All causes that are about indexes are one reason here. */
static void emit_moves(ZResult *result, const ZTableTotals *totals)
{
    const ZColumnMoves *end = totals->columns + ZCOUNT_COLUMNS;

    for (const ZColumnMoves *moves = totals->columns; moves < end && moves->attnum != 0; moves++) {
        uint64 count = 0;
        bool is_first = true;

        for (const ZColumnMoves *other = totals->columns; other < end; other++) {
            count += has_same_reason(moves, other) ? other->count : 0;
            is_first &= other >= moves || !has_same_reason(moves, other);
        }
        if (!is_first)
            continue;
        zresult_add(result, ObjectIdGetDatum(totals->relid));
        zresult_add(result, Int16GetDatum(moves->attnum));
        zresult_add_text(result, moves->cause == ZCAUSE_FOREIGN_KEY ? "foreign key" : "index");
        zresult_add(result, UInt64GetDatum(count));
        zstats_end_row(result, totals);
    }
}

PG_FUNCTION_INFO_V1(zheap_stat_get_moves);
Datum zheap_stat_get_moves(PG_FUNCTION_ARGS)
{
    return zstats_each_table(fcinfo, emit_moves);
}

static void emit_index_moves(ZResult *result, const ZTableTotals *totals)
{
    static const char *const causes[ZCAUSES] = {
        [ZCAUSE_UNVERSIONED] = "unversioned",
        [ZCAUSE_INVALID] = "invalid",
        [ZCAUSE_GENERATIONS] = "generations",
        [ZCAUSE_BURNT] = "rolled back",
    };

    for (int i = 0; i < ZCOUNT_COLUMNS && totals->columns[i].attnum != 0; i++) {
        if (totals->columns[i].cause == ZCAUSE_FOREIGN_KEY)
            continue;
        zresult_add(result, ObjectIdGetDatum(totals->relid));
        zresult_add(result, Int16GetDatum(totals->columns[i].attnum));
        zresult_add(result, ObjectIdGetDatum(totals->columns[i].index));
        zresult_add_text(result, causes[totals->columns[i].cause]);
        zresult_add(result, UInt64GetDatum(totals->columns[i].count));
        zstats_end_row(result, totals);
    }
}

PG_FUNCTION_INFO_V1(zheap_stat_get_index_moves);
Datum zheap_stat_get_index_moves(PG_FUNCTION_ARGS)
{
    return zstats_each_table(fcinfo, emit_index_moves);
}

static void emit_index_writes(ZResult *result, const ZTableTotals *totals)
{
    zresult_add(result, ObjectIdGetDatum(totals->relid));
    zresult_add(result, UInt64GetDatum(totals->values[ZCOUNT_INDEX_WRITES]));
    zresult_add(result, UInt64GetDatum(totals->values[ZCOUNT_INDEX_SPARES]));
    zstats_end_row(result, totals);
}

PG_FUNCTION_INFO_V1(zheap_stat_get_index_writes);
Datum zheap_stat_get_index_writes(PG_FUNCTION_ARGS)
{
    return zstats_each_table(fcinfo, emit_index_writes);
}

/* NULL for anything but an index, and while that is locked: monitoring must not queue behind DDL.
 */
PG_FUNCTION_INFO_V1(zheap_index_is_versioned);
Datum zheap_index_is_versioned(PG_FUNCTION_ARGS)
{
    Oid oid = PG_GETARG_OID(0);
    ZIndexShape shape = {0};

    if (!ConditionalLockRelationOid(oid, AccessShareLock))
        PG_RETURN_NULL();
    char kind = get_rel_relkind(oid);

    fcinfo->isnull = kind != RELKIND_INDEX && kind != RELKIND_PARTITIONED_INDEX;
    if (!fcinfo->isnull) {
        Relation index = index_open(oid, NoLock);

        zindex_shape(index, &shape);
        index_close(index, NoLock);
    }
    UnlockRelationOid(oid, AccessShareLock);
    PG_RETURN_BOOL(shape.is_versioned);
}
