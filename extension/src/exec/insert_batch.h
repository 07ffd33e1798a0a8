/*
 * Inserted rows that wait in private memory. See statement.h.
 */
#ifndef ZHEAP_EXEC_INSERT_BATCH_H
#define ZHEAP_EXEC_INSERT_BATCH_H

#include "exec/late_entries.h"

typedef struct ZInsertBatch ZInsertBatch;

/* `entries` is NULL for a table without indexes. */
extern ZInsertBatch *zinsert_batch_create(MemoryContext memory, Relation rel, CommandId cid,
                                          int options, bool bulk, ZLateEntries *entries);

extern bool zinsert_batch_is_for(const ZInsertBatch *batch, Relation rel, CommandId cid);

extern bool zinsert_batch_is_open(const ZInsertBatch *batch);

/* The image must need no TOASTing. */
extern void zinsert_batch_add(ZInsertBatch *batch, ZImage image);

extern void zinsert_batch_flush(ZInsertBatch *batch);

/* Whether a flush could raise a constraint's violation. */
extern bool zinsert_batch_owes_entries(const ZInsertBatch *batch);

/*
 * Shows the rows to a subtransaction that began within the statement. They are written under its
 * xid, and kept, to be written again if it aborts. No row joins afterwards.
 */
extern void zinsert_batch_lend(ZInsertBatch *batch);

#endif
