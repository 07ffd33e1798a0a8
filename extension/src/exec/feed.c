/*
 * Taking a scan node over, and giving its rows again.
 */
#include "exec/feed.h"

#include "exec/purity.h"
#include "row/fetch.h"

#include "access/xact.h"

List *zfeed_index_conditions(const Plan *plan)
{
    if (IsA(plan, IndexScan))
        return ((const IndexScan *)plan)->indexqualorig;
    return IsA(plan, BitmapHeapScan) ? ((const BitmapHeapScan *)plan)->bitmapqualorig : NIL;
}

bool zfeed_suits(const PlanState *node, Relation rel)
{
    const Plan *plan = node->plan;

    if (IsA(plan, IndexScan) ? ((const IndexScan *)plan)->indexorderby != NIL
                             : !IsA(plan, BitmapHeapScan) && !IsA(plan, SeqScan))
        return false;
    return ((const ScanState *)node)->ss_currentRelation == rel && node->ps_ProjInfo != NULL &&
           node->state->es_snapshot->snapshot_type == SNAPSHOT_MVCC &&
           !zpurity_may_tell((Node *)zfeed_index_conditions(plan)) &&
           !zpurity_may_tell((Node *)plan->qual) && !zpurity_may_tell((Node *)plan->targetlist);
}

void zfeed_attach(ZFeed *feed, ScanState *node, ExecProcNodeMtd give)
{
    ZAssert(ztuple_is_zheap(node->ss_ScanTupleSlot));
    feed->node = node;
    feed->run = node->ps.ExecProcNodeReal;
    feed->ended = false;
    feed->block = InvalidBlockNumber;
    feed->streak = feed->last_streak = feed->next = feed->count = 0;
    ExecSetExecProcNode(&node->ps, give);
}

void zfeed_detach(ZFeed *feed)
{
    ExecSetExecProcNode(&feed->node->ps, feed->run);
}

TupleTableSlot *zfeed_project(ZFeed *feed)
{
    ExprContext *context = feed->node->ps.ps_ExprContext;

    ResetExprContext(context);
    context->ecxt_scantuple = feed->node->ss_ScanTupleSlot;
    return ExecProject(feed->node->ps.ps_ProjInfo);
}

TupleTableSlot *zfeed_dequeue(ZFeed *feed)
{
    ZAssert(feed->next < feed->count);
    ScanState *node = feed->node;

    if (!zfetch_row(node->ss_currentRelation, feed->queue[feed->next++],
                    node->ps.state->es_snapshot, node->ss_ScanTupleSlot, InvalidBuffer))
        elog(ERROR, "a row that a zheap scan has given is gone from its snapshot");
    return zfeed_project(feed);
}

void zfeed_claim_queued(ZFeed *feed, LockTupleMode mode, LockWaitPolicy wait)
{
    const EState *estate = feed->node->ps.state;
    bool is_strict = IsolationUsesXactSnapshot();

    while (feed->next < feed->count) {
        TM_FailureData failure;
        TM_Result result = table_tuple_lock(
            feed->node->ss_currentRelation, &feed->queue[feed->next++], estate->es_snapshot,
            feed->node->ss_ScanTupleSlot, estate->es_output_cid, mode, wait,
            TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS |
                (is_strict ? 0 : TUPLE_LOCK_FLAG_FIND_LAST_VERSION),
            &failure);

        if (is_strict && (result == TM_Updated || result == TM_Deleted))
            ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("could not serialize access due to concurrent update"));
    }
}
