/*
 * xmin, xmax, cmin and cmax. Rows do not store them, so they are looked up in undo on demand.
 */
#ifndef ZHEAP_SYSATTR_H
#define ZHEAP_SYSATTR_H

#include "am/slot.h"

/* Raises an error once the answer is discarded: forgotten xids must never compare equal. */
extern Datum zsysattr_get(const ZOrigin *origin, ItemPointerData tid, int attnum);

/* The version's xmin if the current transaction wrote it, or else FrozenTransactionId. */
extern TransactionId zsysattr_own_xmin(const ZOrigin *origin, ItemPointerData tid);

#endif
