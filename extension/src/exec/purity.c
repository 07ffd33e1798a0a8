/*
 * Judging expressions and constraints by the functions and types that they use.
 */
#include "exec/purity.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool is_about_time(Oid function)
{
    Oid *arguments;
    int count;
    Oid result = get_func_signature(function, &arguments, &count);

    return TypeCategory(result) == TYPCATEGORY_DATETIME ||
           (count > 0 && TypeCategory(arguments[0]) == TYPCATEGORY_DATETIME);
}

/* Some stable functions of the server run queries or a domain's checks, as table_to_xml does. */
static bool is_impure(Oid function, void *unused)
{
    if (function >= FirstGenbkiObjectId)
        return true;
    char volatility = func_volatile(function);

    return volatility == PROVOLATILE_VOLATILE ||
           (volatility == PROVOLATILE_STABLE && !is_about_time(function));
}

/* The server's generic functions call a user's type's own, which the plan does not name. */
static bool brings_code(Oid type)
{
    Oid base = getBaseType(type);

    return base >= FirstGenbkiObjectId && !type_is_enum(base);
}

static bool may_tell(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    switch (nodeTag(node)) {
    case T_List:
    case T_TargetEntry:
        return expression_tree_walker(node, may_tell, NULL);
    case T_Var:
    case T_Const:
    case T_Param:
    case T_FuncExpr:
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
    case T_ScalarArrayOpExpr:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
    case T_MinMaxExpr:
    case T_ArrayExpr:
    case T_SubscriptingRef:
    case T_RelabelType:
    case T_CollateExpr:
    case T_CoerceViaIO:
    case T_ArrayCoerceExpr:
    case T_SQLValueFunction:
    case T_Aggref:
        return brings_code(exprType(node)) || check_functions_in_node(node, is_impure, NULL) ||
               expression_tree_walker(node, may_tell, NULL);
    default:
        return true;
    }
}

bool zpurity_may_tell(Node *node)
{
    return may_tell(node, NULL);
}

bool zpurity_table_may_tell(Relation rel)
{
    TupleDesc desc = RelationGetDescr(rel);
    const TupleConstr *constraints = desc->constr;

    if (constraints == NULL)
        return false;
    for (int i = 0; i < constraints->num_check; i++)
        if (zpurity_may_tell(stringToNode(constraints->check[i].ccbin)))
            return true;
    for (int i = 0; i < constraints->num_defval; i++) {
        const AttrDefault *value = &constraints->defval[i];

        if (TupleDescAttr(desc, value->adnum - 1)->attgenerated &&
            zpurity_may_tell(stringToNode(value->adbin)))
            return true;
    }
    return false;
}

static bool has_effect(Oid function, void *may_count)
{
    static const char *const harmless[] = {"clock_timestamp", "gen_random_uuid", "random",
                                           "random_normal",   "uuidv4",          "uuidv7"};

    if (func_volatile(function) != PROVOLATILE_VOLATILE)
        return false;
    if (function == F_NEXTVAL)
        return !*(bool *)may_count;
    const char *name = get_func_name(function);

    for (Size i = 0; i < lengthof(harmless); i++)
        if (strcmp(name, harmless[i]) == 0)
            return false;
    return true;
}

static bool expression_may_act(Node *node, void *may_count)
{
    return node != NULL && ((IsA(node, NextValueExpr) && !*(bool *)may_count) ||
                            check_functions_in_node(node, has_effect, may_count) ||
                            expression_tree_walker(node, expression_may_act, may_count));
}

/* The planner puts no volatile function in the conditions of indexes, hashes and merges. */
static bool node_may_act(PlanState *node, void *may_count)
{
    const Plan *plan = node->plan;
    Node *more = NULL;

    switch (nodeTag(plan)) {
    case T_LockRows:
    case T_ForeignScan:
    case T_CustomScan:
    case T_TableFuncScan:
        return true;
    case T_Result:
        more = ((const Result *)plan)->resconstantqual;
        break;
    case T_FunctionScan:
        more = (Node *)((const FunctionScan *)plan)->functions;
        break;
    case T_ValuesScan:
        more = (Node *)((const ValuesScan *)plan)->values_lists;
        break;
    case T_NestLoop:
    case T_MergeJoin:
    case T_HashJoin:
        more = (Node *)((const Join *)plan)->joinqual;
        break;
    default:
        break;
    }
    return expression_may_act((Node *)plan->targetlist, may_count) ||
           expression_may_act((Node *)plan->qual, may_count) ||
           expression_may_act(more, may_count) ||
           planstate_tree_walker(node, node_may_act, may_count);
}

bool zpurity_plan_may_act(PlanState *plan, bool may_count)
{
    return node_may_act(plan, &may_count);
}
