/*
 * Tracing a ctid through a plan's expressions, from the scan to wherever it leaves.
 */
#include "exec/ctid_flow.h"

#include "exec/ctid_tests.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

/* In place of a range table index: the rows that a RETURNING list reads. */
#define WRITTEN_ROWS 0

/* One column of a node's result. Without these, a chain of nodes would take exponential time. */
typedef struct Traced {
    const PlanState *node;
    int64 column;
    ZCtidShare share;
} Traced;

typedef struct Trace {
    const ZFamilies *families;
    Index family;
    Bitmapset *params; /* the executor's parameters that may hold one of the ctids */
    HTAB *traced;      /* made on demand; valid while `params` stays the same */
    ZCtidFlow flow;
} Trace;

/* The state of a walk over one expression of `node`. */
typedef struct Look {
    Trace *trace;
    PlanState *node;
    ZCtidShare share;
} Look;

static bool look_at(Node *expression, void *state);

static void raise_share(ZCtidShare *share, ZCtidShare found)
{
    *share = Max(*share, found);
}

static ZCtidShare share_in(Trace *trace, PlanState *node, void *expression)
{
    Look look = {trace, node};

    look_at(expression, &look);
    return look.share;
}

static ZCtidShare trace_output(Trace *trace, PlanState *node, AttrNumber column)
{
    ZCtidShare share = ZCTIDS_NONE;
    ListCell *cell;

    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    bool writes = IsA(node, ModifyTableState);
    List *returning = writes ? ((ModifyTable *)node->plan)->returningLists : NIL;

    foreach (cell, returning != NIL ? linitial(returning) : node->plan->targetlist) {
        TargetEntry *entry = lfirst(cell);

        if (column == 0 ? !entry->resjunk : entry->resno == column)
            raise_share(&share, share_in(trace, node, entry->expr));
    }
    return share;
}

