/*
 * Giving each query its ZStatement, and preparing the scans that need more than callbacks.
 */
#include "hooks/executor.h"

#include "exec/ctids.h"
#include "exec/known_keys.h"
#include "exec/scan_watch.h"
#include "exec/xmin_users.h"
#include "hooks/foreign_keys.h"
#include "hooks/old_snapshots.h"
#include "index/bitmap.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

static ExecutorRun_hook_type next_run_hook;
static ExecutorFinish_hook_type next_finish_hook;

static bool prepare_scans(PlanState *node, void *unused)
{
    ScanState *scan = (ScanState *)node;
    bool reorders = IsA(node, IndexScanState) && ((IndexScanState *)node)->iss_NumOrderByKeys > 0;

    zold_snapshots_check_node(node);
    if ((reorders || IsA(node, BitmapHeapScanState)) && ztuple_is_zheap(scan->ss_ScanTupleSlot)) {
        MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);

        if (reorders)
            zscan_watch(scan)->reorder = zreorder_create((IndexScanState *)node);
        else
            zbitmap_prepare_scan((BitmapHeapScanState *)node);
        MemoryContextSwitchTo(caller);
    }
    return planstate_tree_walker(node, prepare_scans, NULL);
}

static void executor_run(QueryDesc *query, ScanDirection direction, uint64 count COMPAT_RUN_PARAMS)
{
    ZStatement statement = {.query = query,
                            .subxact = GetCurrentSubTransactionId(),
                            .may_batch = true,
                            .runs_to_end = count == 0 && ScanDirectionIsForward(direction)};
    PlannedStmt *plan = query->plannedstmt;

    zstatement_enter(&statement);
    PG_TRY();
    {
        if (!query->already_executed) {
            statement.names_xmin = zxmin_users_prepare(plan);
            prepare_scans(query->planstate, NULL);
            zctid_prepare_plan(&statement);
            zknown_keys_prepare(query);
            zlate_indexes_begin(&statement.targets.late, query);
        }
        (next_run_hook ? next_run_hook : standard_ExecutorRun)(query, direction,
                                                               count COMPAT_RUN_ARGUMENTS);
        zstatement_finish(&statement);
        zlate_indexes_end(&statement.targets.late);
        zold_snapshots_check_routed(query);
    }
    PG_CATCH();
    {
        query->plannedstmt = plan;
        zstatement_fail(&statement);
        PG_RE_THROW();
    }
    PG_END_TRY();
    query->plannedstmt = plan;
    zstatement_leave(&statement);
}

static void executor_finish(QueryDesc *query)
{
    ExecutorFinish_hook_type finish = next_finish_hook ? next_finish_hook : standard_ExecutorFinish;

    zforeign_keys_take_over(query->estate);
    if (likely(!query->plannedstmt->hasModifyingCTE)) {
        finish(query);
        return;
    }

    /* A WITH query that nobody has read does its writing only now. */
    ZStatement statement = {.query = query};

    zstatement_enter(&statement);
    PG_TRY();
    {
        finish(query);
    }
    PG_FINALLY();
    {
        zstatement_leave(&statement);
    }
    PG_END_TRY();
}

void zexecutor_install(void)
{
    next_run_hook = ExecutorRun_hook;
    ExecutorRun_hook = executor_run;
    next_finish_hook = ExecutorFinish_hook;
    ExecutorFinish_hook = executor_finish;
}
