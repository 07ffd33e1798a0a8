/*
 * What belongs to one running statement. The server tells a callback nothing of the statement that
 * it serves, so the callback asks here, and hands the answer down as an argument.
 *
 * A statement that writes many rows may keep them in a batch, in private memory, and write a page's
 * worth with one lock and one WAL record. That is allowed only where nothing could tell: no
 * trigger, RETURNING or user's function may meet a row before it is written. The plan shows whether
 * that is so.
 */
#ifndef ZHEAP_EXEC_STATEMENT_H
#define ZHEAP_EXEC_STATEMENT_H

#include "exec/change_batch.h"
#include "exec/ctid_flow.h"
#include "exec/insert_batch.h"
#include "exec/lock_batch.h"
#include "exec/lookups.h"
#include "exec/recheck.h"
#include "exec/target.h"

#include "executor/execdesc.h"

/* A version that an update in place has just replaced, and that no trigger will queue. */
typedef struct ZReplaced {
    Relation rel; /* NULL if there is none */
    ItemPointerData tid;
    TransactionId xmax;
    bool is_foreign; /* as in ZOrigin */
} ZReplaced;

typedef struct ZStatement {
    QueryDesc *query; /* NULL for a utility statement, and outside any statement */
    struct ZStatement *outer;
    SubTransactionId subxact;
    bool may_batch;   /* its plan is yet to be judged */
    bool runs_to_end; /* rather than for some rows of a cursor */
    int rows;         /* written one by one until then */
    bool names_xmin;
    ZCtidFlow written_ctids;
    ZInsertBatch *inserts;
    ZChangeBatch *changes;
    ZLockBatch *locks;
    ZLookups lookups;
    ZRecheck recheck;
    ZReplaced replaced;
    ZTargets targets;
} ZStatement;

/* The innermost one; never NULL. Only what the server calls may call this. */
extern ZStatement *zstatement_current(void);

/* A hook calls these around a statement. */
extern void zstatement_enter(ZStatement *statement);
extern void zstatement_leave(ZStatement *statement);

/*
 * Leaves after an error. A batch's rows came before the one that failed, so they get their waits
 * and errors first, as on heap.
 */
extern void zstatement_fail(ZStatement *statement);

/* Writes what is left in its batch, at the statement's successful end. */
extern void zstatement_finish(ZStatement *statement);

/* The batch that a row inserted into `rel` may join, or NULL. `bulk` fills a new table. */
extern ZInsertBatch *zstatement_inserts(ZStatement *statement, Relation rel, CommandId cid,
                                        int options, bool bulk);

/* Call before a scan reads a page, with no lock held. */
static inline void zstatement_before_page(ZStatement *statement, Relation rel, BlockNumber block)
{
    if (unlikely(statement->changes != NULL))
        zchange_batch_before_page(statement->changes, rel, block);
    if (unlikely(statement->locks != NULL))
        zlock_batch_before_page(statement->locks, rel, block);
}

/* Call before a row is locked. Returns whether a batch has done that. */
extern bool zstatement_has_locked(ZStatement *statement, Relation rel, ItemPointerData tid,
                                  LockTupleMode mode);

/*
 * Call before an update or delete that joins no batch. It may wait for a row, so the batch's
 * earlier rows are written first. If one of those has lost its bet, this returns false and fills
 * `failure`: the scan will give the row again, and TM_SelfModified has the executor pass over it
 * for now.
 */
extern bool zstatement_before_change(ZStatement *statement, Relation rel, CommandId cid,
                                     TM_FailureData *failure);

#endif
