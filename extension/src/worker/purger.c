/*
 * The purger's main loop, and the transaction, locks and error handling around a turn.
 */
#include "worker/purger.h"

#include "maintain/old_keys.h"
#include "maintain/purge.h"
#include "maintain/search.h"
#include "shared/method.h"
#include "shared/settings.h"
#include "worker/process.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#define GIVE_WAY_MS 10

/* While other databases wait, held rows keep the purger for no longer than this. */
#define TENURE_MS 3000

/* A new process is slow until it has touched the shared buffers, and has missed some old keys. */
#define LINGER_MS 60000

/* A bulk pass waits for the scans on each leaf, and a cursor may stay on one for hours. */
#define PIN_CHECK_MS 250
#define PIN_CHECKS 4

typedef enum Outcome {
    TURN_TAKEN,
    TURN_LOCKED_OUT,
    TURN_TABLE_GONE
} Outcome;

/* Static, as the handling of an error needs what the turn has left in them. */
static ZPurge purge;
static char table_name[2 * NAMEDATALEN];
static TimestampTz turn_start;

static TimeoutId pin_timeout;

static void set_status_flags(uint8 flags)
{
    LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
    MyProc->statusFlags |= flags;
    ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
    LWLockRelease(ProcArrayLock);
}

static void give_way(Relation rel)
{
    static TimestampTz last_check;
    TimestampTz now = GetCurrentTimestamp();

    if (!TimestampDifferenceExceeds(last_check, now, GIVE_WAY_MS))
        return;
    last_check = now;
    if (LockHasWaitersRelation(rel, ShareUpdateExclusiveLock) || zprocess_must_leave())
        ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE), errmsg_internal("purge gives way"));
    /* A search has old keys in hand, which reading the log could drop. */
    if (!purge.is_searching)
        zold_keys_read_log();
}

/* In a signal handler. */
static void give_up_on_pin(void)
{
    static int checks;

    checks = *my_wait_event_info == COMPAT_WAIT_FOR_PIN ? checks + 1 : 0;
    if (checks >= PIN_CHECKS)
        StatementCancelHandler(SIGINT);
}

static bool lock_indexes(Relation rel)
{
    ListCell *cell;

    foreach (cell, RelationGetIndexList(rel))
        if (!ConditionalLockRelationOid(lfirst_oid(cell), RowExclusiveLock))
            return false;
    return true;
}

static void throttle(void)
{
    SetConfigOption("vacuum_cost_delay", psprintf("%g", zheap_purge_cost_delay), PGC_SUSET,
                    PGC_S_OVERRIDE);
    SetConfigOption("vacuum_cost_limit", psprintf("%d", zheap_purge_cost_limit), PGC_SUSET,
                    PGC_S_OVERRIDE);
    compat_begin_throttle();
}

/* As in VACUUM, the code of an index can do no more than the table's owner could. */
static void take_turn_as_owner(Relation rel)
{
    Oid user;
    int context;

    GetUserIdAndSecContext(&user, &context);
    SetUserIdAndSecContext(rel->rd_rel->relowner, context | SECURITY_RESTRICTED_OPERATION);
    int level = NewGUCNestLevel();

    RestrictSearchPath();
    zpurge_take_turn(&purge, rel);
    AtEOXact_GUC(false, level);
    SetUserIdAndSecContext(user, context);
}

static Outcome lock_and_take_turn(void)
{
    if (!ConditionalLockRelationOid(purge.relid, ShareUpdateExclusiveLock))
        return TURN_LOCKED_OUT;
    if (!zmethod_is_of(purge.relid))
        return TURN_TABLE_GONE;

    Relation rel = relation_open(purge.relid, NoLock);
    bool has_locks = lock_indexes(rel);

    if (has_locks) {
        snprintf(table_name, sizeof(table_name), "%s.%s",
                 get_namespace_name(RelationGetNamespace(rel)), RelationGetRelationName(rel));
        pgstat_report_activity(STATE_RUNNING, psprintf("purging %s", table_name));
        /* If this process is ended, the next one finds the table due. */
        purge.status.state = ZPURGE_RUNNING;
        purge.status.due = GetCurrentTimestamp();
        zbacklog_publish(purge.relid, &purge.status, &purge.work);
        take_turn_as_owner(rel);
    }
    relation_close(rel, NoLock);
    return has_locks ? TURN_TAKEN : TURN_LOCKED_OUT;
}

static Outcome run_transaction(void)
{
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    /* Our snapshot is only for the code of indexes, and must not hold the horizon back. */
    set_status_flags(PROC_IN_VACUUM);
    PushActiveSnapshot(GetTransactionSnapshot());
    throttle();
    Outcome outcome = lock_and_take_turn();

    PopActiveSnapshot();
    CommitTransactionCommand();
    return outcome;
}

