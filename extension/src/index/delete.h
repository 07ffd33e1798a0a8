/*
 * Telling an index which of its entries point to rows that no snapshot can see.
 */
#ifndef ZHEAP_INDEX_DELETE_H
#define ZHEAP_INDEX_DELETE_H

#include "compat.h"

/* The callback index_delete_tuples. */
extern TransactionId zindex_find_deletable(Relation rel, TM_IndexDeleteOp *op);

#endif
