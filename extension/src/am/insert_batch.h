/*
 * Inserted rows that wait in private memory. See statement.h.
 */
#ifndef ZHEAP_INSERT_BATCH_H
#define ZHEAP_INSERT_BATCH_H

#include "am/statement.h"
#include "mvcc/insert.h"

#include "access/xlog.h"

extern ZInsertBatch *zinsert_batch_create(MemoryContext memory, Relation rel, CommandId cid,
                                          int options, bool bulk);

extern bool zinsert_batch_is_for(const ZInsertBatch *batch, Relation rel, CommandId cid);

extern bool zinsert_batch_is_open(const ZInsertBatch *batch);

/* The image must need no TOASTing. */
extern void zinsert_batch_add(ZInsertBatch *batch, ZImage image);

extern void zinsert_batch_flush(ZInsertBatch *batch);

/*
 * Shows the rows to a subtransaction that began within the statement. They are written under its
 * xid, and kept, to be written again if it aborts. No row joins afterwards.
 */
extern void zinsert_batch_lend(ZInsertBatch *batch);

/* Writes rows as a table insert with these options does, and counts them. Returns the xid. */
extern TransactionId zinsert_images(Relation rel, CommandId cid, int options, ZInsert insert);

static inline bool zinsert_is_decoded(Relation rel, int options)
{
    return RelationIsLogicallyLogged(rel) && !(options & TABLE_INSERT_NO_LOGICAL);
}

#endif
