#include "am/options.h"

#include "am/callbacks.h"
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
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#define SLOTS_NAME "trans_slots"
#define DENSE_NAME "dense"

ZOptionChange zoptions_pending;

static bool is_ours(const DefElem *option)
{
    return option->defnamespace == NULL &&
           (strcmp(option->defname, SLOTS_NAME) == 0 || strcmp(option->defname, DENSE_NAME) == 0);
}

static int parse_slots(const char *text)
{
    int value;

    if (!parse_int(text, &value, 0, NULL))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for integer option \"%s\": %s", SLOTS_NAME, text));
    if (value < 1 || value > ZPAGE_MAX_SLOTS)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("value %s out of bounds for option \"%s\"", text, SLOTS_NAME),
                errdetail("Valid values are between \"%d\" and \"%d\".", 1, ZPAGE_MAX_SLOTS));
    return value;
}

/* Checks a list of our options. */
static ZOptions parse(List *options)
{
    ZOptions values = {.trans_slots = ZPAGE_DEFAULT_SLOTS};
    ListCell *cell;

    foreach (cell, options) {
        DefElem *option = lfirst(cell);
        const char *text = option->arg ? defGetString(option) : "true";

        if (strcmp(option->defname, SLOTS_NAME) == 0)
            values.trans_slots = parse_slots(text);
        else if (!parse_bool(text, &values.dense))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("invalid value for boolean option \"%s\": %s", DENSE_NAME, text));
    }
    return values;
}

static DefElem *find(List *options, const char *name)
{
    ListCell *cell;

    foreach (cell, options)
        if (is_ours(lfirst(cell)) &&
            (name == NULL || strcmp(lfirst_node(DefElem, cell)->defname, name) == 0))
            return lfirst(cell);
    return NULL;
}

/* Takes our options out of the list, and returns them, checked. */
static List *extract(List **options)
{
    List *ours = NIL;
    DefElem *option;

    while ((option = find(*options, NULL)) != NULL) {
        if (find(ours, option->defname))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("parameter \"%s\" specified more than once", option->defname));
        *options = list_delete_ptr(*options, option);
        /* Stored in one spelling, for those who read the catalog. */
        if (strcmp(option->defname, SLOTS_NAME) == 0)
            option->arg = (Node *)makeInteger(parse(list_make1(option)).trans_slots);
        else
            option->arg = (Node *)makeString(parse(list_make1(option)).dense ? "on" : "off");
        ours = lappend(ours, option);
    }
    return ours;
}

static List *without(List *options, List *names)
{
    ListCell *cell;

    foreach (cell, names)
        if (is_ours(lfirst(cell)))
            options = list_delete_ptr(options, find(options, lfirst_node(DefElem, cell)->defname));
    return options;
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

static List *stored_options(Oid relid)
{
    Datum array;
    HeapTuple tuple = copy_class_row(relid, &array);
    List *options = untransformRelOptions(array);

    heap_freetuple(tuple);
    return extract(&options);
}

static List *our_names(void)
{
    return list_make2(makeDefElem(SLOTS_NAME, NULL, -1), makeDefElem(DENSE_NAME, NULL, -1));
}

/* Replaces all of ours. */
static void store_options(Oid relid, List *options)
{
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    int column = Anum_pg_class_reloptions;
    Datum array;
    HeapTuple tuple = copy_class_row(relid, &array);
    array = transformRelOptions(array, our_names(), NULL, NULL, false, true);
    array = transformRelOptions(array, options, NULL, NULL, false, false);
    bool null = array == (Datum)0;

    tuple = heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &array, &null);
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
    CommandCounterIncrement();
}

static const ZOptionChange *change_of(Oid relid)
{
    const ZOptionChange *change = OidIsValid(relid) ? &zoptions_pending : NULL;

    while (change != NULL && change->relid != relid)
        change = change->outer;
    return change;
}

ZOptions zoptions_of(Relation rel)
{
    const ZOptionChange *change = change_of(rel->rd_rel->relrewrite);

    if (change != NULL)
        return parse(change->options);
    change = change_of(RelationGetRelid(rel));
    if (change == NULL)
        return parse(stored_options(RelationGetRelid(rel)));
    ZOptions options = parse(change->options);

    /* An event trigger may use the table before it is rewritten. */
    options.dense ^= change->rewrites;
    return options;
}

bool zoptions_names_zheap(const char *method)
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

static bool is_zheap(Oid relid)
{
    Relation rel = relation_open(relid, AccessShareLock);
    bool result = rel->rd_tableam == zheap_routine();

    relation_close(rel, NoLock);
    return result;
}

