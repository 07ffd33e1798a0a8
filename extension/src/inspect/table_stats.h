/*
 * What the functions that show the tables' counters share.
 */
#ifndef ZHEAP_INSPECT_TABLE_STATS_H
#define ZHEAP_INSPECT_TABLE_STATS_H

#include "inspect/access.h"
#include "shared/counters.h"

/* Calls `emit` for each table of the database, which adds any number of rows. */
extern Datum zstats_each_table(FunctionCallInfo fcinfo,
                               void (*emit)(ZResult *, const ZTableTotals *));

/* Adds the last column, stats_reset, and emits the row. */
extern void zstats_end_row(ZResult *result, const ZTableTotals *totals);

#endif
