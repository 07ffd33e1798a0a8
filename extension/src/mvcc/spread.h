/*
 * Spreading a small, busy table over more pages. Heap's updates do that as a side effect. Rows that
 * stay in place would have all their writers queue for the locks of a few pages, for good.
 */
#ifndef ZHEAP_MVCC_SPREAD_H
#define ZHEAP_MVCC_SPREAD_H

#include "mvcc/write.h"

/* Where an update would take its row. */
typedef struct ZSpread {
    bool is_due; /* the rest is unset without this */
    bool may_extend;
    BlockNumber block; /* InvalidBlockNumber for a new page */
    int rows;          /* that it has; ZPAGE_MAX_ROWS if no page with room was found */
} ZSpread;

/* For a new image of this length. Call before the row's page is locked: it may read others. */
extern ZSpread zspread_plan(const ZWriter *writer, Size len, bool follows_other_rows);

/* Call for each gripped row that could stay in place. Returns whether to move it, as planned. */
extern bool zspread_judge(const ZWriter *writer, ZView *view, ZSpread *spread);

#endif
