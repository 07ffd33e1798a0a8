/*
 * Finding room for more slots of a table page, in proportion to its writers.
 */
#ifndef ZHEAP_MVCC_SEGMENTS_H
#define ZHEAP_MVCC_SEGMENTS_H

#include "mvcc/view.h"

/*
 * Gives the page, which must be locked exclusively, a first segment with a free slot. `xid` is the
 * current subtransaction's. Load the view again afterwards.
 */
extern void zsegments_grow(ZView *view, ZXid xid);

#endif
