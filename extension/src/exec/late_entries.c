/*
 * Judging whether an INSERT's entries may come late, and making them.
 */
#include "exec/late_entries.h"

#include "exec/purity.h"
#include "row/tuple.h"

#include "executor/executor.h"

struct ZLateEntries {
    ResultRelInfo *table;
    EState *estate;
    int nindexes;
    TupleTableSlot *row;
    ExprContext *context;
};

static bool may_come_late(ModifyTableState *node)
{
    const ResultRelInfo *table = node->resultRelInfo;
    int constraints = 0;

    for (int i = 0; i < table->ri_NumIndices; i++) {
        const IndexInfo *index = table->ri_IndexRelationInfo[i];

        if (zpurity_may_tell((Node *)index->ii_Expressions) ||
            zpurity_may_tell((Node *)index->ii_Predicate))
            return false;
        constraints += index->ii_Unique || index->ii_ExclusionOps != NULL;
    }
    /*
     * A violation that comes late has used up more of a sequence. A table's only constraint is as a
     * rule on the sequence's own column, where there is none.
     */
    return !zpurity_plan_may_act(&node->ps, constraints <= 1);
}

ZLateEntries *zlate_entries_create(ModifyTableState *node)
{
    ZAssert(node->operation == CMD_INSERT && node->resultRelInfo->ri_NumIndices > 0);
    if (!may_come_late(node))
        return NULL;
    EState *estate = node->ps.state;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    ZLateEntries *entries = palloc(sizeof(ZLateEntries));

    *entries = (ZLateEntries){
        .table = node->resultRelInfo,
        .estate = estate,
        .nindexes = node->resultRelInfo->ri_NumIndices,
        .row = ExecInitExtraTupleSlot(
            estate, RelationGetDescr(node->resultRelInfo->ri_RelationDesc), &ztuple_ops),
        .context = CreateExprContext(estate),
    };
    MemoryContextSwitchTo(caller);
    return entries;
}

void zlate_entries_take_over(ZLateEntries *entries, bool ours)
{
    entries->table->ri_NumIndices = ours ? 0 : entries->nindexes;
}

void zlate_entries_insert(ZLateEntries *entries, const ZInsert *rows)
{
    Relation rel = entries->table->ri_RelationDesc;
    EState *estate = entries->estate;
    /* The executor is in the middle of a row, and its memory for that must stay. */
    ExprContext *executors = estate->es_per_tuple_exprcontext;
    MemoryContext caller = MemoryContextSwitchTo(entries->context->ecxt_per_tuple_memory);
    const ZOrigin origin = {.relid = RelationGetRelid(rel)};

    estate->es_per_tuple_exprcontext = entries->context;
    zlate_entries_take_over(entries, false);
    for (int i = 0; i < rows->count; i++) {
        CHECK_FOR_INTERRUPTS();
        ztuple_store(entries->row, rel, rows->images[i], rows->tids[i], &origin);
        /* A deferred constraint would be a trigger. */
        if (compat_insert_entries(entries->table, entries->row, estate) != NIL)
            elog(ERROR, "a batched zheap row needs a deferred check");
        ResetExprContext(entries->context);
    }
    estate->es_per_tuple_exprcontext = executors;
    MemoryContextSwitchTo(caller);
}
