/*
 * Replacing an open index's way to fill a bitmap.
 */
#include "index/bitmap.h"

#include "index/dense.h"
#include "row/index_shape.h"
#include "row/options.h"
#include "row/tag.h"
#include "shared/settling.h"

#include "access/amapi.h"
#include "access/relscan.h"
#include "access/table.h"

#define BATCH_ENTRIES 256

/* The copy of a plan that rechecks a changed row is not prepared, so its scan has no table. */
static int64 get_rows(IndexScanDesc scan, TIDBitmap *bitmap)
{
    amgettuple_function next = scan->indexRelation->rd_indam->amgettuple;
    bool has_table = scan->heapRelation != NULL;
    ItemPointerData tids[BATCH_ENTRIES];
    int64 total = 0;

    if (!has_table)
        scan->heapRelation = table_open(scan->indexRelation->rd_index->indrelid, NoLock);
    for (bool more = next(scan, ForwardScanDirection); more;) {
        bool recheck = scan->xs_recheck;
        int count = 0;

        do {
            tids[count++] = ztid_plain(scan->xs_heaptid);
            more = next(scan, ForwardScanDirection);
        } while (more && count < BATCH_ENTRIES && scan->xs_recheck == recheck);
        tbm_add_tuples(bitmap, tids, count, recheck);
        total += count;
        CHECK_FOR_INTERRUPTS();
    }
    if (!has_table) {
        table_close(scan->heapRelation, NoLock);
        scan->heapRelation = NULL;
    }
    return total;
}

/* Only through AND and OR: a scan's keys may have subplans, on other tables. */
static List *index_scans(PlanState *plan)
{
    List *scans = NIL;

    if (IsA(plan, BitmapIndexScanState))
        return list_make1(((BitmapIndexScanState *)plan)->biss_ScanDesc);
    bool is_and = IsA(plan, BitmapAndState);
    int count = is_and ? ((BitmapAndState *)plan)->nplans : castNode(BitmapOrState, plan)->nplans;
    PlanState **inputs =
        is_and ? ((BitmapAndState *)plan)->bitmapplans : ((BitmapOrState *)plan)->bitmapplans;

    for (int i = 0; i < count; i++)
        scans = list_concat(scans, index_scans(inputs[i]));
    return scans;
}

void zbitmap_prepare_scan(BitmapHeapScanState *node)
{
    List *scans = index_scans(outerPlanState(node));
    ListCell *cell;

    zsettling_watch();
    if (zoptions_of(node->ss.ss_currentRelation).dense) {
        zdense_prepare_scan(node, scans);
        return;
    }
    /* An open index has its own copy of its routines, and keeps it through invalidations. */
    foreach (cell, scans) {
        IndexScanDesc scan = lfirst(cell);

        if (zindex_may_be_versioned(scan->indexRelation)) {
            scan->indexRelation->rd_indam->amgetbitmap = get_rows;
            scan->heapRelation = node->ss.ss_currentRelation;
        }
    }
}
