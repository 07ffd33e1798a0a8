/*
 * What became of a transaction.
 */
#ifndef ZHEAP_XID_H
#define ZHEAP_XID_H

#include "undo/store.h"

typedef enum ZXidStatus {
    ZXID_UNKNOWN,   /* not looked up */
    ZXID_FROZEN,    /* below the mark, or no xid at all */
    ZXID_COMMITTED, /* and gone from the proc array */
    ZXID_MINE,
    ZXID_RUNNING,
    ZXID_ABORTED
} ZXidStatus;

static inline bool zxid_is_open(ZXidStatus status)
{
    return status == ZXID_RUNNING || status == ZXID_MINE;
}

/* For an xid at or above the mark. */
extern ZXidStatus zxid_status(ZUndo *undo, ZXid xid);

/* The same, for an xid that a snapshot shows to have ended. This spares the proc array. */
extern ZXidStatus zxid_outcome(ZUndo *undo, ZXid xid);

extern bool zxid_is_mine(ZXid xid);

/* Adds the epoch to an xid that is within 2^31 of the next one. */
extern ZXid zxid_widen(TransactionId xid);

extern const char *zxid_status_name(ZXidStatus status);

#endif