static void handle_error(const ErrorData *error)
{
    if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
        error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
        error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED)
        zpurge_give_way(&purge, true);
    else if (zpurge_fail(&purge, error))
        ereport(WARNING, errcode(error->sqlerrcode),
                errmsg("could not purge table \"%s\": %s", table_name, error->message),
                errhint("Purge tries again by itself, and goes on with other tables. See "
                        "zheap.stat_purge."));
}

static void take_turn(Oid relid)
{
    MemoryContext caller = CurrentMemoryContext;
    volatile Outcome outcome = TURN_TAKEN;

    turn_start = GetCurrentTimestamp();
    purge = (ZPurge){relid, zbacklog_of(relid).status, .give_way = give_way};
    snprintf(table_name, sizeof(table_name), "%u", relid);
    enable_timeout_every(pin_timeout, TimestampTzPlusMilliseconds(turn_start, PIN_CHECK_MS),
                         PIN_CHECK_MS);
    PG_TRY();
    {
        outcome = run_transaction();
    }
    PG_CATCH();
    {
        HOLD_INTERRUPTS();
        MemoryContextSwitchTo(caller);
        const ErrorData *error = CopyErrorData();

        AbortOutOfAnyTransaction();
        FlushErrorState();
        MemoryContextSwitchTo(caller);
        handle_error(error);
        RESUME_INTERRUPTS();
    }
    PG_END_TRY();
    disable_timeout(pin_timeout, false);
    MemoryContextSwitchTo(caller);

    if (outcome == TURN_LOCKED_OUT)
        zpurge_give_way(&purge, false);
    purge.work.usecs = GetCurrentTimestamp() - turn_start;
    if (outcome == TURN_TABLE_GONE)
        zpurge_forget(relid);
    else
        zbacklog_publish(relid, &purge.status, &purge.work);
}

/* Gives each table that is due one turn. Returns when the next is, or 0. */
static TimestampTz run_round(void)
{
    TimestampTz next = 0;
    ListCell *cell;

    foreach (cell, zbacklog_list(MyDatabaseId, true)) {
        ZBacklog *backlog = lfirst(cell);

        if (zbacklog_turn_time(backlog) <= GetCurrentTimestamp() && !zprocess_must_leave()) {
            take_turn(backlog->key.relid);
            *backlog = zbacklog_of(backlog->key.relid);
        }
        next = zbacklog_earlier(next, zbacklog_turn_time(backlog));
    }
    return next;
}

static bool has_reason_to_stay(TimestampTz next, TimestampTz start)
{
    TimestampTz now = GetCurrentTimestamp();

    if (zprocess_must_leave())
        return false;
    if (pg_atomic_read_u32(&zheap_shmem->databases_waiting[ZSEAT_PURGER]) > 0)
        return zsearch_held_bytes() > 0 && !TimestampDifferenceExceeds(start, now, TENURE_MS);
    return !TimestampDifferenceExceeds(turn_start, now, LINGER_MS) ||
           (next != 0 &&
            !TimestampDifferenceExceeds(now, next, zheap_purge_delay + zheap_worker_naptime));
}

/* Whoever waits for a lock may send a cancel just too late, when the turn is over. */
static void cancel_turn(SIGNAL_ARGS)
{
    if (IsTransactionState())
        StatementCancelHandler(postgres_signal_arg);
}

void zheap_purger_main(Datum seat_number)
{
    TimestampTz start = GetCurrentTimestamp();
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "zheap purger", ALLOCSET_DEFAULT_SIZES);

    pqsignal(SIGINT, cancel_turn);
    zprocess_take_seat(seat_number);
    pin_timeout = RegisterTimeout(USER_TIMEOUT, give_up_on_pin);
    /* Purge's commits change nothing, and must not wait for a standby. */
    SetConfigOption("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE);
    /* So the server cancels a turn that keeps a lock from others, where give_way is not reached. */
    set_status_flags(PROC_IS_AUTOVACUUM);

    while (zheap_purge) {
        MemoryContextSwitchTo(memory);
        MemoryContextReset(memory);
        TimestampTz next = run_round();

        QueryCancelPending = false;
        pgstat_report_stat(false);
        pgstat_report_activity(STATE_IDLE, NULL);
        if (!has_reason_to_stay(next, start))
            break;
        TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), zheap_worker_naptime);

        zprocess_nap(0, zbacklog_earlier(next, end), zold_keys_read_log);
    }
    proc_exit(0);
}