/* The share in one column of the node's result or, for column 0, in any that is not junk. */
static ZCtidShare share_in_output(Trace *trace, PlanState *node, AttrNumber column)
{
    Traced key = {node, column};
    bool found;

    if (node == NULL)
        return ZCTIDS_NONE;
    /* A scan's own columns lead no further, and most plans have nothing else. */
    if (zplan_scans_table(node) || IsA(node, ModifyTableState))
        return trace_output(trace, node, column);
    if (trace->traced == NULL) {
        HASHCTL control = {.keysize = offsetof(Traced, share),
                           .entrysize = sizeof(Traced),
                           .hcxt = CurrentMemoryContext};

        trace->traced = hash_create("zheap traced columns", 16, &control,
                                    HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    }
    Traced *entry = hash_search(trace->traced, &key, HASH_ENTER, &found);

    if (!found)
        entry->share = trace_output(trace, node, column);
    return entry->share;
}

static void forget_traced(Trace *trace)
{
    hash_destroy(trace->traced);
    trace->traced = NULL;
}

static ZCtidShare share_in_any(Trace *trace, PlanState **inputs, int count, AttrNumber column)
{
    ZCtidShare share = ZCTIDS_NONE;

    for (int i = 0; i < count && share != ZCTIDS_ALL; i++)
        raise_share(&share, share_in_output(trace, inputs[i], column));
    return share;
}

static ZCtidShare share_in_var(Trace *trace, PlanState *node, const Var *var)
{
    AttrNumber column = var->varattno;
    PlanState *both[] = {outerPlanState(node), innerPlanState(node)};

    if (IsA(node, AppendState))
        return share_in_any(trace, ((AppendState *)node)->appendplans,
                            ((AppendState *)node)->as_nplans, column);
    if (IsA(node, MergeAppendState))
        return share_in_any(trace, ((MergeAppendState *)node)->mergeplans,
                            ((MergeAppendState *)node)->ms_nplans, column);
    if (IsA(node, RecursiveUnionState) || IsA(node, SetOpState))
        return share_in_any(trace, both, 2, column);
    /* MERGE calls its only input the inner one. */
    if (var->varno == OUTER_VAR || var->varno == INNER_VAR)
        return share_in_output(trace, both[var->varno == INNER_VAR && !IsA(node, ModifyTableState)],
                               column);
    if (IsA(node, SubqueryScanState))
        return share_in_output(trace, ((SubqueryScanState *)node)->subplan, column);
    if (IsA(node, CteScanState))
        return share_in_output(trace, ((CteScanState *)node)->cteplanstate, column);

    bool is_ours = zfamily_of(trace->families, var->varno) == trace->family ||
                   (trace->family == WRITTEN_ROWS && IsA(node, ModifyTableState));

    return is_ours && column == SelfItemPointerAttributeNumber ? ZCTIDS_ALL : ZCTIDS_NONE;
}

static PlanState *plan_of(const PlanState *node, const SubPlan *subplan)
{
    return list_nth(node->state->es_subplanstates, subplan->plan_id - 1);
}

static bool look_at(Node *expression, void *state)
{
    Look *look = state;
    ZCtidShare found = ZCTIDS_NONE;

    if (expression == NULL)
        return false;
    if (IsA(expression, Var)) {
        found = share_in_var(look->trace, look->node, (Var *)expression);
    } else if (IsA(expression, Param)) {
        const Param *param = (Param *)expression;

        if (param->paramkind == PARAM_EXEC && bms_is_member(param->paramid, look->trace->params))
            found = ZCTIDS_ALL;
    } else if (IsA(expression, SubPlan)) {
        if (exprType(expression) != BOOLOID)
            found = share_in_output(look->trace, plan_of(look->node, (SubPlan *)expression), 0);
    } else if (IsA(expression, Aggref)) {
        const Aggref *aggregate = (Aggref *)expression;

        if (aggregate->aggtype != INT8OID)
            found = share_in(look->trace, look->node, aggregate->args);
        if (aggregate->aggtype == TIDOID)
            found = Min(found, ZCTIDS_FEW);
    } else if (!(IsA(expression, OpExpr) || IsA(expression, ScalarArrayOpExpr)) ||
               exprType(expression) != BOOLOID) {
        return expression_tree_walker(expression, look_at, look);
    }
    raise_share(&look->share, found);
    return false;
}

static void add_params(Trace *trace, const List *params)
{
    ListCell *cell;

    foreach (cell, params)
        trace->params = bms_add_member(trace->params, lfirst_int(cell));
}

/* Finds where an expression hands ctids on: to a user's function, or to a subquery. */
static bool find_calls(Node *expression, void *state)
{
    const Look *look = state;
    const FuncExpr *call = (FuncExpr *)expression;
    const SubPlan *subplan = (SubPlan *)expression;

    if (expression == NULL)
        return false;
    if (IsA(expression, FuncExpr) && call->funcid >= FirstNormalObjectId)
        raise_share(&look->trace->flow.returned, share_in(look->trace, look->node, call->args));
    if (IsA(expression, SubPlan) && share_in(look->trace, look->node, subplan->args) != ZCTIDS_NONE)
        add_params(look->trace, subplan->parParam);
    return expression_tree_walker(expression, find_calls, state);
}

static void trace_params(Trace *trace, PlanState *node)
{
    ListCell *cell;

    foreach (cell, node->plan->initPlan) {
        const SubPlan *subplan = lfirst(cell);

        if (subplan->subLinkType != CTE_SUBLINK &&
            share_in_output(trace, plan_of(node, subplan), 0) != ZCTIDS_NONE)
            add_params(trace, subplan->setParam);
    }
    foreach (cell, IsA(node, NestLoopState) ? ((NestLoop *)node->plan)->nestParams : NIL) {
        const NestLoopParam *param = lfirst(cell);

        if (share_in(trace, node, param->paramval) != ZCTIDS_NONE)
            trace->params = bms_add_member(trace->params, param->paramno);
    }
}

static void trace_writes(Trace *trace, PlanState *node)
{
    const ModifyTable *plan = (ModifyTable *)node->plan;
    ListCell *cell;

    if (plan->operation == CMD_INSERT || plan->operation == CMD_UPDATE)
        raise_share(&trace->flow.stored, share_in_output(trace, outerPlanState(node), 0));
    foreach (cell, plan->mergeActionLists != NIL ? linitial(plan->mergeActionLists) : NIL)
        raise_share(&trace->flow.stored,
                    share_in(trace, node, lfirst_node(MergeAction, cell)->targetList));
}

static bool trace_node(PlanState *node, void *state)
{
    Look look = {state, node};

    trace_params(state, node);
    find_calls((Node *)node->plan->targetlist, &look);
    find_calls((Node *)node->plan->qual, &look);
    if (IsA(node, NestLoopState) || IsA(node, HashJoinState) || IsA(node, MergeJoinState))
        find_calls((Node *)((Join *)node->plan)->joinqual, &look);
    if (IsA(node, FunctionScanState))
        find_calls((Node *)((FunctionScan *)node->plan)->functions, &look);
    if (IsA(node, ModifyTableState))
        trace_writes(state, node);
    return planstate_tree_walker(node, trace_node, state);
}

ZCtidFlow zctid_flow_of(const QueryDesc *query, const ZFamilies *families, Index table)
{
    bool fills_table =
        query->dest->mydest == DestIntoRel || query->dest->mydest == DestTransientRel;
    Trace trace = {families, zfamily_of(families, table)};
    int known;

    /* A parameter may be read by a node that was visited before the one that sets it. */
    do {
        known = bms_num_members(trace.params);
        forget_traced(&trace);
        trace_node(query->planstate, &trace);
    } while (bms_num_members(trace.params) > known);
    raise_share(fills_table ? &trace.flow.stored : &trace.flow.returned,
                share_in_output(&trace, query->planstate, 0));
    forget_traced(&trace);
    return trace.flow;
}

ZCtidFlow zctid_flow_of_written(const QueryDesc *query, const ZFamilies *families)
{
    return query->plannedstmt->resultRelations != NIL ? zctid_flow_of(query, families, WRITTEN_ROWS)
                                                      : (ZCtidFlow){0};
}
