/*
 * Transaction ids with their epoch.
 */
#ifndef ZHEAP_SHARED_XID8_H
#define ZHEAP_SHARED_XID8_H

#include "page/page.h"

static inline ZXid zxid_next(void)
{
#ifdef PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY
    return *(volatile ZXid *)&TransamVariables->nextXid.value;
#else
    return U64FromFullTransactionId(ReadNextFullTransactionId());
#endif
}

/* Adds the epoch to an xid that is within 2^31 of the next one. */
static inline ZXid zxid_widen(TransactionId xid)
{
    ZXid next = zxid_next();

    return next + (int32)(xid - (TransactionId)next);
}

/*
 * The xid for a recovery conflict with the snapshots that miss `xid`. None is needed for one so old
 * that its low half could seem new.
 */
static inline TransactionId zxid_as_conflict(ZXid xid)
{
    if (xid < FirstNormalTransactionId || xid + ((ZXid)1 << 30) < zxid_next())
        return InvalidTransactionId;
    return TransactionIdIsNormal((TransactionId)xid) ? (TransactionId)xid : MaxTransactionId;
}

/* Whether an xid from a page can be real. Any other must not reach pg_xact or the lock manager. */
static inline bool zxid_is_assigned(ZXid xid)
{
    static ZXid known_next;

    if (unlikely(xid >= known_next))
        known_next = zxid_next();
    return xid < known_next && TransactionIdIsNormal((TransactionId)xid);
}

/* The same for a mere bound on xids. That of an overflow page may run a little ahead. */
static inline bool zxid_is_plausible(ZXid bound)
{
    return zxid_is_assigned(bound) || bound < zxid_next() + ((ZXid)1 << 20);
}

#endif
