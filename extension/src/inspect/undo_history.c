/*
 * The SQL functions behind zheap.stat_undo_history, and zheap.acknowledge_incidents().
 */
#include "discard/cap.h"
#include "inspect/access.h"
#include "shared/dbstats.h"

#include "utils/timestamp.h"

/* Brings the history up to now. Returns false on a standby, which counts nothing but errors. */
static bool catch_up(void)
{
    bool known = zundo_open(ZUNDO_LOGGED, false)->space != NULL;

    zdbstats_tick(known ? zcap_used_blocks() : 0, NULL);
    return known;
}

static void add_holder(ZResult *result, bool known, const ZHolder *holder)
{
    zresult_add_if(result, holder->pid != 0, Int32GetDatum(holder->pid));
    zresult_add_text(result, known ? NameStr(holder->name) : NULL);
    zresult_add_if(result, holder->xact_start != 0, TimestampTzGetDatum(holder->xact_start));
}

static void add_figures(ZResult *result, bool known, const ZMinute *minute)
{
    zresult_add(result, TimestampTzGetDatum(Min(minute->end_time, GetCurrentTimestamp())));
    zresult_add_if(result, known, UInt64GetDatum(minute->values[ZDB_WRITTEN_BLOCKS] * BLCKSZ));
    zresult_add_if(result, known, UInt64GetDatum(minute->values[ZDB_DISCARDED_BLOCKS] * BLCKSZ));
    zresult_add_if(result, known, UInt64GetDatum((uint64)minute->peak_blocks * BLCKSZ));
    for (ZDbCounter counter = ZDB_FORCED_DISCARDS; counter <= ZDB_LIMIT_ERRORS; counter++)
        zresult_add(result, UInt64GetDatum(minute->values[counter]));
    add_holder(result, minute->has_holder, &minute->holder);
}

static void emit_minutes(FunctionCallInfo fcinfo, bool in_full)
{
    ZResult result = zresult_begin(fcinfo);
    bool known = catch_up();
    ZMinute *minutes = palloc(ZDB_HISTORY_MINUTES * sizeof(ZMinute));
    const ZMinute *end = minutes + zdbstats_history(MyDatabaseId, minutes);

    for (const ZMinute *minute = minutes; minute < end; minute++) {
        add_figures(&result, known, minute);
        if (in_full) {
            add_holder(&result, minute->writer_bytes > 0, &minute->writer);
            zresult_add_if(&result, minute->writer_bytes > 0, UInt64GetDatum(minute->writer_bytes));
            zresult_add(&result, BoolGetDatum(minute->acknowledged));
        }
        zresult_emit(&result);
    }
}

PG_FUNCTION_INFO_V1(zheap_stat_get_undo_minutes);
Datum zheap_stat_get_undo_minutes(PG_FUNCTION_ARGS)
{
    emit_minutes(fcinfo, true);
    return (Datum)0;
}

/* The view reads this until ALTER EXTENSION takes a database beyond version 1.0. */
PG_FUNCTION_INFO_V1(zheap_stat_get_undo_history);
Datum zheap_stat_get_undo_history(PG_FUNCTION_ARGS)
{
    emit_minutes(fcinfo, false);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_acknowledge_incidents);
Datum zheap_acknowledge_incidents(PG_FUNCTION_ARGS)
{
    (void)catch_up();
    zdbstats_acknowledge();
    PG_RETURN_VOID();
}
