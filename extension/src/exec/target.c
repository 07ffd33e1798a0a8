/*
 * Finding a table among a running plan's result relations, and reading the plan.
 */
#include "exec/target.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

static bool reads_ctid(Node *node, void *unused)
{
    if (node != NULL && IsA(node, Var))
        return ((const Var *)node)->varattno == SelfItemPointerAttributeNumber;
    return expression_tree_walker(node, reads_ctid, NULL);
}

/* Every result relation has the same expressions. */
static bool node_shows_tid(const Plan *plan)
{
    const ModifyTable *node = (const ModifyTable *)plan;

    return plan != NULL && IsA(plan, ModifyTable) &&
           ((node->returningLists != NIL && reads_ctid(linitial(node->returningLists), NULL)) ||
            (node->withCheckOptionLists != NIL &&
             reads_ctid(linitial(node->withCheckOptionLists), NULL)));
}

static bool plan_shows_tid(const PlannedStmt *plan)
{
    bool shows = node_shows_tid(plan->planTree);
    ListCell *cell;

    foreach (cell, plan->subplans)
        shows |= node_shows_tid(lfirst(cell));
    return shows;
}

/* Several parts of a statement may write one table. Prefers one that has opened its indexes. */
static ResultRelInfo *find_table(const EState *estate, Relation rel)
{
    const List *lists[] = {estate->es_opened_result_relations,
                           estate->es_tuple_routing_result_relations};
    ListCell *cell;

    for (Size i = 0; i < lengthof(lists); i++) {
        foreach (cell, lists[i]) {
            ResultRelInfo *table = lfirst(cell);

            if (table->ri_RelationDesc == rel &&
                (table->ri_IndexRelationDescs != NULL || !rel->rd_rel->relhasindex))
                return table;
        }
    }
    return NULL;
}

/* `updated` is NULL if the statement's columns are not known. */
static bool may_fire(const Trigger *trigger, const Bitmapset *updated)
{
    bool names_column = trigger->tgnattr == 0 || updated == NULL;

    for (int i = 0; i < trigger->tgnattr; i++)
        names_column |=
            bms_is_member(trigger->tgattr[i] - FirstLowInvalidHeapAttributeNumber, updated);
    return TRIGGER_FOR_UPDATE(trigger->tgtype) && ztrigger_reads_row(trigger) && names_column;
}

static void describe(ZTarget *target, QueryDesc *query, Relation rel)
{
    ResultRelInfo *table = query != NULL ? find_table(query->estate, rel) : NULL;
    const TriggerDesc *triggers = rel->trigdesc;

    *target =
        (ZTarget){.relid = RelationGetRelid(rel), .indexes = {table, table ? query->estate : NULL}};
    if (triggers == NULL)
        return;
    target->triggers.queues_rows = ztable_queues_rows(rel);
    const Bitmapset *updated =
        target->triggers.queues_rows && table != NULL && !query->plannedstmt->hasModifyingCTE
            ? ExecGetAllUpdatedCols(table, query->estate)
            : NULL;

    target->triggers.shows_tid = query != NULL && plan_shows_tid(query->plannedstmt);
    target->triggers.tests_tid = ztable_triggers_test_tid(rel);
    for (int i = 0; i < triggers->numtriggers; i++) {
        target->triggers.fires |= may_fire(&triggers->triggers[i], updated);
        target->triggers.checks_keys |=
            RI_FKey_trigger_type(triggers->triggers[i].tgfoid) == RI_TRIGGER_FK;
    }
}

ZTarget *ztarget_of(ZTargets *targets, QueryDesc *query, Relation rel, ZTarget *spare)
{
    ZAssert(zlock_holds_none());
    Oid relid = RelationGetRelid(rel);
    ZTarget *target = query != NULL ? &targets->first : spare;
    bool known = query != NULL && target->relid == relid;

    if (query != NULL && !known && OidIsValid(target->relid)) {
        if (targets->others == NULL)
            targets->others = hash_create("zheap targets", 16,
                                          &(HASHCTL){.keysize = sizeof(Oid),
                                                     .entrysize = sizeof(ZTarget),
                                                     .hcxt = query->estate->es_query_cxt},
                                          HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
        target = hash_search(targets->others, &relid, HASH_ENTER, &known);
    }
    if (!known) {
        describe(target, query, rel);
        if (target->indexes.table != NULL && target->indexes.table == targets->late.indexes.table)
            target->late = &targets->late;
    }
    return target;
}

ZIndexes ztarget_indexes(ZTarget *target, Relation rel, const ZColumnSet *keys)
{
    ZAssert(zlock_holds_none());
    if (target->late != NULL)
        zlate_indexes_open_for(target->late, keys);
    if (target->indexes.table != NULL)
        return target->indexes;
    EState *estate = CreateExecutorState();
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    ResultRelInfo *table = makeNode(ResultRelInfo);

    InitResultRelInfo(table, rel, 0, NULL, 0);
    ExecOpenIndices(table, false);
    MemoryContextSwitchTo(caller);
    target->is_private = true;
    return target->indexes = (ZIndexes){table, estate};
}

void ztarget_done(ZTarget *target)
{
    if (!target->is_private)
        return;
    ExecCloseIndices(target->indexes.table);
    FreeExecutorState(target->indexes.estate);
    target->indexes.table = NULL;
    target->is_private = false;
}

bool ztarget_is_returning(const QueryDesc *query, const TupleTableSlot *slot)
{
    ListCell *cell;

    if (query == NULL || !plan_shows_tid(query->plannedstmt))
        return false;
    foreach (cell, query->estate->es_opened_result_relations)
        if (((const ResultRelInfo *)lfirst(cell))->ri_ReturningSlot == slot)
            return true;
    return false;
}
