/*
 * The version of a row that an observer sees: a copy of the row, with unseen changes taken back.
 */
#ifndef ZHEAP_READ_H
#define ZHEAP_READ_H

#include "mvcc/old_pages.h"

/* It may point into the page, so it lasts only while that is locked and no other is built. */
typedef struct ZVersion {
    ZRow row;     /* flagged as deleted if it does not exist for the observer */
    uint64 as_of; /* the page's change number at which this was the row */
} ZVersion;

/* The row as the page has it, and as it was before the changes in `history`. */
extern ZVersion zread_newest(ZView *view, OffsetNumber offset);
extern ZVersion zread_before(ZView *view, OffsetNumber offset, const ZHistory *history);

/* For any kind of snapshot. Reports the read to SERIALIZABLE, and fills in a dirty snapshot. */
extern bool zread_row(ZView *view, OffsetNumber offset, Snapshot snapshot, ZVersion *version);

/* Whether no snapshot can see the row again. `conflict` is raised to what a standby must wait for.
 */
extern bool zread_is_dead(ZView *view, OffsetNumber offset, GlobalVisState *horizon,
                          ZXid *conflict);

/* A page as one observer sees it. */
typedef struct ZPageCopy {
    int count;
    OffsetNumber visible[ZPAGE_MAX_ROWS];
    int dead;       /* deleted rows and dead line pointers, for the statistics */
    bool is_newest; /* no change was taken back */
    ZOldPage old;
} ZPageCopy;

/*
 * With an MVCC snapshot, SERIALIZABLE hears of what was missed. With NULL, shows what is committed
 * or ours. Only `offsets` are considered, unless `noffsets` is negative.
 */
extern void zread_page(ZView *view, Snapshot snapshot, const OffsetNumber *offsets, int noffsets,
                       ZPageCopy *copy);

/* Goes through the versions of one row that are not rolled back, newest first. */
typedef struct ZVersionWalk {
    ZView *view;
    const ZHistory *history;
    OffsetNumber offset;
    int next;
    ZRow row;            /* the current version; the walk changes it */
    const ZEvent *born;  /* the change that made it, or NULL if that is older than the history */
    const ZEvent *ended; /* the change that replaced or deleted it, or NULL */
} ZVersionWalk;

/* `page` is a private copy of the view's page. The view need not be locked any more. */
extern bool zversions_first(ZVersionWalk *walk, ZView *view, Page page, const ZHistory *history,
                            OffsetNumber offset);
extern bool zversions_next(ZVersionWalk *walk);

/*
 * For a history that goes back further than any snapshot does. Returns false if the older version
 * no longer fits: a backend with a newer horizon has trimmed the row, so nobody needs that version.
 */
extern bool zread_try_revert(const ZView *view, ZRow row, const ZHistory *history,
                             const ZEvent *event);

#endif
