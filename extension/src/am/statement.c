#include "am/statement.h"

#include "am/change_batch.h"
#include "am/insert_batch.h"
#include "am/purity.h"

#include "access/xact.h"
#include "nodes/memnodes.h"

/* A shorter statement is not worth a look at its plan. */
#define ROWS_BEFORE_BATCHING 16

ZStatement *zstatement;

ZStatement *zstatement_enter(ZStatement *inner)
{
    ZStatement *outer = zstatement;

    /* One of the server's own functions may run a query, which must see the rows so far. */
    if (outer != NULL && outer->inserts != NULL) {
        if (outer->subxact == GetCurrentSubTransactionId())
            zinsert_batch_flush(outer->inserts);
        else
            zinsert_batch_lend(outer->inserts);
    }
    zstatement = inner;
    return outer;
}

void zstatement_finish(void)
{
    if (zstatement->inserts != NULL)
        zinsert_batch_flush(zstatement->inserts);
    if (zstatement->changes != NULL && !zchange_batch_is_empty(zstatement->changes))
        elog(ERROR, "a zheap scan ended with changes unwritten");
}

/* The plan's top node, if it does nothing but write `rel`, and needs nothing back. */
static ModifyTableState *plain_writer(Relation rel, CommandId cid)
{
    QueryDesc *query = zstatement->query;
    ModifyTableState *node = (ModifyTableState *)query->planstate;

    if (!IsA(node, ModifyTableState) || query->plannedstmt->hasModifyingCTE ||
        query->estate->es_output_cid != cid || node->mt_nrels != 1 ||
        node->mt_transition_capture != NULL)
        return NULL;
    const ResultRelInfo *target = node->resultRelInfo;

    return target->ri_RelationDesc == rel && target->ri_TrigDesc == NULL &&
                   target->ri_projectReturning == NULL && target->ri_WithCheckOptions == NIL &&
                   !zpurity_table_may_tell(rel)
               ? node
               : NULL;
}

static bool can_batch_inserts(Relation rel, CommandId cid, bool bulk)
{
    QueryDesc *query = zstatement->query;

    /*
     * The plan depends on every function in it that is not the server's own, but not on those in a
     * domain's checks. Each use of a domain leaves a callback on the query's memory.
     */
    if (query->plannedstmt->invalItems != NIL || query->estate->es_query_cxt->reset_cbs != NULL ||
        rel->rd_rel->relhasindex)
        return false;
    if (bulk)
        return query->dest->mydest == DestIntoRel || query->dest->mydest == DestTransientRel;
    const ModifyTableState *node = plain_writer(rel, cid);

    return node != NULL && node->operation == CMD_INSERT;
}

static inline bool is_time_to_judge(void)
{
    return zstatement != NULL && zstatement->rows <= ROWS_BEFORE_BATCHING &&
           ++zstatement->rows > ROWS_BEFORE_BATCHING;
}

ZInsertBatch *zstatement_inserts(Relation rel, CommandId cid, int options, bool bulk)
{
    if (unlikely(is_time_to_judge()) && can_batch_inserts(rel, cid, bulk))
        zstatement->inserts =
            zinsert_batch_create(zstatement->query->estate->es_query_cxt, rel, cid, options, bulk);
    return zstatement && zstatement->inserts && zinsert_batch_is_for(zstatement->inserts, rel, cid)
               ? zstatement->inserts
               : NULL;
}

/* Rows that turn out to have changed are given to the executor again, so that must be harmless. */
void zstatement_note_change(Relation rel, CommandId cid)
{
    ModifyTableState *node = unlikely(is_time_to_judge()) ? plain_writer(rel, cid) : NULL;

    if (node == NULL || (node->operation != CMD_UPDATE && node->operation != CMD_DELETE) ||
        zstatement->query->plannedstmt->subplans != NIL || !IsA(outerPlanState(node), SeqScanState))
        return;
    const ScanState *scan = &castNode(SeqScanState, outerPlanState(node))->ss;

    if (scan->ss_currentRelation == rel && !zpurity_may_tell((Node *)scan->ps.plan->qual) &&
        !zpurity_may_tell((Node *)scan->ps.plan->targetlist))
        zstatement->changes = zchange_batch_create(node, (ZScan *)scan->ss_currentScanDesc);
}
