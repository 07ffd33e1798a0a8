/*
 * What the SQL functions share: opening a table on a user's behalf, and returning rows.
 */
#ifndef ZHEAP_INSPECT_ACCESS_H
#define ZHEAP_INSPECT_ACCESS_H

#include "check.h"

#include "funcapi.h"

/* What a function shows, and so what it asks of the user beyond the right to call it. */
typedef enum ZShows {
    ZSHOWS_NOTHING,
    ZSHOWS_PAGES, /* SELECT on the table, or pg_monitor */
    ZSHOWS_ROWS,  /* the right to read every row */
    ZSHOWS_BYTES  /* also to see the past; and to be a superuser, once a column was dropped */
} ZShows;

/* Opens a zheap table. */
extern Relation zinspect_open(Oid relid, ZShows shows);

/* Whether the user may see the values of deleted, replaced and uncommitted versions. */
extern bool zinspect_may_see_past(Relation rel);

typedef struct ZBlockRange {
    BlockNumber first;
    BlockNumber end;
} ZBlockRange;

/* Reads the arguments first_block and last_block, and cuts them to the table. NULL is no limit. */
extern ZBlockRange zinspect_range(Relation rel, FunctionCallInfo fcinfo, int first_argument);

/* Checks that the table has the block. */
extern BlockNumber zinspect_block(Relation rel, int64 block);

/* A result row under construction. */
typedef struct ZResult {
    ReturnSetInfo *set;
    int count;
    Datum values[32];
    bool nulls[32];
} ZResult;

extern ZResult zresult_begin(FunctionCallInfo fcinfo);

static inline void zresult_add_if(ZResult *result, bool known, Datum value)
{
    ZAssert(result->count < (int)lengthof(result->values));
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
