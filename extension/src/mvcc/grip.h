/*
 * Getting a grip on a row: finding it, waiting until nobody is in the way, and keeping its page
 * locked so that it can be changed or locked. UPDATE, DELETE and row locks all come this way, and
 * get the answers that heap would give.
 */
#ifndef ZHEAP_MVCC_GRIP_H
#define ZHEAP_MVCC_GRIP_H

#include "mvcc/read.h"
#include "mvcc/trail.h"
#include "mvcc/write.h"

typedef struct ZGrip {
    /* The request. */
    ItemPointerData tid; /* follows the row, with `follow` */
    Snapshot snapshot;   /* picks the version that is meant; NULL means the newest */
    CommandId cid;       /* our own changes from this command on come after that version */
    Snapshot crosscheck;
    Buffer hint; /* for zbuffer_reread */
    LockTupleMode mode;
    LockWaitPolicy wait;
    XLTW_Oper purpose;
    bool follow;   /* pass over committed changes, to the newest version */
    bool gives_up; /* with TM_WouldBlock, even where heap would wait whatever `wait` says */

    /* If set, picks `mode` from the version that is meant. It runs under the page lock. */
    LockTupleMode (*choose_mode)(void *state, ZImage version);
    void *state;

    /* While KEY SHARE follows a row that was moved: the transaction that moved it here. Else 0. */
    ZXid mover;

    /* The outcome. Whatever it is, the page stays locked until zgrip_release. */
    ZView view;
    ZVersion version;
    bool traversed;     /* `follow` has passed over a change */
    bool mover_aborted; /* so the row here is no successor, and must not be locked */
    TM_FailureData failure;

    /* KEY SHARE passes over a move that keeps the key, and must go on to lock the new row. */
    ZEvent passed_move; /* xid 0 if there was none */

    ZTrail trail;
    LOCKMODE queued; /* the tuple lock that keeps our place among the waiters, or NoLock */
} ZGrip;

/* Hold no lock: it may wait. Returns with the page locked, exclusively if the result is TM_Ok. */
extern TM_Result zgrip_take(const ZWriter *writer, ZGrip *grip);
extern void zgrip_release(ZGrip *grip);

static inline OffsetNumber zgrip_offset(const ZGrip *grip)
{
    return ItemPointerGetOffsetNumberNoCheck(&grip->tid);
}

#endif
