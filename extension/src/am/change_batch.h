/*
 * Updates and deletes that wait in private memory while a sequential scan is on their page. See
 * statement.h.
 *
 * It is a bet that nobody else touches the rows meanwhile, made only if nobody was at work on the
 * page when the scan read it. The rows' stamps settle it. From the first row that loses, the scan
 * gives the page again, and the changes take the ordinary way, with its waits and rechecks.
 */
#ifndef ZHEAP_CHANGE_BATCH_H
#define ZHEAP_CHANGE_BATCH_H

#include "am/scan.h"
#include "am/statement.h"
#include "am/table.h"

extern ZChangeBatch *zchange_batch_create(ModifyTableState *node, ZScan *scan);

/* The current statement's batch, if the scan's current row is this one and may join it. */
extern ZChangeBatch *zchange_batch_for(Relation rel, ItemPointerData tid);

/* That row, and the roles of the table's columns. */
extern ZImage zchange_batch_row(const ZChangeBatch *batch);
extern const ZColumns *zchange_batch_columns(const ZChangeBatch *batch);
extern void zchange_batch_store_row(const ZChangeBatch *batch, TupleTableSlot *slot);

/* These return false if the change must take the ordinary way. No column with a role may change. */
extern bool zchange_batch_update(ZChangeBatch *batch, ZImage image);
extern bool zchange_batch_delete(ZChangeBatch *batch);

/*
 * Call before a change takes the ordinary way: it may wait, and earlier rows must be held by then.
 * If this returns false, the row will come again, and TM_SelfModified has the executor pass over
 * it.
 */
extern bool zchange_batch_bypass(Relation rel, CommandId cid, TM_FailureData *failure);

extern bool zchange_batch_is_empty(const ZChangeBatch *batch);

#endif
