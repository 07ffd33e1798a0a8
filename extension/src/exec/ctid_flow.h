/*
 * Where a plan sends the ctids of a table's rows. One that only orders, counts or joins rows stays
 * in the statement. One that leaves it may come back in a later statement, to name the version that
 * was read.
 */
#ifndef ZHEAP_EXEC_CTID_FLOW_H
#define ZHEAP_EXEC_CTID_FLOW_H

#include "exec/family.h"

#include "executor/execdesc.h"

/* How many of the scanned rows' ctids get to some place. */
typedef enum ZCtidShare {
    ZCTIDS_NONE,
    ZCTIDS_FEW, /* through min or max */
    ZCTIDS_ALL
} ZCtidShare;

typedef struct ZCtidFlow {
    ZCtidShare returned; /* to the client, or to a user's function */
    ZCtidShare stored;   /* in a table */
} ZCtidFlow;

static inline bool zctid_flows(ZCtidFlow flow)
{
    return flow.returned != ZCTIDS_NONE || flow.stored != ZCTIDS_NONE;
}

/* For the rows that the plan reads from the family of an entry of its range table. */
extern ZCtidFlow zctid_flow_of(const QueryDesc *query, const ZFamilies *families, Index table);

/* For the rows that the plan writes, by RETURNING. */
extern ZCtidFlow zctid_flow_of_written(const QueryDesc *query, const ZFamilies *families);

#endif
