/*
 * Passing a foreign key check without a query.
 */
#include "hooks/foreign_keys.h"

#include "am/handler.h"
#include "exec/statement.h"
#include "hooks/held_parents.h"
#include "hooks/old_snapshots.h"
#include "mvcc/modify.h"
#include "row/table.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "parser/parse_coerce.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"

typedef struct Check {
    ForeignKeyCacheInfo key; /* a copy, since taking a lock may flush the relcache */
    TupleTableSlot *row;
    Relation parent;
    Relation index;
    ScanKeyData values[INDEX_MAX_KEYS]; /* in the index's order */
    bool follows_settings;              /* as a comparison of times with and without a zone does */
    bool needs_query;                   /* for a reason that holds for every row */
} Check;

static bool find_key(Check *check, Relation child, Oid constraint)
{
    ListCell *cell;

    foreach (cell, RelationGetFKeyList(child)) {
        if (lfirst_node(ForeignKeyCacheInfo, cell)->conoid == constraint) {
            check->key = *lfirst_node(ForeignKeyCacheInfo, cell);
            return true;
        }
    }
    return false;
}

/* A NULL needs no parent, and an operator that is not the server's own needs further rights. */
static bool is_plain(const Check *check)
{
    for (int i = 0; i < check->key.nkeys; i++)
        if (slot_attisnull(check->row, check->key.conkey[i]) ||
            check->key.conpfeqop[i] >= FirstNormalObjectId)
            return false;
    return true;
}

/* The server's query runs as the parent's owner, whom row security then passes over. */
static bool owner_may_lock(Relation parent)
{
    const AclMode needed = ACL_SELECT | ACL_SELECT_FOR_UPDATE;
    Oid owner = parent->rd_rel->relowner;

    return pg_class_aclmask(RelationGetRelid(parent), owner, needed, ACLMASK_ALL) == needed &&
           compat_schema_aclcheck(RelationGetNamespace(parent), owner, ACL_USAGE) == ACLCHECK_OK;
}

/*
 * The trigger names it too, but does not hear that REINDEX CONCURRENTLY has replaced it. Returns
 * NULL rather than wait, since the query may not need the index.
 */
static Relation try_index(Oid constraint)
{
    HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for constraint %u", constraint);
    Oid index = ((Form_pg_constraint)GETSTRUCT(tuple))->conindid;

    ReleaseSysCache(tuple);
    return ConditionalLockRelationOid(index, RowShareLock) ? index_open(index, NoLock) : NULL;
}

/* As the planner judges. One that is newer than our snapshot may lead to rows with other keys. */
static bool is_usable(Relation index, int nkeys)
{
    return index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
           index->rd_index->indnkeyatts == nkeys &&
           (!index->rd_index->indcheckxmin ||
            TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
                                  TransactionXmin));
}

/* Returns false unless this column of the index compares as the query would, with no cast. */
static bool set_value(Check *check, int column)
{
    const ForeignKeyCacheInfo *key = &check->key;
    Relation index = check->index;
    int i = 0;

    while (i < key->nkeys && key->confkey[i] != index->rd_index->indkey.values[column])
        i++;
    if (i == key->nkeys)
        return false;
    Form_pg_attribute ours = TupleDescAttr(check->row->tts_tupleDescriptor, key->conkey[i] - 1);
    Form_pg_attribute theirs = TupleDescAttr(RelationGetDescr(check->parent), key->confkey[i] - 1);
    Oid collation = index->rd_indcollation[column];
    Oid left;
    Oid right;

    op_input_types(key->conpfeqop[i], &left, &right);
    if (ours->attcollation != collation || theirs->attcollation != collation ||
        left != index->rd_opcintype[column] || !IsBinaryCoercible(ours->atttypid, right) ||
        get_op_opfamily_strategy(key->conpfeqop[i], index->rd_opfamily[column]) !=
            BTEqualStrategyNumber)
        return false;
    check->follows_settings |=
        left != right && op_volatile(key->conpfeqop[i]) != PROVOLATILE_IMMUTABLE;
    Datum value = slot_getattr(check->row, key->conkey[i], &(bool){false});

    /* Comparisons run under an index page's lock, where nothing may wait for TOAST. */
    if (ours->attlen == -1)
        value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
    ScanKeyEntryInitialize(&check->values[column], 0, (AttrNumber)(column + 1),
                           BTEqualStrategyNumber, right, collation, get_opcode(key->conpfeqop[i]),
                           value);
    return true;
}

static bool set_values(Check *check)
{
    for (int column = 0; column < check->key.nkeys; column++)
        if (!set_value(check, column)) {
            check->needs_query = true;
            return false;
        }
    return true;
}

/* Takes no lock unless it succeeds. A moved row needs several, and is left to the query. */
static bool lock_at_once(Relation parent, ItemPointerData tid, Snapshot snapshot, Buffer scanned)
{
    ZWriter writer = ztable_writer(parent, GetCurrentCommandId(false), NULL);
    ZGrip grip = {.tid = tid,
                  .snapshot = snapshot,
                  .cid = writer.cid,
                  .hint = scanned,
                  .mode = LockTupleKeyShare,
                  .gives_up = true};
    bool holds = zgrip_take(&writer, &grip) == TM_Ok && grip.passed_move.xid == 0;

    if (holds)
        zmodify_lock(&writer, &grip);
    zgrip_release(&grip);
    return holds;
}

