#include "am/purity.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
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
