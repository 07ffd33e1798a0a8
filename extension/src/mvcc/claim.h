/*
 * Finding a row and waiting until it may be changed or locked. UPDATE, DELETE and row locks all
 * come this way, and get the answers that heap would give.
 */
#ifndef ZHEAP_CLAIM_H
#define ZHEAP_CLAIM_H

#include "mvcc/read.h"
#include "mvcc/trail.h"
#include "mvcc/write.h"

typedef struct ZClaim {
    /* The request. */
    ItemPointerData tid; /* follows the row, with `follow` */
    Snapshot snapshot;   /* picks the version that is meant; NULL means the newest */
    CommandId cid;       /* our own changes from this command on come after that version */
    Snapshot crosscheck;
    LockTupleMode mode;
    LockWaitPolicy wait;
    XLTW_Oper purpose;
    bool follow; /* pass over committed changes, to the newest version */

    /* If set, picks `mode` from the version that is meant. It runs under the page lock. */
    LockTupleMode (*choose_mode)(void *state, ZImage version);
    void *state;

    /* If set, the row is what this transaction made of one on which we took KEY SHARE. */
    ZXid mover;

    /* The outcome. Whatever it is, the page stays locked until zclaim_release. */
    ZView view;
    ZVersion version;
    bool traversed;
    bool mover_aborted;
    TM_FailureData failure;

    /* KEY SHARE passes over a move that keeps the key, and must go on to lock the new row. */
    ZEvent passed_move; /* xid 0 if there was none */
    ItemPointerData moved_to;

    ZTrail trail;
    LOCKMODE queued; /* the tuple lock that keeps our place among the waiters, or NoLock */
} ZClaim;

extern TM_Result zclaim(const ZWriter *writer, ZClaim *claim);
extern void zclaim_release(ZClaim *claim);

static inline OffsetNumber zclaim_offset(const ZClaim *claim)
{
    return ItemPointerGetOffsetNumberNoCheck(&claim->tid);
}

static inline ItemPointerData zevent_moved_to(const ZHistory *history, const ZEvent *move)
{
    ItemPointerData tid;

    memcpy(&tid, zevent_payload(history, move), sizeof(tid));
    return tid;
}

#endif
