/*
 * Counting updates, in zheap's counters and in the server's statistics.
 */
#ifndef ZHEAP_ROW_COUNTS_H
#define ZHEAP_ROW_COUNTS_H

#include "mvcc/write.h"

/* Tells our counters and the server's. `outcome` is ZCOUNT_IN_PLACE, or why the row moved. */
/* An update that `renews` index entries counts those itself. */
extern void zcounts_update(const ZWriter *writer, ZCounter outcome, bool renews, bool new_page);

/* Call before PREPARE TRANSACTION. */
extern void zcounts_before_prepare(void);

/* Counts an update that changed the length of a row's image. */
extern void zcounts_resize(const ZWriter *writer, Size old_len, Size new_len);

/* Call before a commit, and after any abort: growth that is rolled back needs no room. */
extern void zcounts_end_growth(bool is_kept);

#endif
