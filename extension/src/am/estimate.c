/*
 * Estimating a table's pages and rows for the planner.
 */
#include "am/estimate.h"

#include "page/page.h"
#include "row/options.h"
#include "row/table.h"

void zestimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                    double *all_visible)
{
    /* The guess for a new table is arbitrary, so let it be heap's, and give the same plans. */
    if (rel->rd_rel->reltuples < 0 && RelationGetNumberOfBlocks(rel) < ZTABLE_NEW_BLOCKS) {
        GetHeapamTableAmRoutine()->relation_estimate_size(rel, widths, pages, rows, all_visible);
        return;
    }
    table_block_relation_estimate_size(rel, widths, pages, rows, all_visible,
                                       ZPAGE_NEED(ZIMAGE_HEADER),
                                       ZPAGE_CAPACITY(ZPAGE_DEFAULT_SLOTS));
    if (rel->rd_rel->reltuples < 0)
        *rows = Min(*rows,
                    (double)*pages * (zoptions_of(rel).dense ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS));
}
