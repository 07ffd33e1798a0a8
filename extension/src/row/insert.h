/*
 * Writing new rows that are ready to be stored, whether one by one or from a batch.
 */
#ifndef ZHEAP_ROW_INSERT_H
#define ZHEAP_ROW_INSERT_H

#include "mvcc/insert.h"

/* Writes the rows as a table insert with these options does, and counts them. Returns the xid. */
extern TransactionId zinsert_images(Relation rel, CommandId cid, int options, ZInsert insert);

/* A palloc'd copy of a bare image, with that xid in its trailer. */
extern ZImage zinsert_with_xmin(ZImage image, TransactionId xmin);

#endif
