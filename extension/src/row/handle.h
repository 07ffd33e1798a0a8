/*
 * Handles: versions of a row that a queued trigger will read back, later and under any snapshot. A
 * handle counts this transaction's updates of the row, so it needs nothing on the page, and
 * ROLLBACK TO leaves it true. A view must be locked.
 */
#ifndef ZHEAP_ROW_HANDLE_H
#define ZHEAP_ROW_HANDLE_H

#include "mvcc/read.h"
#include "row/sysattr.h"
#include "row/tag.h"

/* Counts the updates in place, up to `most`. Says whether the transaction has inserted the row. */
extern int zhandle_count(ZView *view, OffsetNumber offset, int most, bool *inserted);

/* The image lasts as long as a ZVersion does. */
extern ZImage zhandle_read(ZView *view, ItemPointerData handle, ZOrigin *origin);

/*
 * Triggers mostly read the two versions of the update that has just been made, so these are kept.
 * Call the first before an update in place whose old version has handle `number`, and the second
 * if that has succeeded.
 */
extern void zhandle_keep_old(int number, ZImage image);
extern void zhandle_keep_new(const ZView *view, ZImage image);

/* The same as zhandle_read, without the page. The image has no data unless the version is kept. */
extern ZImage zhandle_recall(Relation rel, ItemPointerData handle, ZOrigin *origin);

#endif
