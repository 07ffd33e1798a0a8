/*
 * Where zheap listens to the server: statements, catalog changes and transaction ends.
 */
#include "hooks.h"

#include "am/dense.h"
#include "am/options.h"
#include "am/statement.h"
#include "mvcc/old_pages.h"
#include "shared/counters.h"
#include "worker/temp.h"
#include "worker/worker.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "tcop/utility.h"

static ProcessUtility_hook_type next_utility_hook;
static ExecutorRun_hook_type next_run_hook;
static object_access_hook_type next_access_hook;

static bool wants_zheap(Node *statement)
{
    ListCell *cell;

    if (IsA(statement, CreateStmt))
        return zoptions_names_zheap(((CreateStmt *)statement)->accessMethod);
    if (IsA(statement, CreateTableAsStmt))
        return zoptions_names_zheap(((CreateTableAsStmt *)statement)->into->accessMethod);
    if (IsA(statement, AlterTableStmt)) {
        foreach (cell, ((AlterTableStmt *)statement)->cmds)
            if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetAccessMethod)
                return zoptions_names_zheap(lfirst_node(AlterTableCmd, cell)->name);
    }
    if (IsA(statement, VariableSetStmt)) {
        VariableSetStmt *set = (VariableSetStmt *)statement;

        if (set->kind == VAR_SET_VALUE &&
            pg_strcasecmp(set->name, "default_table_access_method") == 0)
            return zoptions_names_zheap(ExtractSetVariableArgs(set));
    }
    return false;
}

/* The server's own error does not say what to do. */
static void require_extension(Node *statement)
{
    if (wants_zheap(statement) && !OidIsValid(get_table_am_oid("zheap", true)))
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
    ZOptionChange outer = zoptions_pending;

    require_extension(statement->utilityStmt);
    ZStatement *outer_query = zstatement_enter(NULL);
    PG_TRY();
    {
        statement = zoptions_before_statement(statement, &outer);
        run(statement, text, read_only_tree, context, params, environment, destination, completion);
        zoptions_after_statement();
    }
    PG_FINALLY();
    {
        zoptions_pending = outer;
        zstatement = outer_query;
    }
    PG_END_TRY();
}

static void executor_run(QueryDesc *query, ScanDirection direction, uint64 count COMPAT_RUN_PARAMS)
{
    ZStatement statement = {.query = query, .subxact = GetCurrentSubTransactionId()};

    if (!query->already_executed)
        zdense_prepare_plan(query->planstate);
    ZStatement *outer = zstatement_enter(&statement);

    PG_TRY();
    {
        (next_run_hook ? next_run_hook : standard_ExecutorRun)(query, direction,
                                                               count COMPAT_RUN_ARGUMENTS);
        zstatement_finish();
    }
    PG_FINALLY();
    {
        zstatement = outer;
    }
    PG_END_TRY();
}

static void object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *extra)
{
    if (next_access_hook)
        next_access_hook(access, catalog, object, column, extra);

    if (catalog == RelationRelationId && access == OAT_POST_CREATE && column == 0)
        zoptions_after_create(object);
    /* DROP DATABASE ... FORCE would need the right to end the worker. */
    else if (catalog == DatabaseRelationId && access == OAT_DROP)
        zworker_wait_for_exit(object);
    /* The OID may be that of a dropped database. */
    else if (catalog == DatabaseRelationId && access == OAT_POST_CREATE)
        zworker_forget_database(object);
}

static void on_transaction(XactEvent event, void *unused)
{
    zcounters_flush();
    zold_pages_forget();
    switch (event) {
    case XACT_EVENT_PRE_COMMIT:
        ztemp_before_commit();
        break;
    case XACT_EVENT_COMMIT:
        zxid_after_commit();
        /* FALLTHROUGH */
    case XACT_EVENT_PREPARE:
        ztemp_after_commit();
        zhistory_had_subabort = false;
        break;
    case XACT_EVENT_ABORT:
        ztemp_after_abort(true);
        zhistory_had_subabort = false;
        break;
    default:
        break;
    }
}

static void on_subtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
                              void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB) {
        zcounters_flush();
        ztemp_after_abort(false);
        zhistory_had_subabort = true;
    }
}

void zhooks_install(void)
{
    next_utility_hook = ProcessUtility_hook;
    ProcessUtility_hook = process_utility;
    next_run_hook = ExecutorRun_hook;
    ExecutorRun_hook = executor_run;
    next_access_hook = object_access_hook;
    object_access_hook = object_access;
    RegisterXactCallback(on_transaction, NULL);
    RegisterSubXactCallback(on_subtransaction, NULL);
}
