/*
 * Taking the index entries of a batch's rows over from the executor, which would make them before
 * the rows have TIDs. They are made in the rows' order, so the first violation is heap's.
 */
#ifndef ZHEAP_EXEC_LATE_ENTRIES_H
#define ZHEAP_EXEC_LATE_ENTRIES_H

#include "mvcc/insert.h"

#include "nodes/execnodes.h"

typedef struct ZLateEntries ZLateEntries;

/* Returns NULL if the INSERT or its indexes could tell. The table's indexes must be open. */
extern ZLateEntries *zlate_entries_create(ModifyTableState *node);

/* Says who makes the entries of the row that the executor is inserting. */
extern void zlate_entries_take_over(ZLateEntries *entries, bool ours);

/* For rows that have been written. */
extern void zlate_entries_insert(ZLateEntries *entries, const ZInsert *rows);

#endif
