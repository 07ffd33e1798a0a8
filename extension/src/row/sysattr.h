/*
 * xmin, xmax, cmin and cmax. A row stores at most its xmin; the rest is looked up in undo on
 * demand.
 */
#ifndef ZHEAP_ROW_SYSATTR_H
#define ZHEAP_ROW_SYSATTR_H

#include "mvcc/events.h"
#include "mvcc/view.h"

/* Where the row came from, which is all that its system columns need. */
typedef struct ZOrigin {
    Oid relid;                 /* invalid for a row that is in no table */
    TransactionId stored_xmin; /* from its trailer */
    uint64 as_of;              /* the page's change number at which this was the row */
    TransactionId xmin;        /* if we are known to have written it */
    TransactionId xmax;
    CommandId cid; /* of that write */
    bool scanned;
    bool is_foreign; /* known not to be the current transaction's */
    /*
     * The server is about to read xmin, for a foreign key or ON CONFLICT, to see if the row is
     * ours.
     */
    bool own_xmin_only;
} ZOrigin;

static inline void zsysattr_set_birth(ZOrigin *origin, const ZEvent *own)
{
    origin->xmin = (TransactionId)own->xid;
    origin->cid = own->cid;
}

/* Finds out whether the version is our own while its page is locked, which spares a later visit. */
extern void zsysattr_learn_owner(ZOrigin *origin, ZView *view, OffsetNumber offset);

/* Raises an error once the answer is discarded: forgotten xids must never compare equal. */
extern Datum zsysattr_get(const ZOrigin *origin, ItemPointerData tid, int attnum);

/* The version's xmin if the current transaction wrote it, or else FrozenTransactionId. */
extern TransactionId zsysattr_own_xmin(const ZOrigin *origin, ItemPointerData tid);

/* For a heap tuple of the version. An xmin that is not known is frozen, and such a cmin is 0. */
extern void zsysattr_fill_header(ZOrigin origin, ItemPointerData tid, HeapTupleHeader header);

#endif
