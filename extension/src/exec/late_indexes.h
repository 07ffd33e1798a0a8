/*
 * The executor opens and locks all of a table's indexes for an UPDATE, though one in place writes
 * to few or none. So it is told that they are open, and each is opened when a row needs it.
 */
#ifndef ZHEAP_EXEC_LATE_INDEXES_H
#define ZHEAP_EXEC_LATE_INDEXES_H

#include "index/renew.h"

#include "executor/execdesc.h"

/* Start with zeroes. */
typedef struct ZLateIndexes {
    ZIndexes indexes; /* `table` is NULL unless some may be missing */
    ResourceOwner owner;
    ZColumnSet columns; /* every index that uses one of these is open */
} ZLateIndexes;

/* Call before the plan runs. Does nothing unless it is a plain UPDATE of one zheap table. */
extern void zlate_indexes_begin(ZLateIndexes *late, const QueryDesc *query);

/* Hold no page's lock for these. The executor may make entries only after the second. */
extern void zlate_indexes_open_for(ZLateIndexes *late, const ZColumnSet *columns);
extern void zlate_indexes_open_all(ZLateIndexes *late);

/*
 * Raises the error that the server would if the index were open. Once a drop is rolled back, the
 * open table may still lack the index, and later rows would get no entries.
 */
extern void zlate_indexes_refuse_drop(const ZLateIndexes *late, Oid relid);

/* Leaves the executor with all indexes open or none, as it expects. */
extern void zlate_indexes_end(ZLateIndexes *late);

#endif
