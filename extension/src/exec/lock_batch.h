/*
 * Locking a page's rows at once, for a SELECT that will lock them all. See exec/statement.h.
 *
 * A row cannot be taken back from a client, so there is no betting here. The batch reads the scan
 * ahead to the page's end, and locks the rows up to the first that somebody else has touched.
 */
#ifndef ZHEAP_EXEC_LOCK_BATCH_H
#define ZHEAP_EXEC_LOCK_BATCH_H

#include "exec/feed.h"

typedef struct ZLockBatch ZLockBatch;

/*
 * Returns NULL unless the plan takes all rows of one scan of `rel`, and nothing in it could tell
 * that they are locked early. `give` must call zlock_batch_give.
 */
extern ZLockBatch *zlock_batch_create(PlanState *plan, Relation rel, LockTupleMode mode,
                                      ExecProcNodeMtd give);
extern TupleTableSlot *zlock_batch_give(ZLockBatch *batch);
extern void zlock_batch_finish(ZLockBatch *batch);

/* Whether this is the row that was given last, and is locked already. */
extern bool zlock_batch_holds(const ZLockBatch *batch, Relation rel, ItemPointerData tid);

/* Call before a scan of `rel` reads `block`, which may be long before it gives a row. */
extern void zlock_batch_before_page(ZLockBatch *batch, Relation rel, BlockNumber block);

/* After an error: whether earlier rows are yet to be locked, and locking them. */
extern bool zlock_batch_owes(const ZLockBatch *batch);
extern void zlock_batch_settle(ZLockBatch *batch);

#endif
