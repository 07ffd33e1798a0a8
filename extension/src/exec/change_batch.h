/*
 * Updates and deletes that wait in private memory while the scan is on their page. See
 * exec/statement.h.
 *
 * It is a bet that nobody else touches the rows meanwhile. From the first row that loses, the rows
 * are given to the executor again, and take the ordinary way, with its waits and rechecks.
 */
#ifndef ZHEAP_EXEC_CHANGE_BATCH_H
#define ZHEAP_EXEC_CHANGE_BATCH_H

#include "exec/feed.h"
#include "row/table.h"

typedef struct ZChangeBatch ZChangeBatch;

/* The node's input must suit a feed. `give` must call zchange_batch_give. */
extern ZChangeBatch *zchange_batch_create(ModifyTableState *node, ExecProcNodeMtd give);
extern TupleTableSlot *zchange_batch_give(ZChangeBatch *batch);
extern void zchange_batch_finish(ZChangeBatch *batch);

/* These return false if the change must take the ordinary way. */
extern bool zchange_batch_update(ZChangeBatch *batch, Relation rel, ItemPointer tid,
                                 TupleTableSlot *new_row);
extern bool zchange_batch_delete(ZChangeBatch *batch, Relation rel, ItemPointer tid);

/*
 * Call before the current row takes the ordinary way. Writes the changes, and returns false if a
 * row has lost: the current one is then given again too.
 */
extern bool zchange_batch_make_way(ZChangeBatch *batch);

/* Call before a scan of `rel` reads `block`, which may be long before it gives a row. */
extern void zchange_batch_before_page(ZChangeBatch *batch, Relation rel, BlockNumber block);

/* After an error: whether earlier rows are yet to be taken, and taking them. */
extern bool zchange_batch_owes(const ZChangeBatch *batch);
extern void zchange_batch_settle(ZChangeBatch *batch);

#endif
