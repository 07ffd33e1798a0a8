/*
 * The hooks on utility statements and on new or dropped objects.
 */
#include "hooks/utility.h"

#include "exec/saved_tids.h"
#include "exec/statement.h"
#include "hooks/extensions.h"
#include "hooks/old_snapshots.h"
#include "hooks/reused_indexes.h"
#include "hooks/scripts.h"
#include "hooks/table_options.h"
#include "shared/method.h"
#include "worker/launcher.h"
#include "worker/process.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "tcop/utility.h"
#include "utils/guc.h"

static ProcessUtility_hook_type next_utility_hook;
static object_access_hook_type next_access_hook;

static bool wants_zheap(Node *statement)
{
    ListCell *cell;

    if (IsA(statement, CreateStmt))
        return zmethod_is_named(((CreateStmt *)statement)->accessMethod);
    if (IsA(statement, CreateTableAsStmt))
        return zmethod_is_named(((CreateTableAsStmt *)statement)->into->accessMethod);
    if (IsA(statement, AlterTableStmt)) {
        foreach (cell, ((AlterTableStmt *)statement)->cmds)
            if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetAccessMethod)
                return zmethod_is_named(lfirst_node(AlterTableCmd, cell)->name);
    }
    if (IsA(statement, VariableSetStmt)) {
        VariableSetStmt *set = (VariableSetStmt *)statement;

        if (set->kind == VAR_SET_VALUE &&
            pg_strcasecmp(set->name, "default_table_access_method") == 0)
            return zmethod_is_named(ExtractSetVariableArgs(set));
    }
    return false;
}

/* The server's own error does not say what to do. */
static void require_extension(Node *statement)
{
    if (wants_zheap(statement) && !OidIsValid(zmethod_oid(true)))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("access method \"zheap\" does not exist"),
                errhint("Run CREATE EXTENSION zheap in this database."));
}

static void process_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
                            ProcessUtilityContext context, ParamListInfo params,
                            QueryEnvironment *environment, DestReceiver *destination,
                            QueryCompletion *completion)
{
    ProcessUtility_hook_type run = next_utility_hook ? next_utility_hook : standard_ProcessUtility;

    /* BEGIN and COMMIT are frequent, and nothing to us. */
    if (IsA(statement->utilityStmt, TransactionStmt)) {
        run(statement, text, read_only_tree, context, params, environment, destination, completion);
        return;
    }
    if (zscripts_is_moot(statement->utilityStmt))
        return;
    require_extension(statement->utilityStmt);
    statement = zextensions_before_statement(statement);
    if (IsA(statement->utilityStmt, DiscardStmt) &&
        ((DiscardStmt *)statement->utilityStmt)->target == DISCARD_ALL)
        zsaved_forget_all();
    if (IsA(statement->utilityStmt, CopyStmt))
        zold_snapshots_check_copy((CopyStmt *)statement->utilityStmt);

    ZOptionChange outer = zoptions_pending;
    int settings_level = zextensions_default_to_heap(statement->utilityStmt);
    ZStatement utility = {0};
    ZDroppedIndexes dropped = {CurrentMemoryContext};
    ZDroppedIndexes *outer_dropped = zreused_dropped;

    zstatement_enter(&utility);
    PG_TRY();
    {
        zreused_dropped = IsA(statement->utilityStmt, AlterTableStmt) ? &dropped : NULL;
        statement = zoptions_before_statement(statement, &outer);
        run(statement, text, read_only_tree, context, params, environment, destination, completion);
        zoptions_after_statement();
        zreused_after_statement();
    }
    PG_FINALLY();
    {
        zoptions_pending = outer;
        zreused_dropped = outer_dropped;
        zstatement_leave(&utility);
    }
    PG_END_TRY();
    if (settings_level != 0)
        AtEOXact_GUC(true, settings_level);
}

static void object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *extra)
{
    if (next_access_hook)
        next_access_hook(access, catalog, object, column, extra);

    if (catalog == RelationRelationId && access == OAT_POST_CREATE && column == 0) {
        zextensions_check_new_table(object);
        zoptions_after_create(object);
    } else if (catalog == RelationRelationId && access == OAT_DROP) {
        for (const ZStatement *running = zstatement_current(); running; running = running->outer)
            zlate_indexes_refuse_drop(&running->targets.late, object);
        zreused_before_drop(object);
    } else if (catalog == DatabaseRelationId && access == OAT_DROP) {
        /* DROP DATABASE ... FORCE would need the right to end the worker. */
        zprocess_wait_for_exit(object);
    } else if (catalog == DatabaseRelationId && access == OAT_POST_CREATE) {
        /* The OID may be that of a dropped database. */
        zlauncher_forget_database(object);
    }
}

void zutility_install(void)
{
    next_utility_hook = ProcessUtility_hook;
    ProcessUtility_hook = process_utility;
    next_access_hook = object_access_hook;
    object_access_hook = object_access;
}
