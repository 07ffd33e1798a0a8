/*
 * System columns for nearest-neighbour scans.
 *
 * An index scan that rechecks distances queues rows as heap tuples, and they come back to its slot
 * as bare values. This gives them their TID and origin again, for system columns and row locks.
 */
#ifndef ZHEAP_EXEC_REORDER_H
#define ZHEAP_EXEC_REORDER_H

#include "row/tuple.h"

#include "nodes/execnodes.h"

typedef struct ZReorder ZReorder;

extern ZReorder *zreorder_create(IndexScanState *node);

/* Call when the node's row is about to join its queue, and when one has come back. */
extern void zreorder_note(ZReorder *reorder);
extern void zreorder_restore(ZReorder *reorder);

#endif
