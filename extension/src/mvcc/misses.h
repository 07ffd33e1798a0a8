/*
 * What a grip must know of a row's history, in bounded memory. Of changes that would be judged
 * alike, the oldest decides, so the others are dropped; only the newest of all always stays.
 */
#ifndef ZHEAP_MVCC_MISSES_H
#define ZHEAP_MVCC_MISSES_H

#include "mvcc/events.h"

typedef struct ZMiss {
    ZEvent event;
    bool under_lock; /* its transaction had locked the old version FOR UPDATE */
    bool shared;     /* and had locked the row in another subtransaction */
} ZMiss;

typedef struct ZMisses {
    int count;
    ZEvent lockers[LockTupleExclusive + 1]; /* the oldest running one of each mode, or xid 0 */
    bool was_exclusive; /* a committed transaction's FOR UPDATE was among them */
    ZMiss changes[64];  /* newest first */
} ZMisses;

static inline void zmisses_init(ZMisses *misses)
{
    misses->count = 0;
    misses->was_exclusive = false;
    for (Size i = 0; i < lengthof(misses->lockers); i++)
        misses->lockers[i].xid = 0;
}

/* Both add what is older than all so far. */
extern void zmisses_add(ZMisses *misses, const ZEvent *event);
extern void zmisses_append(ZMisses *misses, const ZMisses *older);

/*
 * Whether KEY SHARE may pass over a change. It may not if the change took the strongest lock. As on
 * heap, that includes an update of a row that its transaction had locked FOR UPDATE. Heap makes one
 * exception, and so do we: for a change that is not the first one missed (`is_first`), if the
 * transaction has locked the row in another subtransaction than the one that changed it.
 */
static inline bool zmiss_keeps_key(const ZMiss *miss, bool is_first)
{
    return miss->event.mode != LockTupleExclusive &&
           (!miss->under_lock || (miss->shared && !is_first));
}

/* The oldest running lock of at least that mode, or NULL. */
extern const ZEvent *zmisses_locker(const ZMisses *misses, LockTupleMode weakest);

#endif
