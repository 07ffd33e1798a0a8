/*
 * A page as one observer sees it. The view must be locked, and may be let go of for a while.
 */
#ifndef ZHEAP_MVCC_READ_PAGE_H
#define ZHEAP_MVCC_READ_PAGE_H

#include "mvcc/old_pages.h"

typedef struct ZPageCopy {
    int count;
    OffsetNumber visible[ZPAGE_MAX_ROWS];
    int dead; /* deleted rows and dead line pointers, for the statistics */
    ZOldPage old;
} ZPageCopy;

/*
 * With an MVCC snapshot, SERIALIZABLE hears of what was missed. With NULL, shows what is committed
 * or ours. Unless `noffsets` is negative, only the rows at `offsets` are right in the copy.
 */
extern void zread_page(ZView *view, Snapshot snapshot, const OffsetNumber *offsets, int noffsets,
                       ZPageCopy *copy);

/* For when zold_page_charge says so. */
extern void zread_page_to_keep(ZView *view, Snapshot snapshot);

#endif
