/*
 * Taking zheap's options out of a statement, and storing them once it has run.
 */
#include "hooks/table_options.h"

#include "am/handler.h"
#include "mvcc/xmin.h"
#include "shared/method.h"

#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"

static List *without(List *options, List *names)
{
    ListCell *cell;

    foreach (cell, names)
        if (zoptions_is_ours(lfirst(cell)))
            options = list_delete_ptr(options,
                                      zoptions_find(options, lfirst_node(DefElem, cell)->defname));
    return options;
}

static List *our_names(void)
{
    return list_make3(makeDefElem(ZOPTION_KEEP_XMIN, NULL, -1),
                      makeDefElem(ZOPTION_SLOTS, NULL, -1), makeDefElem(ZOPTION_DENSE, NULL, -1));
}

/* Replaces all of ours. */
static void store_options(Oid relid, List *options)
{
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    int column = Anum_pg_class_reloptions;
    Datum array;
    HeapTuple tuple = zoptions_copy_class_row(relid, &array);
    array = transformRelOptions(array, our_names(), NULL, NULL, false, true);
    array = transformRelOptions(array, options, NULL, NULL, false, false);
    bool null = array == (Datum)0;

    tuple = heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &array, &null);
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
    CommandCounterIncrement();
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
    bool result = zheap_is_table(rel);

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
            result = zmethod_is_named(lfirst_node(AlterTableCmd, cell)->name);
    return has_rows && result;
}

/* NULL means any of ours. */
static bool changes_option(const AlterTableStmt *alter, const char *name)
{
    ListCell *cell;

    foreach (cell, alter->cmds) {
        const AlterTableCmd *command = lfirst(cell);

        if ((command->subtype == AT_SetRelOptions || command->subtype == AT_ResetRelOptions) &&
            zoptions_find((List *)command->def, name))
            return true;
    }
    return false;
}

/* The stored options go too, for the length of the statement: the server checks the merged list. */
static void before_alter(AlterTableStmt *alter)
{
    Oid relid = AlterTableLookupRelation(alter, changes_option(alter, ZOPTION_DENSE)
                                                    ? AccessExclusiveLock
                                                    : AlterTableGetLockLevel(alter->cmds));
    ListCell *cell;

    if (!OidIsValid(relid))
        return;
    if (zoptions_change_of(relid) != NULL) {
        /* The enclosing statement holds the options, and will store them. */
        if (changes_option(alter, NULL) || ends_as_zheap(alter, relid) != is_zheap(relid))
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                    errmsg("cannot change the zheap options or access method of \"%s\" within "
                           "another ALTER TABLE of it",
                           get_rel_name(relid)));
        return;
    }
    List *ours = zoptions_stored(relid);
    bool was_dense = zoptions_parse(ours).dense;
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
        if (command->subtype != AT_SetRelOptions || !zoptions_find(options, NULL))
            continue;
        ours = without(ours, options);
        ours = list_concat(ours, zoptions_extract(&options));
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
    zoptions_pending.rewrites = was_zheap && zoptions_parse(ours).dense != was_dense;
    zoptions_pending.sets_keep_xmin = changes_option(alter, ZOPTION_KEEP_XMIN);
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

        if (!zoptions_find(create->options, NULL) || create->partspec)
            return statement;
        statement = copyObject(statement);
        create = (CreateStmt *)statement->utilityStmt;
        zoptions_pending.new_table = create->relation->relname;
        zoptions_pending.options = zoptions_extract(&create->options);
    } else if (into && zoptions_find(into->options, NULL)) {
        statement = copyObject(statement);
        into = into_clause(statement->utilityStmt);
        zoptions_pending.new_table = into->rel->relname;
        zoptions_pending.options = zoptions_extract(&into->options);
    } else if (IsA(node, AlterTableStmt) && touches_options((AlterTableStmt *)node) &&
               OidIsValid(zmethod_oid(true))) {
        statement = copyObject(statement);
        before_alter((AlterTableStmt *)statement->utilityStmt);
    }
    return statement;
}

/* pg_upgrade brings the list of such tables along, in the undo file. */
static void apply_keep_xmin(Oid relid, bool keeps)
{
    if (IsBinaryUpgrade)
        return;
    Relation rel = relation_open(relid, NoLock);

    (keeps ? zxmin_keep : zxmin_forget)(rel);
    relation_close(rel, NoLock);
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
    if (zoptions_parse(zoptions_pending.options).keep_xmin)
        apply_keep_xmin(relid, true);
}

void zoptions_after_statement(void)
{
    if (!OidIsValid(zoptions_pending.relid))
        return;
    CommandCounterIncrement();
    if (zoptions_pending.options != NIL)
        store_options(zoptions_pending.relid, zoptions_pending.options);
    if (zoptions_pending.sets_keep_xmin)
        apply_keep_xmin(zoptions_pending.relid, zoptions_parse(zoptions_pending.options).keep_xmin);
    if (zoptions_pending.rewrites) {
        zoptions_pending.rewrites = false;
        compat_rewrite_table(zoptions_pending.relid, InvalidOid);
    }
}
