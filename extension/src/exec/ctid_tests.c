/*
 * Searching a plan's conditions for comparisons with a table's ctid.
 */
#include "exec/ctid_tests.h"

#include "access/sysattr.h"
#include "catalog/pg_operator.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#define CTID_COLUMN (SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber)

typedef struct Search {
    const ZFamilies *families;
    Index family;
    Bitmapset *params[ZCTID_REQUIRED + 1]; /* that nested loops set to its ctid, by their weight */
    ZCtidTest found;
    bool at_scan;     /* of the table, where the walk is now */
    bool is_computed; /* some ctid that it is compared with is no constant or parameter */
    bool reads_table; /* the plan scans another table */
    bool makes_up;    /* it takes rows from generate_series, or from a user's function */
} Search;

bool zctid_is_named(const PlannedStmt *statement)
{
    ListCell *cell;

    foreach (cell, compat_permissions(statement))
        if (bms_is_member(CTID_COLUMN, ((CompatPermissions *)lfirst(cell))->selectedCols))
            return true;
    return false;
}

bool zctid_is_named_of(const ZFamilies *families, Index table)
{
    return zfamily_reads(families, table, CTID_COLUMN);
}

bool zplan_scans_table(const PlanState *node)
{
    return IsA(node, SeqScanState) || IsA(node, SampleScanState) || IsA(node, IndexScanState) ||
           IsA(node, BitmapHeapScanState) || IsA(node, TidScanState) ||
           IsA(node, TidRangeScanState);
}

static bool scans_family(const Search *search, const PlanState *node)
{
    return zplan_scans_table(node) &&
           zfamily_of(search->families, ((const Scan *)node->plan)->scanrelid) == search->family;
}

/* Whether the entry is of the family, or a UNION ALL that has it as a branch. */
static bool stands_for_family(const Search *search, Index entry)
{
    for (Index name = search->family; name != 0; name = zfamily_parent(search->families, name))
        if (name == zfamily_of(search->families, entry))
            return true;
    return false;
}

/* Above a scan, a Var points into the node below, but remembers what the query called it. */
static bool is_ctid(const Search *search, const Node *node)
{
    const Var *var = (const Var *)node;

    if (IsA(node, CoerceViaIO))
        return is_ctid(search, (Node *)((const CoerceViaIO *)node)->arg);
    if (IsA(node, RelabelType))
        return is_ctid(search, (Node *)((const RelabelType *)node)->arg);
    if (!IsA(node, Var))
        return false;
    if (IS_SPECIAL_VARNO(var->varno))
        return var->varattnosyn == SelfItemPointerAttributeNumber &&
               stands_for_family(search, var->varnosyn);
    return var->varattno == SelfItemPointerAttributeNumber &&
           zfamily_of(search->families, var->varno) == search->family;
}

static ZCtidWeight judge_operand(const Search *search, const Node *node)
{
    const Param *param = (const Param *)node;

    for (ZCtidWeight weight = ZCTID_OPTIONAL; weight <= ZCTID_REQUIRED; weight++)
        if (IsA(node, Param) && param->paramkind == PARAM_EXEC &&
            bms_is_member(param->paramid, search->params[weight]))
            return weight;
    return is_ctid(search, node) ? ZCTID_REQUIRED : ZCTID_UNTESTED;
}

static bool depends_on_plan(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    if (IsA(node, Var) || IsA(node, SubPlan) ||
        (IsA(node, Param) && ((Param *)node)->paramkind != PARAM_EXTERN))
        return true;
    return expression_tree_walker(node, depends_on_plan, NULL);
}

static ZCtidWeight judge_comparison(Search *search, Oid opno, const List *arguments)
{
    if (opno != TIDEqualOperator && opno != TextEqualOperator)
        return ZCTID_UNTESTED;
    ZCtidWeight left = judge_operand(search, linitial(arguments));
    ZCtidWeight right = judge_operand(search, lsecond(arguments));

    /* A ctid always equals itself. */
    if ((left == ZCTID_UNTESTED) == (right == ZCTID_UNTESTED))
        return ZCTID_UNTESTED;
    search->is_computed |= depends_on_plan(list_nth(arguments, left != ZCTID_UNTESTED), NULL);
    return Max(left, right);
}

static ZCtidWeight judge(Search *search, const Node *node);

static ZCtidWeight judge_list(Search *search, const List *conditions, BoolExprType joined_by)
{
    ZCtidWeight strongest = ZCTID_UNTESTED;
    ZCtidWeight weakest = ZCTID_REQUIRED;
    ListCell *cell;

    foreach (cell, conditions) {
        ZCtidWeight test = judge(search, lfirst(cell));

        strongest = Max(strongest, test);
        weakest = Min(weakest, test);
    }
    return joined_by == OR_EXPR && weakest != ZCTID_REQUIRED ? Min(strongest, ZCTID_OPTIONAL)
                                                             : strongest;
}