static bool find_and_lock(Check *check, const ZStatement *statement)
{
    Snapshot snapshot = GetActiveSnapshot();

    zold_snapshots_check_table(check->parent, snapshot);
    TupleTableSlot *found = table_slot_create(check->parent, NULL);
    IndexScanDesc scan =
        compat_index_beginscan(check->parent, check->index, snapshot, check->key.nkeys);

    index_rescan(scan, check->values, check->key.nkeys, NULL, 0);
    bool holds = index_getnext_slot(scan, ForwardScanDirection, found) && !scan->xs_recheck &&
                 lock_at_once(check->parent, found->tts_tid, snapshot, statement->lookups.scanned);

    /* The snapshot keeps the row's line pointer from being freed until now. */
    if (holds && !check->follows_settings)
        zheld_parents_note(&check->key, check->row, check->parent, found->tts_tid);
    index_endscan(scan);
    ExecDropSingleTupleTableSlot(found);
    return holds;
}

/* With the query's user, snapshot and command. An abort restores the first two. */
static bool run_as_query(Check *check)
{
    ZStatement statement = {.subxact = GetCurrentSubTransactionId()};
    volatile bool holds = false;
    Oid user;
    int security;

    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(check->parent->rd_rel->relowner,
                           security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_NOFORCE_RLS);
    PushCopiedSnapshot(GetTransactionSnapshot());
    CommandCounterIncrement();
    UpdateActiveSnapshotCommandId();
    zstatement_enter(&statement);
    PG_TRY();
    {
        holds = is_usable(check->index, check->key.nkeys) && set_values(check) &&
                find_and_lock(check, &statement);
    }
    PG_FINALLY();
    {
        zstatement_leave(&statement);
    }
    PG_END_TRY();
    PopActiveSnapshot();
    SetUserIdAndSecContext(user, security);
    /* Only now, so that a check uses one command, whoever makes it. */
    GetCurrentCommandId(holds);
    return holds;
}

static bool has_parent(Check *check)
{
    if (zheld_parents_have(&check->key, check->row, check->parent)) {
        /* The query would use a command, which shows in cmin. */
        CommandCounterIncrement();
        GetCurrentCommandId(true);
        return true;
    }
    check->index = try_index(check->key.conoid);
    if (check->index == NULL)
        return false;
    bool holds = run_as_query(check);

    index_close(check->index, NoLock);
    return holds;
}

static bool passes(Check *check, const TriggerData *event)
{
    check->row = TRIGGER_FIRED_BY_UPDATE(event->tg_event) ? event->tg_newslot : event->tg_trigslot;
    check->needs_query = check->follows_settings = false;
    if (XactReadOnly || !find_key(check, event->tg_relation, event->tg_trigger->tgconstraint) ||
        !is_plain(check))
        return false;
    /* A row that we have deleted or changed since needs no parent. */
    if (!table_tuple_satisfies_snapshot(event->tg_relation, check->row, SnapshotSelf))
        return true;
    check->parent = table_open(check->key.confrelid, RowShareLock);
    bool holds =
        zheap_is_table(check->parent) && owner_may_lock(check->parent) && has_parent(check);

    table_close(check->parent, NoLock);
    return holds;
}

static Datum check_row(PG_FUNCTION_ARGS)
{
    FmgrInfo *function = fcinfo->flinfo;
    PGFunction query =
        function->fn_oid == F_RI_FKEY_CHECK_INS ? RI_FKey_check_ins : RI_FKey_check_upd;
    Check check;

    ZAssert(CALLED_AS_TRIGGER(fcinfo));
    if (passes(&check, (TriggerData *)fcinfo->context))
        return PointerGetDatum(NULL);
    /* Spares the statement's other rows the attempt. */
    if (check.needs_query)
        function->fn_addr = query;
    return query(fcinfo);
}

static void take_over_table(const ResultRelInfo *table)
{
    if (table->ri_TrigDesc == NULL || !zheap_is_table(table->ri_RelationDesc))
        return;
    for (int i = 0; i < table->ri_TrigDesc->numtriggers; i++) {
        const Trigger *trigger = &table->ri_TrigDesc->triggers[i];

        if ((trigger->tgfoid == F_RI_FKEY_CHECK_INS || trigger->tgfoid == F_RI_FKEY_CHECK_UPD) &&
            compat_rel_method(trigger->tgconstrrelid) == table->ri_RelationDesc->rd_rel->relam) {
            fmgr_info(trigger->tgfoid, &table->ri_TrigFunctions[i]);
            table->ri_TrigFunctions[i].fn_addr = check_row;
        }
    }
}

void zforeign_keys_take_over(const EState *estate)
{
    ListCell *cell;

    /* The query's plan decides what SERIALIZABLE locks, and an auditor wants to see the query. */
    if (IsolationIsSerializable() || ExecutorCheckPerms_hook != NULL)
        return;
    foreach (cell, estate->es_opened_result_relations)
        take_over_table(lfirst(cell));
    foreach (cell, estate->es_tuple_routing_result_relations)
        take_over_table(lfirst(cell));
}
