/*
 * What the SQL functions share: opening a table on a user's behalf, and returning rows.
 */
#ifndef ZHEAP_ACCESS_H
#define ZHEAP_ACCESS_H

#include "compat.h"

#include "funcapi.h"

/* Opens a zheap table. With `shows_rows`, the user must be allowed to read every row of it. */
extern Relation zinspect_open(Oid relid, bool shows_rows);

/* Checks that the table has the block. */
extern BlockNumber zinspect_block(Relation rel, int64 block);

/* A result row under construction. */
typedef struct ZResult {
    ReturnSetInfo *set;
    int count;
    Datum values[24];
    bool nulls[24];
} ZResult;

extern ZResult zresult_begin(FunctionCallInfo fcinfo);

static inline void zresult_add_if(ZResult *result, bool known, Datum value)
{
    result->nulls[result->count] = !known;
    result->values[result->count++] = value;
}

static inline void zresult_add(ZResult *result, Datum value)
{
    zresult_add_if(result, true, value);
}

/* NULL gives SQL's NULL. */
extern void zresult_add_text(ZResult *result, const char *text);
extern void zresult_emit(ZResult *result);

#endif