static bool ends_as_zheap(const AlterTableStmt *alter, Oid relid)
{
    bool has_rows =
        get_rel_relkind(relid) == RELKIND_RELATION || get_rel_relkind(relid) == RELKIND_MATVIEW;
    bool result = is_zheap(relid);
    ListCell *cell;
    foreach (cell, alter->cmds)
        if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetAccessMethod)
            result = zoptions_names_zheap(lfirst_node(AlterTableCmd, cell)->name);
    return has_rows && result;
}

/* NULL means any of ours. */
static bool changes_option(const AlterTableStmt *alter, const char *name)
{
    ListCell *cell;

    foreach (cell, alter->cmds) {
        const AlterTableCmd *command = lfirst(cell);

        if ((command->subtype == AT_SetRelOptions || command->subtype == AT_ResetRelOptions) &&
            find((List *)command->def, name))
            return true;
    }
    return false;
}

/* The stored options go too, for the length of the statement: the server checks the merged list. */
static void before_alter(AlterTableStmt *alter)
{
    Oid relid = AlterTableLookupRelation(alter, changes_option(alter, DENSE_NAME)
                                                    ? AccessExclusiveLock
                                                    : AlterTableGetLockLevel(alter->cmds));
    ListCell *cell;

    if (!OidIsValid(relid))
        return;
    if (change_of(relid) != NULL) {
        /* The enclosing statement holds the options, and will store them. */
        if (changes_option(alter, NULL) || ends_as_zheap(alter, relid) != is_zheap(relid))
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                    errmsg("cannot change the zheap options or access method of \"%s\" within "
                           "another ALTER TABLE of it",
                           get_rel_name(relid)));
        return;
    }
    List *ours = stored_options(relid);
    bool was_dense = parse(ours).dense;
    bool was_zheap = is_zheap(relid);

    if (ours != NIL)
        store_options(relid, NIL);
    if (!ends_as_zheap(alter, relid))
        return;

    foreach (cell, alter->cmds) {
        AlterTableCmd *command = lfirst(cell);
        List *options = (List *)command->def;

        if (command->subtype == AT_ResetRelOptions)
            ours = without(ours, options);
        if (command->subtype != AT_SetRelOptions || !find(options, NULL))
            continue;
        ours = without(ours, options);
        ours = list_concat(ours, extract(&options));
        /* An empty list would take the strongest lock. */
        if (options == NIL) {
            command->subtype = AT_ResetRelOptions;
            options = our_names();
        }
        command->def = (Node *)options;
    }
    /* With a new file, no abort or RESET can leave dense pages in a table that is not. */
    zoptions_pending.relid = relid;
    zoptions_pending.options = ours;
    zoptions_pending.rewrites = was_zheap && parse(ours).dense != was_dense;
}

static IntoClause *into_clause(Node *node)
{
    if (IsA(node, ExplainStmt) && castNode(Query, ((ExplainStmt *)node)->query)->utilityStmt)
        node = castNode(Query, ((ExplainStmt *)node)->query)->utilityStmt;
    return IsA(node, CreateTableAsStmt) ? ((CreateTableAsStmt *)node)->into : NULL;
}

PlannedStmt *zoptions_before_statement(PlannedStmt *statement, const ZOptionChange *outer)
{
    Node *node = statement->utilityStmt;
    IntoClause *into = into_clause(node);

    zoptions_pending = (ZOptionChange){.outer = outer};
    if (XactReadOnly)
        return statement;

    if (IsA(node, CreateStmt)) {
        CreateStmt *create = (CreateStmt *)node;

        if (!find(create->options, NULL) || create->partspec)
            return statement;
        statement = copyObject(statement);
        create = (CreateStmt *)statement->utilityStmt;
        zoptions_pending.new_table = create->relation->relname;
        zoptions_pending.options = extract(&create->options);
    } else if (into && find(into->options, NULL)) {
        statement = copyObject(statement);
        into = into_clause(statement->utilityStmt);
        zoptions_pending.new_table = into->rel->relname;
        zoptions_pending.options = extract(&into->options);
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

    relation_close(rel, NoLock);
    if (!matches)
        return;
    if (!is_zheap(relid))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("unrecognized parameter \"%s\"",
                       linitial_node(DefElem, zoptions_pending.options)->defname));
    zoptions_pending.new_table = NULL;
    CommandCounterIncrement();
    store_options(relid, zoptions_pending.options);
}

void zoptions_after_statement(void)
{
    if (!OidIsValid(zoptions_pending.relid))
        return;
    CommandCounterIncrement();
    if (zoptions_pending.options != NIL)
        store_options(zoptions_pending.relid, zoptions_pending.options);
    if (zoptions_pending.rewrites) {
        zoptions_pending.rewrites = false;
        compat_rewrite_table(zoptions_pending.relid);
    }
}
