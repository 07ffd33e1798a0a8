/*
 * Trying for locks under a short timeout, and finding who is in the way.
 */
#include "online/locking.h"

#include "row/options.h"

#include "access/subtrans.h"
#include "access/table.h"
#include "access/xact.h"
#include "storage/procarray.h"
#include "utils/backend_status.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* Each try is longer than the last, for tables whose transactions are not very short. */
#define FIRST_TRY_MS 50
#define LONGEST_TRY_MS 200

/* Writers lose at most a fifth of their time to the tries. */
#define PAUSE_FACTOR 4

List *zlocking_family(Relation table)
{
    List *relids = lcons_oid(RelationGetRelid(table), RelationGetIndexList(table));

    if (!OidIsValid(table->rd_rel->reltoastrelid))
        return relids;
    Relation toast = table_open(table->rd_rel->reltoastrelid, AccessShareLock);

    relids = list_concat(lappend_oid(relids, RelationGetRelid(toast)), RelationGetIndexList(toast));
    table_close(toast, NoLock);
    return relids;
}

/* A weak lock keeps no writer waiting, and cancels autovacuum only after deadlock_timeout. */
static double try_seconds(const ZLockWait *wait)
{
    if (wait->mode <= ShareUpdateExclusiveLock)
        return Min(DeadlockTimeout / 1000.0 + 0.5, wait->max_seconds - zseconds_since(wait->start));
    return Min(FIRST_TRY_MS * (wait->failures + 1.0), LONGEST_TRY_MS) / 1000;
}

static void limit_wait(double seconds)
{
    char timeout[16];

    snprintf(timeout, sizeof(timeout), "%d", (int)Max(seconds * 1000, 10));
    (void)set_config_option("lock_timeout", timeout, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
                            true, 0, false);
}

/* GRANT changes that row without locking the table. The swap must not be left to wait for it. */
static void lock_catalog_row(ZLockWait *wait)
{
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    TupleTableSlot *slot = table_slot_create(catalog, NULL);
    TM_FailureData failure;
    Datum options;

    for (TM_Result result = TM_Updated; result != TM_Ok;) {
        AcceptInvalidationMessages();
        HeapTuple row = zoptions_copy_class_row(linitial_oid(wait->relids), &options);

        CHECK_FOR_INTERRUPTS();
        result =
            table_tuple_lock(catalog, &row->t_self, SnapshotAny, slot, GetCurrentCommandId(true),
                             LockTupleNoKeyExclusive, LockWaitSkip, 0, &failure);
        heap_freetuple(row);
        if (result == TM_WouldBlock) {
            wait->granter = SubTransGetTopmostTransaction(failure.xmax);
            XactLockTableWait(failure.xmax, NULL, NULL, XLTW_None);
        }
    }
    wait->granter = InvalidTransactionId;
    ExecDropSingleTupleTableSlot(slot);
    table_close(catalog, RowExclusiveLock);
}

static void lock_all(ZLockWait *wait)
{
    double seconds = try_seconds(wait);
    int level = NewGUCNestLevel();
    ListCell *cell;

    limit_wait(seconds);
    if (wait->mode == AccessExclusiveLock)
        lock_catalog_row(wait);
    TimestampTz start = GetCurrentTimestamp();

    foreach (cell, wait->relids) {
        limit_wait(seconds - zseconds_since(start));
        LockRelationOid(lfirst_oid(cell), wait->mode);
    }
    AtEOXact_GUC(true, level);
    /* The timeout may have struck just as the lock was granted. */
    CHECK_FOR_INTERRUPTS();
}

