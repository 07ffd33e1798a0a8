/*
 * Pages as a snapshot saw them, kept where their rows were costly to read, within work_mem.
 *
 * What a snapshot sees of other transactions never changes, so it pays for a busy page once. A
 * later snapshot may use a kept row too, while it misses the change that ended that version.
 *
 * SERIALIZABLE uses only such ended versions, and hears of who ended them. It must hear of a later
 * writer too if that is the row's first SERIALIZABLE one, so it uses none where levels are mixed.
 */
#ifndef ZHEAP_MVCC_OLD_PAGES_H
#define ZHEAP_MVCC_OLD_PAGES_H

#include "mvcc/chain.h"

typedef struct ZOldPage {
    PGAlignedBlock page; /* first, so that a scan may read a little beyond its last row */
    uint64 as_of[ZPAGE_MAX_ROWS + 1];  /* the change number at which each row was as here */
    ZXid ended_by[ZPAGE_MAX_ROWS + 1]; /* who changed it next, if `as_of` is not the page's */
} ZOldPage;

/* Whether anything may be kept. */
extern bool zold_pages_in_use;

/* Finds a kept row; its data is NULL if the page did not have it. It lasts until a page is kept. */
extern bool zold_page_row(ZView *view, Snapshot snapshot, OffsetNumber offset, ZRow *row,
                          uint64 *as_of);

/*
 * `old` is a copy of the view's page. Puts kept versions into it, and leaves in `rows` those that
 * still need a walk. Returns whether there were any.
 */
extern bool zold_page_restore(ZView *view, Snapshot snapshot, ZOldPage *old, ZRowSet *rows);

extern bool zold_page_add_cost(const ZWalk *walk);

/* Counts a finished walk. Returns true once a page's walks have cost as much as keeping it would.
 */
static inline bool zold_page_charge(const ZWalk *walk)
{
    return unlikely(walk->steps >= 8) && zold_page_add_cost(walk);
}

/* Copies the page, which must have no record of the current transaction. */
extern void zold_page_keep(const ZView *view, Snapshot snapshot, const ZOldPage *old);

/* Call as a transaction ends. The next snapshot may have the same xids, and yet see our commit. */
extern void zold_pages_end_transaction(void);

#endif
