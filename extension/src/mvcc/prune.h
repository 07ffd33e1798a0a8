/*
 * Compaction: winning back the space of deleted rows and slack that no snapshot needs.
 * All of these need the exclusive lock.
 */
#ifndef ZHEAP_PRUNE_H
#define ZHEAP_PRUNE_H

#include "mvcc/history.h"
#include "shared/counters.h"

typedef struct ZPruneResult {
    int removed;       /* rows and dead line pointers */
    int live;          /* counting uncommitted inserts, and not uncommitted deletes */
    int recently_dead; /* deleted, but still needed */
    bool all_visible;  /* but for dead line pointers */
    TransactionId conflict;
} ZPruneResult;

/*
 * Whether no index can point into the table; the caller must have locked out index builds. A DROP
 * INDEX may yet be rolled back, so only VACUUM, which clears relhasindex, ends an index's claim.
 */
extern bool zprune_is_unindexed(Relation rel);

/* `unindexed` frees line pointers as well. */
extern ZPruneResult zprune(ZView *view, bool unindexed, ZCounters *counters);

/* Prunes if the page's hint says that it may be worth walking undo. */
extern bool zprune_if_due(ZView *view, bool unindexed, ZCounters *counters);

/* Frees dead line pointers that no index points to any more. */
extern void zprune_free_pointers(ZView *view, const ItemPointerData *tids, int count);

extern void zprune_set_all_visible(ZView *view, TransactionId conflict);

#endif