/* A standby holds an exclusive lock until the (sub)transaction that took it has ended. */
ZLockOutcome zlocking_try(ZLockWait *wait, bool (*keeps)(void *), void *state)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    volatile ZLockOutcome outcome = ZLOCK_BLOCKED;

    if (wait->start == 0)
        wait->start = GetCurrentTimestamp();
    wait->progress->phase = ZPHASE_LOCK;
    wait->progress->seconds_left = -1;
    zprogress_show(wait->progress);

    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(caller);
    PG_TRY();
    {
        lock_all(wait);
        outcome = ZLOCK_DECLINED;
        if (keeps == NULL || keeps(state))
            outcome = ZLOCK_TAKEN;
    }
    PG_CATCH();
    {
        int code = geterrcode();

        if (outcome != ZLOCK_BLOCKED ||
            (code != ERRCODE_LOCK_NOT_AVAILABLE && code != ERRCODE_T_R_DEADLOCK_DETECTED))
            PG_RE_THROW();
        MemoryContextSwitchTo(caller);
        FlushErrorState();
    }
    PG_END_TRY();

    if (outcome == ZLOCK_TAKEN)
        ReleaseCurrentSubTransaction();
    else
        RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = owner;
    if (outcome != ZLOCK_BLOCKED)
        wait->progress->blocker = 0;
    zprogress_show(wait->progress);
    return outcome;
}

static bool is_in_the_way(const ZLockWait *wait, const LockInstanceData *lock)
{
    if (lock->locktag.locktag_type != LOCKTAG_RELATION ||
        lock->locktag.locktag_field1 != MyDatabaseId || lock->pid == MyProcPid ||
        !list_member_oid(wait->relids, lock->locktag.locktag_field2))
        return false;
    for (LOCKMODE mode = AccessShareLock; mode <= MaxLockMode; mode++)
        if ((lock->holdMask & LOCKBIT_ON(mode)) && DoLockModesConflict(mode, wait->mode))
            return true;
    return false;
}

/* A prepared transaction, whose process id is 0, counts as the oldest. */
static TimestampTz transaction_start(int pid)
{
    for (int i = pgstat_fetch_stat_numbackends(); i > 0 && pid != 0; i--) {
        const PgBackendStatus *status = &pgstat_get_local_beentry_by_index(i)->backendStatus;

        if (status->st_procpid == pid && status->st_xact_start_timestamp != 0)
            return status->st_xact_start_timestamp;
    }
    return pid != 0 ? DT_NOEND : DT_NOBEGIN;
}

/* Of the many who hold a busy table's lock, the oldest is to blame. Returns -1 for nobody. */
static int find_blocker(const ZLockWait *wait)
{
    if (TransactionIdIsValid(wait->granter) && TransactionIdIsInProgress(wait->granter))
        return BackendXidGetPid(wait->granter);
    LockData *locks = GetLockStatusData();
    TimestampTz oldest = DT_NOEND;
    int blocker = -1;

    for (int i = 0; i < locks->nelements; i++) {
        const LockInstanceData *lock = &locks->locks[i];

        if (is_in_the_way(wait, lock) && transaction_start(lock->pid) <= oldest) {
            oldest = transaction_start(lock->pid);
            blocker = lock->pid;
        }
    }
    pgstat_clear_backend_activity_snapshot();
    pfree(locks->locks);
    pfree(locks);
    return blocker;
}

static const char *describe(int blocker, char *buffer, Size size)
{
    if (blocker <= 0)
        return blocker == 0 ? "a prepared transaction" : "a transaction that has just ended";
    snprintf(buffer, size, "process %d", blocker);
    return buffer;
}

void zlocking_pause(ZLockWait *wait)
{
    int blocker = find_blocker(wait);
    char buffer[32];
    const char *name = describe(blocker, buffer, sizeof(buffer));
    double left = wait->max_seconds - zseconds_since(wait->start);

    if (left <= 0)
        ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                errmsg("lock timeout on table \"%s\" after %.1f s: %s is in the way",
                       get_rel_name(wait->progress->relid), wait->max_seconds, name));
    if (blocker >= 0 && (wait->failures == 0 || blocker != wait->named))
        ereport(NOTICE, errmsg("waiting to lock table \"%s\": %s is in the way",
                               get_rel_name(wait->progress->relid), name));
    wait->named = blocker;
    wait->progress->blocker = Max(blocker, 0);
    zprogress_show(wait->progress);
    if (wait->mode > ShareUpdateExclusiveLock)
        zsleep(Min(PAUSE_FACTOR * try_seconds(wait), left));
    wait->failures++;
}

void zlocking_take(ZLockWait *wait)
{
    while (zlocking_try(wait, NULL, NULL) != ZLOCK_TAKEN)
        zlocking_pause(wait);
}