/* A negated test is none: a row that keeps its ctid is still not one of the others. */
static ZCtidWeight judge(Search *search, const Node *node)
{
    const OpExpr *comparison = (const OpExpr *)node;
    const ScalarArrayOpExpr *any = (const ScalarArrayOpExpr *)node;
    const BoolExpr *logic = (const BoolExpr *)node;

    check_stack_depth();
    if (IsA(node, OpExpr))
        return judge_comparison(search, comparison->opno, comparison->args);
    if (IsA(node, ScalarArrayOpExpr) && any->useOr)
        return judge_comparison(search, any->opno, any->args);
    if (IsA(node, SubPlan) && ((const SubPlan *)node)->subLinkType == ANY_SUBLINK)
        return judge(search, ((const SubPlan *)node)->testexpr);
    if (!IsA(node, BoolExpr))
        return ZCTID_UNTESTED;
    if (logic->boolop != NOT_EXPR)
        return judge_list(search, logic->args, logic->boolop);
    comparison = linitial(logic->args);
    return IsA(comparison, DistinctExpr)
               ? judge_comparison(search, comparison->opno, comparison->args)
               : ZCTID_UNTESTED;
}

static void note(Search *search, const List *conditions, ZCtidWeight most)
{
    ZCtidWeight test = judge_list(search, conditions, AND_EXPR);

    test = Min(test, most);
    search->found.weight = Max(search->found.weight, test);
    search->found.is_local &= test == ZCTID_UNTESTED || search->at_scan;
}

static bool has_scan(PlanState *node, void *search)
{
    return scans_family(search, node) || planstate_tree_walker(node, has_scan, search);
}

/* What a join's own conditions count for. An outer join keeps a row that fails them. */
static ZCtidWeight weight_of_join(Search *search, PlanState *node)
{
    JoinType type = ((Join *)node->plan)->jointype;

    if (!IS_OUTER_JOIN(type))
        return ZCTID_REQUIRED;
    if (type != JOIN_LEFT && type != JOIN_RIGHT)
        return type == JOIN_FULL ? ZCTID_OPTIONAL : ZCTID_UNTESTED;
    return has_scan(outerPlanState(node), search) == (type == JOIN_LEFT) ? ZCTID_OPTIONAL
                                                                         : ZCTID_REQUIRED;
}

static void note_params(Search *search, PlanState *loop)
{
    ListCell *cell;

    foreach (cell, ((NestLoop *)loop->plan)->nestParams) {
        const NestLoopParam *param = lfirst(cell);

        if (is_ctid(search, (Node *)param->paramval)) {
            Bitmapset **params = &search->params[weight_of_join(search, loop)];

            *params = bms_add_member(*params, param->paramno);
        }
    }
}

/* A user's function may read current ctids, and do so only after the scan has passed their rows. */
static bool may_make_up(Node *node, void *unused)
{
    const FuncExpr *call = (FuncExpr *)node;

    if (node != NULL && IsA(node, FuncExpr) &&
        (call->funcid >= FirstNormalObjectId ||
         (call->funcretset && strcmp(get_func_name(call->funcid), "generate_series") == 0)))
        return true;
    return expression_tree_walker(node, may_make_up, NULL);
}

static void note_source(Search *search, PlanState *node)
{
    const Plan *plan = node->plan;

    if (zplan_scans_table(node) || IsA(node, IndexOnlyScanState) || IsA(node, ForeignScanState)) {
        Index top = ((const Scan *)plan)->scanrelid;

        while (zfamily_parent(search->families, top) != 0)
            top = zfamily_parent(search->families, top);
        search->reads_table |= !stands_for_family(search, top);
    } else if (IsA(plan, FunctionScan)) {
        search->makes_up |= may_make_up((Node *)((const FunctionScan *)plan)->functions, NULL);
    } else if (IsA(plan, ProjectSet)) {
        search->makes_up |= may_make_up((Node *)plan->targetlist, NULL);
    }
}

static bool visit(PlanState *node, void *state)
{
    Search *search = state;
    const Plan *plan = node->plan;

    search->at_scan = scans_family(search, node);
    note_source(search, node);
    note(search, plan->qual, ZCTID_REQUIRED);
    if (IsA(plan, TidScan))
        note(search, ((const TidScan *)plan)->tidquals, ZCTID_REQUIRED);
    else if (IsA(plan, IndexScan))
        note(search, ((const IndexScan *)plan)->indexqualorig, ZCTID_REQUIRED);
    else if (IsA(plan, IndexOnlyScan))
        note(search, ((const IndexOnlyScan *)plan)->indexqual, ZCTID_REQUIRED);
    else if (IsA(plan, BitmapHeapScan))
        note(search, ((const BitmapHeapScan *)plan)->bitmapqualorig, ZCTID_REQUIRED);
    else if (IsA(plan, HashJoin))
        note(search, ((const HashJoin *)plan)->hashclauses, weight_of_join(search, node));
    else if (IsA(plan, MergeJoin))
        note(search, ((const MergeJoin *)plan)->mergeclauses, weight_of_join(search, node));

    if (IsA(plan, HashJoin) || IsA(plan, MergeJoin) || IsA(plan, NestLoop))
        note(search, ((const Join *)plan)->joinqual, weight_of_join(search, node));
    if (IsA(plan, NestLoop))
        note_params(search, node);
    return planstate_tree_walker(node, visit, search);
}

ZCtidTest zctid_test_of(PlanState *top, const ZFamilies *families, Index table)
{
    Search search = {families, zfamily_of(families, table), .found.is_local = true};

    visit(top, &search);
    if (search.is_computed && search.makes_up)
        search.found.source = ZCTIDS_MADE_UP;
    else if (search.is_computed && search.reads_table)
        search.found.source = ZCTIDS_FROM_TABLE;
    return search.found;
}
