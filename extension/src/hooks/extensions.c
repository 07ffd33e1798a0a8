/*
 * Keeping other extensions' tables on heap, and refusing those that would damage a zheap one.
 */
#include "hooks/extensions.h"

#include "am/handler.h"
#include "shared/method.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"

/* Version 1.0 let these have zheap tables, and they work until they first write one directly. */
static const char *const direct_writers[] = {"pg_cron", "pg_ivm", "pglogical", "spock"};

static void check_conversion(const AlterTableStmt *alter)
{
    ListCell *cell;

    foreach (cell, alter->cmds) {
        const AlterTableCmd *command = lfirst(cell);

        if (command->subtype != AT_SetAccessMethod || !zmethod_is_named(command->name))
            continue;
        Oid relid = RangeVarGetRelid(alter->relation, NoLock, true);
        Oid extension = getExtensionOfObject(RelationRelationId, relid);

        if (OidIsValid(extension) && !zmethod_is_of(relid))
            ereport(
                ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("table \"%s\" belongs to extension \"%s\", and cannot become a zheap table",
                       get_rel_name(relid), get_extension_name(extension)),
                errdetail("An extension may write its tables as if they were heap."));
    }
}

/* pg_repack swaps the files of a table and its copy, which must so have the same access method. */
static PlannedStmt *copy_for_repack(PlannedStmt *statement)
{
    const IntoClause *into = ((CreateTableAsStmt *)statement->utilityStmt)->into;
    const char *prefix = "table_";

    if (into->accessMethod != NULL || into->rel->schemaname == NULL ||
        strcmp(into->rel->schemaname, "repack") != 0 ||
        strncmp(into->rel->relname, prefix, strlen(prefix)) != 0 ||
        !OidIsValid(get_extension_oid("pg_repack", true)))
        return statement;
    Oid original = atooid(into->rel->relname + strlen(prefix));

    if (get_rel_relkind(original) != RELKIND_RELATION)
        return statement;
    statement = copyObject(statement);
    ((CreateTableAsStmt *)statement->utilityStmt)->into->accessMethod =
        get_am_name(compat_rel_method(original));
    return statement;
}

PlannedStmt *zextensions_before_statement(PlannedStmt *statement)
{
    if (IsA(statement->utilityStmt, AlterTableStmt) && !creating_extension)
        check_conversion((AlterTableStmt *)statement->utilityStmt);
    return IsA(statement->utilityStmt, CreateTableAsStmt) ? copy_for_repack(statement) : statement;
}

int zextensions_default_to_heap(const Node *statement)
{
    if (!(IsA(statement, CreateExtensionStmt) || IsA(statement, AlterExtensionStmt)) ||
        !zmethod_is_named(NULL))
        return 0;
    int level = NewGUCNestLevel();

    (void)set_config_option("default_table_access_method", "heap", PGC_USERSET, PGC_S_SESSION,
                            GUC_ACTION_SAVE, true, 0, false);
    return level;
}

/* TimescaleDB makes tables for compressed rows with no statement, and writes them directly. */
void zextensions_check_new_table(Oid relid)
{
    Oid schema = get_namespace_oid("_timescaledb_internal", true);

    if (!OidIsValid(schema))
        return;
    Oid compressed = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
                                     CStringGetDatum("compressed_data"), ObjectIdGetDatum(schema));
    Relation rel = relation_open(relid, AccessShareLock);

    for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
        if (zheap_is_table(rel) && OidIsValid(compressed) &&
            TupleDescAttr(RelationGetDescr(rel), i)->atttypid == compressed)
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("TimescaleDB cannot keep compressed rows in a zheap table"),
                    errhint("Set default_table_access_method to heap wherever it compresses."));
    relation_close(rel, NoLock);
}

static Oid zheap_table_of(Oid extension)
{
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    ScanKeyData keys[2];
    HeapTuple tuple;
    Oid found = InvalidOid;

    ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(ExtensionRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(extension));
    SysScanDesc scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, 2, keys);

    while (!OidIsValid(found) && (tuple = systable_getnext(scan)) != NULL) {
        Form_pg_depend form = (Form_pg_depend)GETSTRUCT(tuple);

        if (form->classid == RelationRelationId && form->deptype == DEPENDENCY_EXTENSION &&
            zmethod_is_of(form->objid))
            found = form->objid;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

static bool is_of_direct_writer(HeapTuple row)
{
    bool null;
    Datum library = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_probin, &null);
    char *path = null ? NULL : TextDatumGetCString(library);
    bool found = false;

    if (path == NULL)
        return false;
    const char *name = last_dir_separator(path) ? last_dir_separator(path) + 1 : path;

    for (Size i = 0; i < lengthof(direct_writers); i++)
        found |= strcmp(name, direct_writers[i]) == 0;
    pfree(path);
    return found;
}

void zextensions_check_function(Oid function, HeapTuple row)
{
    if (!is_of_direct_writer(row))
        return;
    Oid extension = getExtensionOfObject(ProcedureRelationId, function);
    Oid relid = OidIsValid(extension) ? zheap_table_of(extension) : InvalidOid;

    if (OidIsValid(relid))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("extension \"%s\" would damage its table \"%s\", which is a zheap table",
                       get_extension_name(extension), get_rel_name(relid)),
                errhint("Run ALTER TABLE %s SET ACCESS METHOD heap.",
                        quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
                                                   get_rel_name(relid))));
}
