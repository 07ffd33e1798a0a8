/*
 * Batching. A statement that writes many rows keeps them in private memory, and writes a page's
 * worth at once, with one look-up, one lock and one WAL record. That takes a statement in which
 * nothing can tell: no trigger, RETURNING or user's function may meet a row before it is written.
 * The access method is not told of these, so a hook looks at the plan.
 */
#ifndef ZHEAP_STATEMENT_H
#define ZHEAP_STATEMENT_H

#include "compat.h"

#include "executor/execdesc.h"

typedef struct ZInsertBatch ZInsertBatch;
typedef struct ZChangeBatch ZChangeBatch;

typedef struct ZStatement {
    QueryDesc *query;
    SubTransactionId subxact;
    int rows; /* written one by one, until the plan has been judged */
    ZInsertBatch *inserts;
    ZChangeBatch *changes;
} ZStatement;

/* The innermost running query; NULL if a utility statement is further in. */
extern ZStatement *zstatement;

/* Makes `inner`, which may be NULL, the current one. Returns the one to restore afterwards. */
extern ZStatement *zstatement_enter(ZStatement *inner);

/* Writes what is left, at the statement's successful end. */
extern void zstatement_finish(void);

/* The batch that a row inserted into `rel` may join, or NULL. `bulk` fills a new table. */
extern ZInsertBatch *zstatement_inserts(Relation rel, CommandId cid, int options, bool bulk);

/* Counts an update or delete, and may give the statement a batch for those to come. */
extern void zstatement_note_change(Relation rel, CommandId cid);

#endif
