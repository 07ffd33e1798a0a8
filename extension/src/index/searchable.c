/*
 * Telling whether an index's keys and their order are still what they were: its functions and
 * operators are known to depend on nothing but their arguments, and its collations have kept their
 * version.
 */
#include "index/searchable.h"

#include "row/index_shape.h"

#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

/* Returns NULL if there is none. */
static char *version_from(Oid function, Oid object)
{
    LOCAL_FCINFO(call, 1);
    FmgrInfo info;

    fmgr_info(function, &info);
    InitFunctionCallInfoData(*call, &info, 1, InvalidOid, NULL, NULL);
    call->args[0] = (NullableDatum){ObjectIdGetDatum(object), false};
    Datum version = FunctionCallInvoke(call);

    return call->isnull ? NULL : TextDatumGetCString(version);
}

static bool collation_has_changed(Oid collation)
{
    if (!OidIsValid(collation) || collation == C_COLLATION_OID)
        return false;
    bool is_default = collation == DEFAULT_COLLATION_OID;
    Oid object = is_default ? MyDatabaseId : collation;
    int cache = is_default ? DATABASEOID : COLLOID;
    const char *actual = version_from(is_default ? F_PG_DATABASE_COLLATION_ACTUAL_VERSION
                                                 : F_PG_COLLATION_ACTUAL_VERSION,
                                      object);
    HeapTuple tuple = SearchSysCacheCopy1(cache, ObjectIdGetDatum(object));
    bool null;

    if (tuple == NULL)
        return true;
    Datum recorded = SysCacheGetAttr(
        cache, tuple, is_default ? Anum_pg_database_datcollversion : Anum_pg_collation_collversion,
        &null);

    return null ? actual != NULL
                : actual == NULL || strcmp(actual, TextDatumGetCString(recorded)) != 0;
}

static bool is_users(Oid object)
{
    return object >= FirstUnpinnedObjectId;
}

static bool is_users_type(Oid type)
{
    type = getBaseType(type);
    if (type_is_array(type))
        type = getBaseType(get_element_type(type));
    return is_users(type) && !type_is_enum(type);
}

/* As date_trunc may. A zone's rules change with the system's updates. */
static bool may_name_a_zone(const FuncExpr *call)
{
    bool has_text = false;
    bool has_instant = call->funcresulttype == TIMESTAMPTZOID;
    ListCell *cell;

    foreach (cell, call->args) {
        has_text |= exprType(lfirst(cell)) == TEXTOID;
        has_instant |= exprType(lfirst(cell)) == TIMESTAMPTZOID;
    }
    return has_text && has_instant;
}

/* Being built in and immutable is not enough: some such functions read a session's settings. */
static bool is_steady_call(const FuncExpr *call)
{
    static const char *const steady[] = {"abs",
                                         "array_length",
                                         "bool",
                                         "bpchar",
                                         "btrim",
                                         "cardinality",
                                         "ceil",
                                         "char_length",
                                         "date",
                                         "date_part",
                                         "date_trunc",
                                         "extract",
                                         "float4",
                                         "float8",
                                         "floor",
                                         "hashtext",
                                         "int2",
                                         "int4",
                                         "int8",
                                         "jsonb_extract_path",
                                         "jsonb_extract_path_text",
                                         "jsonb_typeof",
                                         "left",
                                         "length",
                                         "lower",
                                         "ltrim",
                                         "md5",
                                         "mod",
                                         "numeric",
                                         "replace",
                                         "reverse",
                                         "right",
                                         "round",
                                         "rtrim",
                                         "sha256",
                                         "split_part",
                                         "substr",
                                         "substring",
                                         "text",
                                         "timestamp",
                                         "trunc",
                                         "upper",
                                         "varchar"};
    const char *name = get_func_name(call->funcid);

    for (Size i = 0; name != NULL && i < lengthof(steady); i++)
        if (strcmp(name, steady[i]) == 0)
            return !may_name_a_zone(call);
    return false;
}

/* The text of a float or a bytea follows the session's settings. */
static bool has_one_spelling(Oid type)
{
    type = getBaseType(type);
    return type == TEXTOID || type == VARCHAROID || type == INT2OID || type == INT4OID ||
           type == INT8OID || type == NUMERICOID || type == BOOLOID || type == UUIDOID;
}

/* An index may have a stable operator, such as text || anything, whose inlined body is immutable.
 */
static bool is_unsteady_function(Oid function, void *unused)
{
    return is_users(function) || func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

static bool is_steady_node(Node *node)
{
    switch (nodeTag(node)) {
    case T_FuncExpr:
        return is_steady_call((FuncExpr *)node);
    case T_CoerceViaIO:
        return has_one_spelling(exprType(node)) &&
               has_one_spelling(exprType((Node *)((CoerceViaIO *)node)->arg));
    case T_Var:
    case T_Const:
    case T_OpExpr:
    case T_ScalarArrayOpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_CoalesceExpr:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_ArrayExpr:
    case T_ArrayCoerceExpr:
    case T_SubscriptingRef:
    case T_RelabelType:
    case T_CollateExpr:
        return true;
    default:
        return false;
    }
}

static bool may_have_changed(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    if (!IsA(node, List) &&
        (!is_steady_node(node) || check_functions_in_node(node, is_unsteady_function, NULL) ||
         is_users_type(exprType(node)) || collation_has_changed(exprInputCollation(node))))
        return true;
    return expression_tree_walker(node, may_have_changed, NULL);
}

/* The stored tree: the simplified one may have a user's function inlined, as that is now. */
static bool tree_may_have_changed(Relation index, int field)
{
    bool null;
    Datum tree = SysCacheGetAttr(INDEXRELID, index->rd_indextuple, (AttrNumber)field, &null);

    return !null && may_have_changed(stringToNode(TextDatumGetCString(tree)), NULL);
}

/*
 * The order of an array, a row or a range is that of its parts, which may be a user's. The strings
 * in jsonb have the default collation.
 */
static bool key_may_have_changed(Relation index, int key)
{
    Form_pg_attribute column = TupleDescAttr(RelationGetDescr(index), key);
    Oid collation = index->rd_indcollation[key];

    if (!OidIsValid(collation) && column->attlen == -1)
        collation = DEFAULT_COLLATION_OID;
    return is_users(index->rd_opfamily[key]) || is_users_type(column->atttypid) ||
           collation_has_changed(collation);
}

/*
 * A transaction that added a column and aborted has left rows with its values, which a later column
 * inherits. Most types have no bytes that could harm their functions.
 */
static bool takes_any_bytes(Form_pg_attribute column)
{
    Oid type = getBaseType(column->atttypid);

    return column->attbyval || type == TEXTOID || type == VARCHAROID || type == BPCHAROID ||
           type == BYTEAOID || type == UUIDOID;
}

bool zindex_is_searchable(Relation table, Relation index, int sound_columns)
{
    TupleDesc desc = RelationGetDescr(table);
    ZIndexShape shape;

    zindex_shape(index, &shape);
    if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid || shape.uses_more)
        return false;
    for (int key = 0; key < IndexRelationGetNumberOfKeyAttributes(index); key++)
        if (key_may_have_changed(index, key))
            return false;
    for (int i = sound_columns; i < desc->natts; i++)
        if (zcolumns_has(&shape.columns, (AttrNumber)(i + 1)) &&
            !takes_any_bytes(TupleDescAttr(desc, i)))
            return false;
    return !tree_may_have_changed(index, Anum_pg_index_indexprs) &&
           !tree_may_have_changed(index, Anum_pg_index_indpred);
}
