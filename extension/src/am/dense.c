#include "am/dense.h"

#include "am/callbacks.h"
#include "am/options.h"
#include "page/page.h"

#include "access/amapi.h"
#include "access/relscan.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"

static int64 get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap)
{
    int64 count = 0;

    for (; scan->indexRelation->rd_indam->amgettuple(scan, ForwardScanDirection); count++) {
        CHECK_FOR_INTERRUPTS();
        if (ItemPointerGetOffsetNumber(&scan->xs_heaptid) <= ZPAGE_PLAIN_ROWS)
            tbm_add_tuples(bitmap, &scan->xs_heaptid, 1, scan->xs_recheck);
        else
            tbm_add_page(bitmap, ItemPointerGetBlockNumber(&scan->xs_heaptid));
    }
    return count;
}

/* An open index has its own copy of its method's routines, and keeps it through invalidations. */
static bool redirect_indexes(PlanState *plan, void *unused)
{
    Relation index =
        IsA(plan, BitmapIndexScanState) ? ((BitmapIndexScanState *)plan)->biss_RelationDesc : NULL;

    if (index != NULL && index->rd_indam->amgettuple != NULL)
        index->rd_indam->amgetbitmap = get_bitmap;
    return planstate_tree_walker(plan, redirect_indexes, NULL);
}

static bool find_bitmap_scans(PlanState *plan, void *unused)
{
    Relation table =
        IsA(plan, BitmapHeapScanState) ? ((ScanState *)plan)->ss_currentRelation : NULL;

    if (table != NULL && table->rd_tableam == zheap_routine() && zoptions_of(table).dense)
        redirect_indexes(outerPlanState(plan), NULL);
    return planstate_tree_walker(plan, find_bitmap_scans, NULL);
}

void zdense_prepare_plan(PlanState *plan)
{
    find_bitmap_scans(plan, NULL);
}

void zdense_check_index(Relation table, Relation index)
{
    if (index->rd_indam->amgettuple == NULL && !compat_index_summarizes(index) &&
        zoptions_of(table).dense)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("dense table \"%s\" cannot have %s index \"%s\"",
                       RelationGetRelationName(table), get_am_name(index->rd_rel->relam),
                       RelationGetRelationName(index)),
                errdetail("That kind of index cannot find more than %d rows on a page.",
                          (int)ZPAGE_PLAIN_ROWS));
}
