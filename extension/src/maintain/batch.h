/*
 * One batch of a pass of purge: the next pages that are not all-visible, and their index entries,
 * by search or by a bulk pass, whichever is the cheaper.
 */
#ifndef ZHEAP_MAINTAIN_BATCH_H
#define ZHEAP_MAINTAIN_BATCH_H

#include "maintain/cleaning.h"
#include "maintain/purge.h"

/* What a bulk pass over the table's indexes costs. */
typedef struct ZBulkCost {
    uint64 pages;
    uint64 rows; /* from so many on, it is no dearer than searching for them */
} ZBulkCost;

extern ZBulkCost zbatch_bulk_cost(const ZCleaning *cleaning);

/* Returns whether it has left rows held, for zsearch_release. */
extern bool zbatch_purge(ZPurge *purge, ZCleaning *cleaning);

#endif
