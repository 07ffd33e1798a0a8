/*
 * The stack of running statements, and the decision to give one a batch.
 */
#include "exec/statement.h"

#include "exec/purity.h"
#include "mvcc/prune.h"

#include "access/xact.h"
#include "nodes/memnodes.h"

/* A shorter statement is not worth a look at its plan. */
#define ROWS_BEFORE_BATCHING 16

/* Logical apply and background workers use tables with no statement. */
static ZStatement outermost;
static ZStatement *current = &outermost;

ZStatement *zstatement_current(void)
{
    return current;
}

void zstatement_enter(ZStatement *statement)
{
    ZAssert(zlock_holds_none() && statement != current);
    /* One of the server's own functions may run a query, which must see the rows so far. */
    if (current->inserts != NULL && current->subxact == GetCurrentSubTransactionId())
        zinsert_batch_flush(current->inserts);
    else if (current->inserts != NULL)
        zinsert_batch_lend(current->inserts);
    statement->outer = current;
    current = statement;
}

void zstatement_leave(ZStatement *statement)
{
    ZAssert(statement == current);
    current = statement->outer;
}

/* The executor has stopped measuring, for EXPLAIN and for the likes of pg_stat_statements. */
static void flush_measured(const QueryDesc *query, ZInsertBatch *batch)
{
    Instrumentation *meters[] = {query->planstate->instrument, query->totaltime};

    for (Size i = 0; i < lengthof(meters); i++)
        if (meters[i] != NULL)
            InstrStartNode(meters[i]);
    zinsert_batch_flush(batch);
    for (Size i = 0; i < lengthof(meters); i++)
        if (meters[i] != NULL)
            InstrStopNode(meters[i], 0);
}

void zstatement_finish(ZStatement *statement)
{
    ZAssert(statement == current && statement->query != NULL);
    if (statement->inserts != NULL)
        flush_measured(statement->query, statement->inserts);
    if (statement->changes != NULL)
        zchange_batch_finish(statement->changes);
    if (statement->locks != NULL)
        zlock_batch_finish(statement->locks);
}

/* Any other error is the verdict of one of the server's own expressions or checks. */
static bool is_about_the_server(int error)
{
    switch (ERRCODE_TO_CATEGORY(error)) {
    case ERRCODE_CONNECTION_EXCEPTION:
    case ERRCODE_TRANSACTION_ROLLBACK:
    case ERRCODE_INSUFFICIENT_RESOURCES:
    case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
    case ERRCODE_OPERATOR_INTERVENTION:
    case ERRCODE_SYSTEM_ERROR:
    case ERRCODE_SNAPSHOT_TOO_OLD:
    case ERRCODE_INTERNAL_ERROR:
        return true;
    default:
        return false;
    }
}

static bool owes_earlier_rows(const ZStatement *statement)
{
    return (statement->inserts != NULL && zinsert_batch_owes_entries(statement->inserts)) ||
           (statement->changes != NULL && zchange_batch_owes(statement->changes)) ||
           (statement->locks != NULL && zlock_batch_owes(statement->locks));
}

static void settle_earlier_rows(ZStatement *statement)
{
    if (statement->changes != NULL)
        zchange_batch_settle(statement->changes);
    else if (statement->locks != NULL)
        zlock_batch_settle(statement->locks);
    else
        zinsert_batch_flush(statement->inserts);
}

/* Work after an expression's error is safe: it holds no lock, and the statement fails either way.
 */
void zstatement_fail(ZStatement *statement)
{
    ZAssert(statement == current);
    if (!owes_earlier_rows(statement) || statement->subxact != GetCurrentSubTransactionId() ||
        is_about_the_server(geterrcode())) {
        zstatement_leave(statement);
        return;
    }
    MemoryContextSwitchTo(statement->query->estate->es_query_cxt);
    ErrorData *error = CopyErrorData();

    FlushErrorState();
    LWLockReleaseAll();
    PG_TRY();
    {
        settle_earlier_rows(statement);
    }
    PG_FINALLY();
    {
        zstatement_leave(statement);
    }
    PG_END_TRY();
    ReThrowError(error);
}

