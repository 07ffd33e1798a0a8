#include "am/options.h"

#include "page/page.h"

#include "access/relation.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/syscache.h"

#define OPTION_NAME "trans_slots"

ZOptionChange zoptions_pending;

static bool is_ours(const DefElem *option)
{
    return option->defnamespace == NULL && strcmp(option->defname, OPTION_NAME) == 0;
}

static int parse_value(DefElem *option)
{
    const char *text = option->arg ? defGetString(option) : "true";
    int value;

    if (!parse_int(text, &value, 0, NULL))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for integer option \"%s\": %s", OPTION_NAME, text));
    if (value < 1 || value > ZPAGE_MAX_SLOTS)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("value %s out of bounds for option \"%s\"", text, OPTION_NAME),
                errdetail("Valid values are between \"%d\" and \"%d\".", 1, ZPAGE_MAX_SLOTS));
    return value;
}

/* Takes our option out of the list, and returns its value, or 0. */
static int extract(List **options)
{
    ListCell *cell;
    int value = 0;

    foreach (cell, *options) {
        if (!is_ours(lfirst(cell)))
            continue;
        if (value != 0)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("parameter \"%s\" specified more than once", OPTION_NAME));
        value = parse_value(lfirst(cell));
        *options = foreach_delete_current(*options, cell);
    }
    return value;
}

static bool mentions(List *options)
{
    ListCell *cell;

    foreach (cell, options)
        if (is_ours(lfirst(cell)))
            return true;
    return false;
}

static HeapTuple copy_class_row(Oid relid, Datum *options)
{
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
    bool null;

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for relation %u", relid);
    *options = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &null);
    if (null)
        *options = (Datum)0;
    return tuple;
}

static int stored_value(Oid relid)
{
    Datum array;
    HeapTuple tuple = copy_class_row(relid, &array);
    List *options = untransformRelOptions(array);

    heap_freetuple(tuple);
    return extract(&options);
}

static void store_value(Oid relid, int value)
{
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    int column = Anum_pg_class_reloptions;
    Datum array;
    HeapTuple tuple = copy_class_row(relid, &array);
    DefElem *option = makeDefElem(OPTION_NAME, value ? (Node *)makeInteger(value) : NULL, -1);

    array = transformRelOptions(array, list_make1(option), NULL, NULL, false, value == 0);
    bool null = array == (Datum)0;

    tuple = heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &array, &null);
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
    CommandCounterIncrement();
}

int zoptions_trans_slots(Relation rel)
{
    Oid altered = zoptions_pending.relid;
    bool pending = OidIsValid(altered) &&
                   (altered == RelationGetRelid(rel) || altered == rel->rd_rel->relrewrite);
    int value = pending ? zoptions_pending.trans_slots : stored_value(RelationGetRelid(rel));

    return value ? value : ZPAGE_DEFAULT_SLOTS;
}

static bool means_zheap(const char *method)
{
    return strcmp(method ? method : default_table_access_method, "zheap") == 0;
}

static bool touches_options(const AlterTableStmt *alter)
{
    ListCell *cell;

    foreach (cell, alter->cmds) {
        AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;

        if (type == AT_SetRelOptions || type == AT_ResetRelOptions || type == AT_SetAccessMethod)
            return true;
    }
    return false;
}

static bool ends_as_zheap(const AlterTableStmt *alter, Oid relid)
{
    Relation rel = relation_open(relid, NoLock);
    bool has_rows =
        rel->rd_rel->relkind == RELKIND_RELATION || rel->rd_rel->relkind == RELKIND_MATVIEW;
    bool result = rel->rd_rel->relam == get_table_am_oid("zheap", true);
    ListCell *cell;

    relation_close(rel, NoLock);
    foreach (cell, alter->cmds)
        if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetAccessMethod)
            result = means_zheap(lfirst_node(AlterTableCmd, cell)->name);
    return has_rows && result;
}

/* The stored option goes too, for the length of the statement: the server checks the merged list.
 */
static void before_alter(AlterTableStmt *alter)
{
    Oid relid = AlterTableLookupRelation(alter, AlterTableGetLockLevel(alter->cmds));
    ListCell *cell;

    if (!OidIsValid(relid))
        return;
    int value = stored_value(relid);

    if (value != 0)
        store_value(relid, 0);
    if (!ends_as_zheap(alter, relid))
        return;

    foreach (cell, alter->cmds) {
        AlterTableCmd *command = lfirst(cell);
        List *options = (List *)command->def;

        if (command->subtype == AT_ResetRelOptions && mentions(options))
            value = 0;
        if (command->subtype != AT_SetRelOptions || !mentions(options))
            continue;
        value = extract(&options);
        /* An empty list would take the strongest lock. */
        if (options == NIL) {
            command->subtype = AT_ResetRelOptions;
            options = list_make1(makeDefElem(OPTION_NAME, NULL, -1));
        }
        command->def = (Node *)options;
    }
    zoptions_pending = (ZOptionChange){.relid = relid, .trans_slots = value};
}

static IntoClause *into_clause(Node *node)
{
    if (IsA(node, ExplainStmt) && castNode(Query, ((ExplainStmt *)node)->query)->utilityStmt)
        node = castNode(Query, ((ExplainStmt *)node)->query)->utilityStmt;
    return IsA(node, CreateTableAsStmt) ? ((CreateTableAsStmt *)node)->into : NULL;
}

PlannedStmt *zoptions_before_statement(PlannedStmt *statement)
{
    Node *node = statement->utilityStmt;
    IntoClause *into = into_clause(node);

    zoptions_pending = (ZOptionChange){0};
    if (XactReadOnly)
        return statement;

    if (IsA(node, CreateStmt)) {
        CreateStmt *create = (CreateStmt *)node;

        if (!mentions(create->options) || create->partspec)
            return statement;
        statement = copyObject(statement);
        create = (CreateStmt *)statement->utilityStmt;
        zoptions_pending.new_table = create->relation->relname;
        zoptions_pending.trans_slots = extract(&create->options);
    } else if (into && mentions(into->options)) {
        statement = copyObject(statement);
        into = into_clause(statement->utilityStmt);
        zoptions_pending.new_table = into->rel->relname;
        zoptions_pending.trans_slots = extract(&into->options);
    } else if (IsA(node, AlterTableStmt) && touches_options((AlterTableStmt *)node) &&
               OidIsValid(get_table_am_oid("zheap", true))) {
        statement = copyObject(statement);
        before_alter((AlterTableStmt *)statement->utilityStmt);
    }
    return statement;
}

/* At once, so that CREATE TABLE AS fills its pages with the option in force. */
void zoptions_after_create(Oid relid)
{
    if (zoptions_pending.new_table == NULL)
        return;
    Relation rel = relation_open(relid, AccessShareLock);
    bool matches = strcmp(RelationGetRelationName(rel), zoptions_pending.new_table) == 0;
    bool is_zheap =
        OidIsValid(rel->rd_rel->relam) && rel->rd_rel->relam == get_table_am_oid("zheap", true);

    relation_close(rel, NoLock);
    if (!matches)
        return;
    if (!is_zheap)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("unrecognized parameter \"%s\"", OPTION_NAME));
    zoptions_pending.new_table = NULL;
    CommandCounterIncrement();
    store_value(relid, zoptions_pending.trans_slots);
}

void zoptions_after_statement(void)
{
    if (!OidIsValid(zoptions_pending.relid) || zoptions_pending.trans_slots == 0)
        return;
    CommandCounterIncrement();
    store_value(zoptions_pending.relid, zoptions_pending.trans_slots);
}
