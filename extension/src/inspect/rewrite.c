/*
 * The procedure zheap.rewrite().
 */
#include "online/rewrite.h"

#include "access/xact.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "tcop/utility.h"
#include "utils/timestamp.h"

#define COMMAND "zheap.rewrite()"

enum {
    ARG_TABLE,
    ARG_METHOD,
    ARG_ORDER_BY,
    ARG_MAX_RATE,
    ARG_MAX_WAIT,
    ARG_ONLINE
};

static double seconds_of(const Interval *interval)
{
    return (double)interval->time / USECS_PER_SEC +
           ((double)interval->month * DAYS_PER_MONTH + interval->day) * SECS_PER_DAY;
}

static ZRequest parse_request(FunctionCallInfo fcinfo)
{
    if (PG_ARGISNULL(ARG_TABLE) || PG_ARGISNULL(ARG_MAX_WAIT) || PG_ARGISNULL(ARG_ONLINE))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("rel, max_wait and online must not be null"));
    ZRequest request = {
        .relid = PG_GETARG_OID(ARG_TABLE),
        .order_by = PG_ARGISNULL(ARG_ORDER_BY) ? InvalidOid : PG_GETARG_OID(ARG_ORDER_BY),
        .max_rate = PG_ARGISNULL(ARG_MAX_RATE) ? 0 : (double)PG_GETARG_INT64(ARG_MAX_RATE),
        .max_wait = seconds_of(PG_GETARG_INTERVAL_P(ARG_MAX_WAIT)),
        .is_online = PG_GETARG_BOOL(ARG_ONLINE),
    };

    if (request.max_wait <= 0 || (!PG_ARGISNULL(ARG_MAX_RATE) && request.max_rate <= 0))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("max_rate and max_wait must be positive"));
    if (!PG_ARGISNULL(ARG_METHOD))
        request.method = get_table_am_oid(NameStr(*PG_GETARG_NAME(ARG_METHOD)), false);
    return request;
}

PG_FUNCTION_INFO_V1(zheap_rewrite);
Datum zheap_rewrite(PG_FUNCTION_ARGS)
{
    PreventCommandDuringRecovery(COMMAND);
    PreventCommandIfReadOnly(COMMAND);
    /* The caller could hold the exclusive lock for as long as it liked. */
    if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
        castNode(CallContext, fcinfo->context)->atomic || IsSubTransaction())
        ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
                errmsg("%s cannot run inside a transaction block", COMMAND));
    ZRequest request = parse_request(fcinfo);

    SPI_connect_ext(SPI_OPT_NONATOMIC);
    zonline_rewrite(&request);
    SPI_finish();
    PG_RETURN_VOID();
}