/* The plan's top node, if it does nothing but write `rel`, and needs nothing back. */
static ModifyTableState *plain_writer(const ZStatement *statement, Relation rel, CommandId cid)
{
    ZAssert(statement->inserts == NULL && statement->changes == NULL);
    QueryDesc *query = statement->query;
    ModifyTableState *node = (ModifyTableState *)query->planstate;

    if (!IsA(node, ModifyTableState) || query->plannedstmt->hasModifyingCTE ||
        query->estate->es_output_cid != cid || node->mt_nrels != 1 ||
        node->mt_transition_capture != NULL)
        return NULL;
    const ResultRelInfo *target = node->resultRelInfo;

    return target->ri_RelationDesc == rel && target->ri_TrigDesc == NULL &&
                   target->ri_projectReturning == NULL && target->ri_WithCheckOptions == NIL &&
                   !zpurity_table_may_tell(rel)
               ? node
               : NULL;
}

/* Returns NULL if something could tell. */
static ZInsertBatch *batch_inserts(const ZStatement *statement, Relation rel, CommandId cid,
                                   int options, bool bulk)
{
    QueryDesc *query = statement->query;
    ZLateEntries *entries = NULL;

    /*
     * The plan depends on every function in it that is not the server's own, but not on those in a
     * domain's checks. Each use of a domain leaves a callback on the query's memory.
     */
    if (query->plannedstmt->invalItems != NIL || query->estate->es_query_cxt->reset_cbs != NULL)
        return NULL;
    ModifyTableState *node = bulk ? NULL : plain_writer(statement, rel, cid);

    if (bulk ? query->dest->mydest != DestIntoRel && query->dest->mydest != DestTransientRel
             : node == NULL || node->operation != CMD_INSERT)
        return NULL;
    if (node != NULL && node->resultRelInfo->ri_NumIndices > 0)
        entries = zlate_entries_create(node);
    return entries != NULL || zprune_is_unindexed(rel)
               ? zinsert_batch_create(query->estate->es_query_cxt, rel, cid, options, bulk, entries)
               : NULL;
}

/* Counts a row. Returns true for just one of a statement's rows. */
static inline bool is_time_to_judge(ZStatement *statement)
{
    if (!statement->may_batch || ++statement->rows <= ROWS_BEFORE_BATCHING)
        return false;
    statement->may_batch = false;
    return true;
}

ZInsertBatch *zstatement_inserts(ZStatement *statement, Relation rel, CommandId cid, int options,
                                 bool bulk)
{
    if (unlikely(is_time_to_judge(statement)))
        statement->inserts = batch_inserts(statement, rel, cid, options, bulk);
    return statement->inserts && zinsert_batch_is_for(statement->inserts, rel, cid)
               ? statement->inserts
               : NULL;
}

static TupleTableSlot *give_to_locker(PlanState *node)
{
    return zlock_batch_give(current->locks);
}

bool zstatement_has_locked(ZStatement *statement, Relation rel, ItemPointerData tid,
                           LockTupleMode mode)
{
    const QueryDesc *query = statement->query;

    if (statement->locks != NULL)
        return zlock_batch_holds(statement->locks, rel, tid);
    if (statement->runs_to_end && query->operation == CMD_SELECT &&
        unlikely(is_time_to_judge(statement)) && query->plannedstmt->subplans == NIL)
        statement->locks = zlock_batch_create(query->planstate, rel, mode, give_to_locker);
    return false;
}

static TupleTableSlot *give_to_writer(PlanState *node)
{
    return zchange_batch_give(current->changes);
}

/* Gives an UPDATE or DELETE a batch, if its scan may give a row twice without anyone noticing. */
static void consider_batch(ZStatement *statement, Relation rel, CommandId cid)
{
    ModifyTableState *node =
        unlikely(is_time_to_judge(statement)) ? plain_writer(statement, rel, cid) : NULL;

    if (node != NULL && (node->operation == CMD_UPDATE || node->operation == CMD_DELETE) &&
        statement->query->plannedstmt->subplans == NIL && zfeed_suits(outerPlanState(node), rel))
        statement->changes = zchange_batch_create(node, give_to_writer);
}

bool zstatement_before_change(ZStatement *statement, Relation rel, CommandId cid,
                              TM_FailureData *failure)
{
    if (statement->changes == NULL) {
        consider_batch(statement, rel, cid);
        return true;
    }
    *failure = (TM_FailureData){.xmax = GetCurrentTransactionId(), .cmax = cid};
    return zchange_batch_make_way(statement->changes);
}
