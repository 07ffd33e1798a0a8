/*
 * Pages as one snapshot sees them, kept where they were costly to rebuild. What a snapshot sees of
 * other transactions never changes, so an old one pays for a busy page once, not for every read.
 */
#ifndef ZHEAP_OLD_PAGES_H
#define ZHEAP_OLD_PAGES_H

#include "mvcc/history.h"

typedef struct ZOldPage {
    PGAlignedBlock page; /* first, so that a scan may read a little beyond its last row */
    uint64 as_of[ZPAGE_MAX_ROWS + 1]; /* the change number at which each row was as here */
} ZOldPage;

/* Returns NULL if the page is not kept. */
extern const ZOldPage *zold_page_find(ZView *view, Snapshot snapshot);

/* Whether a walk of this history was so long that the page should be kept. */
extern bool zold_page_is_due(ZView *view, const ZHistory *history);

/* Copies the page. The result lasts until the next call. */
extern const ZOldPage *zold_page_keep(ZView *view, Snapshot snapshot, const ZOldPage *page);

/* At the end of a transaction, whose own commit a snapshot's xids do not show. */
extern void zold_pages_forget(void);

#endif
