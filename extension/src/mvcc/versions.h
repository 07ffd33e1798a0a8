/*
 * A private copy of a page, and every version of its rows that an observer misses. This is for work
 * that runs arbitrary code on each: index builds, table rewrites and the functions that show rows.
 */
#ifndef ZHEAP_MVCC_VERSIONS_H
#define ZHEAP_MVCC_VERSIONS_H

#include "mvcc/history.h"

typedef struct ZPageHistory {
    Relation rel;
    ZUndo *undo;
    BufferAccessStrategy strategy;
    ZLensKind kind;
    MemoryContext page_memory;

    ZXid lost;     /* a bound on the transactions left out of any page so far, or 0 */
    ZXid newest;   /* who sees this xid and all before it misses no commit on those pages */
    ZXid left_out; /* the newest commit behind which a version was skipped, or 0 */

    /* A short history is read once for all rows. In a long one, each row finds its own way. */
    bool is_short;
    bool reads_all; /* every version will be wanted, so all that fits in memory counts as short */
    ZEvents events;
    int *order;                     /* the events, by row */
    int starts[ZPAGE_MAX_ROWS + 2]; /* of each row in that */
    int next;

    ZView view; /* of `page` */
    ZHistory history;
    PGAlignedBlock page;
} ZPageHistory;

/* For ZLENS_HORIZON or ZLENS_RETAINED. It lives in a child of the current memory context. */
extern ZPageHistory *zpage_history_create(Relation rel, ZLensKind kind,
                                          BufferAccessStrategy strategy);
extern void zpage_history_free(ZPageHistory *page);

/* With `one_row`, the caller wants no more than that, so nothing is read ahead. */
extern void zpage_history_load(ZPageHistory *page, BlockNumber block, bool one_row);

/* If the copy has gone stale, loads it anew and returns true: then read the last row again. */
extern bool zpage_history_refresh(ZPageHistory *page);

/* Starts on the changes to a row, newest first. zpage_history_next returns NULL after the last. */
extern void zpage_history_start(ZPageHistory *page, OffsetNumber offset);
extern const ZEvent *zpage_history_next(ZPageHistory *page, OffsetNumber offset);

/*
 * The horizon and the mark go by xid and not by the order of commits, and may rise during a walk.
 * So later changes to a row may be missing from its history. Then every snapshot sees this one too,
 * and it must not be taken back in `row`.
 */
extern bool zpage_history_is_over(ZPageHistory *page, const ZEvent *event, ZRow row);

/*
 * Takes that change back in a copy of the row. Returns false if the older version no longer fits: a
 * backend with a newer horizon has trimmed the row, so nobody needs that version.
 */
extern bool zpage_history_revert(const ZPageHistory *page, const ZEvent *event, ZRow row);

/* For work whose result would give wrong rows to the snapshots that need what was left out. */
extern void zpage_history_admit_loss(const ZPageHistory *page);

/* For standbys: who sees this xid and all before it needs no version that was left out. Or 0. */
extern ZXid zpage_history_bound(const ZPageHistory *page);

/*
 * Goes through the versions of one row that are not rolled back, newest first. Once it finds that
 * undo was discarded by force, it leaves committed changes out.
 */
typedef struct ZVersionWalk {
    ZPageHistory *page;
    OffsetNumber offset;
    ZRow row;            /* the current version */
    const ZEvent *born;  /* the change that made it, or NULL if that is older than the history */
    const ZEvent *ended; /* the change that replaced or deleted it, or NULL */

    ZEvent ended_copy;
    PGAlignedBlock row_copy;
} ZVersionWalk;

extern bool zversions_first(ZVersionWalk *walk, ZPageHistory *page, OffsetNumber offset);
extern bool zversions_next(ZVersionWalk *walk);

#endif
