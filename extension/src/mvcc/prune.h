/*
 * Compaction: winning back the space of deleted rows and slack that no snapshot needs. Whatever
 * takes a view here needs it locked exclusively.
 */
#ifndef ZHEAP_MVCC_PRUNE_H
#define ZHEAP_MVCC_PRUNE_H

#include "mvcc/history.h"
#include "shared/counters.h"

typedef struct ZPruneResult {
    int removed;       /* deleted rows that nobody needs, even if they are kept for now */
    int live;          /* counting uncommitted inserts, and not uncommitted deletes */
    int recently_dead; /* deleted, but still needed */
    int stale;         /* of the live ones */
    int ndead;
    ZRowSet dead;     /* what is left only because an index may point to it */
    bool all_visible; /* but for stale and dead rows */
    bool has_changed; /* the page's rows */
    ZXid newest_seen; /* as in ZWalk */
} ZPruneResult;

/* What becomes of a deleted row that nobody needs. */
typedef enum ZPruneDepth {
    ZDEPTH_NOTHING, /* it stays for now, and so do its keys */
    ZDEPTH_ROW,     /* its line pointer stays, for the indexes */
    ZDEPTH_POINTER  /* there is no index */
} ZPruneDepth;

typedef struct ZPruneTask {
    ZPruneDepth depth;
    bool by_mark;     /* not by the horizon; this raises no recovery conflict */
    ZRowBits freed;   /* dead rows whose index entries are gone */
    ZRowBits settled; /* stale rows whose old entries are */
} ZPruneTask;

/*
 * Whether no index can point into the table; the caller must have locked out index builds. A DROP
 * INDEX may yet be rolled back, so an index counts until VACUUM has cleared relhasindex. Hold no
 * page's lock.
 */
extern bool zprune_is_unindexed(Relation rel);

static inline ZLens zprune_lens(ZView *view, bool by_mark, OffsetNumber offset)
{
    return by_mark ? zlens_retained(offset) : zlens_horizon(zview_horizon(view), offset);
}

extern ZPruneResult zprune(ZView *view, const ZPruneTask *task, ZCounters *counters);

/* Whether the page's hint allows that a deleted row is past the horizon. Any lock will do. */
extern bool zprune_is_due(const ZView *view, GlobalVisState *horizon);

/* `unindexed` frees line pointers as well. */
extern bool zprune_if_due(ZView *view, bool unindexed, ZCounters *counters);

/* Removes only what lies below the mark, which raises no recovery conflict. For the discard. */
extern bool zprune_forgotten(ZView *view, bool unindexed, ZCounters *counters);

/* Has standbys cancel the snapshots that miss `conflict`, and changes nothing. */
extern void zprune_log_conflict(ZView *view, ZXid conflict);

/* While undo is kept for standbys, lowers the xid to the last change of `rows`; with NULL, of any.
 */
extern ZXid zprune_narrow_conflict(ZView *view, const ZRowSet *rows, ZXid newest_seen);

/* Returns false if it was so already. */
extern bool zprune_set_all_visible(ZView *view, ZXid newest_seen);

#endif
