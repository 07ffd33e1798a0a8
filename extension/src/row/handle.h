/*
 * Handles: versions of a row that a queued trigger will read back, later and under any snapshot. A
 * handle counts this transaction's updates of the row, so it needs nothing on the page, and
 * ROLLBACK TO leaves it true. The view must be locked.
 */
#ifndef ZHEAP_ROW_HANDLE_H
#define ZHEAP_ROW_HANDLE_H

#include "mvcc/read.h"
#include "row/tag.h"

/* Counts the updates in place, up to `most`. Says whether the transaction has inserted the row. */
extern int zhandle_count(ZView *view, OffsetNumber offset, int most, bool *inserted);

/* `*ended_by` gets the xid that has replaced or deleted the version, if one has. */
extern ZVersion zhandle_read(ZView *view, ItemPointerData handle, TransactionId *ended_by);

#endif
