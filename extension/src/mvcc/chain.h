/*
 * Following one slot's chain, newest record first, through what an observer misses.
 *
 * Whoever sees a slot's occupant sees all earlier ones, because each had left the proc array before
 * the next came. So a walk ends at the first link that the observer sees. On the way it takes every
 * jump that passes none of its rows.
 */
#ifndef ZHEAP_MVCC_CHAIN_H
#define ZHEAP_MVCC_CHAIN_H

#include "mvcc/events.h"
#include "mvcc/lens.h"

/* What the chains of one page share while they are walked. */
typedef struct ZWalk {
    ZView *view;
    ZLens lens;
    ZUndoReader reader;
    uint64 bound; /* no later record names the row */

    /* A chain pauses below `floor`: at its next event, and once `steps` reaches `tired`, anywhere.
     */
    uint64 floor;
    uint64 tired;

    ZEvents events;
    uint64 steps;          /* records read */
    uint64 reached;        /* the lowest change number passed */
    ZXid newest_seen;      /* the newest xid, not below the mark, at which a chain was left */
    XLogRecPtr commit_lsn; /* of the commits at which chains were left */
    bool gave_up;          /* at the lens's limit, so the events are of no use */
    bool met_own_change;

    /* A status was looked up after the page was copied, and the transaction had committed. */
    bool met_late_commit;

    /*
     * A bound on xids whose records were discarded by force, or 0. Unless they are coarse,
     * ZLENS_SNAPSHOT and ZLENS_LATEST raise 72000 instead.
     */
    ZXid lost;
} ZWalk;

/* A place in a chain. */
typedef struct ZChain {
    ZLink link;
    uint64 below; /* the record there has a lower change number */
    ZXidStatus status;
    int slot;
    bool changed_row; /* the transaction has, in a later record */

    /* If `link` is the row's only record within a near jump: where that jump leads. Else 0. */
    uint64 then_below;
    ZLink then;
} ZChain;

/* Walks from a slot that is not frozen. Returns true if the chain has paused, at `*chain`. */
extern bool zchain_start(ZWalk *walk, int slot, ZChain *chain);
extern bool zchain_resume(ZWalk *walk, ZChain *chain);

/* Call if the view has lost overflow slots. */
extern void zchain_judge_lost_overflow(ZWalk *walk);

#endif
