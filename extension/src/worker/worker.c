/*
 * The worker runs rounds of rollback and discard in one database, until there is nothing to do or
 * someone needs it out of the way.
 */
#include "worker/worker.h"

#include "shared/counters.h"
#include "shared/settings.h"
#include "worker/cap.h"
#include "worker/discard.h"
#include "worker/holder.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

/* How soon the worker notices that its database is wanted. */
#define POLL_MS 50

/* Rounds over which the need for undo is measured before the file is cut down to it. */
#define WINDOW_ROUNDS 10
#define SPARE_BLOCKS 128

#define CLEANUP_INTERVAL_MS 60000

static ZWorkerSlot *slot;
static LockRelId locked_undo;

bool zworker_database_is_wanted(Oid database)
{
    LOCKTAG tag;

    /* The lock that a new connection takes, so it conflicts with just what a connection does. */
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
    if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&tag, RowExclusiveLock, true);
    return false;
}

void zworker_wait_for_exit(Oid database)
{
    /* As long as the server itself waits for other sessions. */
    for (int tries = 0; tries < 500 && zshmem_worker_pid(database) != 0; tries++) {
        CHECK_FOR_INTERRUPTS();
        pg_usleep(10000);
    }
}

static bool must_give_way(void)
{
    static bool wanted;

    wanted = wanted || zworker_database_is_wanted(MyDatabaseId);
    return wanted;
}

/* Starts the next transaction in the same memory context, which outlasts them all. */
static void renew_transaction(void)
{
    MemoryContext caller = CurrentMemoryContext;

    CommitTransactionCommand();
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    MemoryContextSwitchTo(caller);
}

/* A long round must hold up neither CREATE INDEX CONCURRENTLY nor a VACUUM of the undo relation. */
static bool between_blocks(void)
{

    LOCKTAG rounds = zdiscard_lock_tag(locked_undo.relId);

    if (!TimestampDifferenceExceeds(GetCurrentTransactionStartTimestamp(), GetCurrentTimestamp(),
                                    POLL_MS))
        return false;
    renew_transaction();

    return must_give_way() || LockHasWaiters(&rounds, ZDISCARD_LOCK, true);
}

static void leave_slot(int code, Datum unused)
{
    pg_atomic_write_u32(&slot->pid, 0);
}

/* Whether the relation is gone for good. One that is being created or dropped is locked. */
static bool is_gone(Oid relid)
{
    if (!ConditionalLockRelationOid(relid, AccessShareLock))
        return false;
    bool gone = !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid));

    UnlockRelationOid(relid, AccessShareLock);
    return gone;
}

/* Drops the shared state of dropped tables, and of the undo of a dropped extension. */
static void forget_dropped(void)
{
    HASH_SEQ_STATUS scan;
    ZTableTotals *totals;
    ListCell *cell;

    hash_seq_init(&scan, zcounters_totals(MyDatabaseId));
    while ((totals = hash_seq_search(&scan)) != NULL)
        if (is_gone(totals->relid))
            zcounters_remove(MyDatabaseId, totals->relid);

    foreach (cell, zspace_list(false)) {
        ZSharedKey *key = lfirst(cell);

        if (key->database == MyDatabaseId && is_gone(key->relid))
            zspace_remove(key);
    }
}

/* Returns whether any undo is left, or was written since the window began. */
static bool work_on(ZUndoKind kind, bool window_ends)
{
    ZUndo *undo = zdiscard_lock(kind, false);

    if (undo == NULL)
        return false;
    ZUndoSpace *space = undo->space;

    locked_undo = undo->file->rd_lockInfo.lockRelId;
    LOCKTAG rounds = zdiscard_lock_tag(locked_undo.relId);

    LockRelationIdForSession(&locked_undo, AccessShareLock);
    (void)LockAcquire(&rounds, ZDISCARD_LOCK, true, false);
    zdiscard_unlock(undo);

    space->wants_worker = false;
    if (space->nused > 0) {
        zcap_warn_if_near();
        zdiscard_round(undo, true, between_blocks);
    }
    bool busy = space->nused > 0 || space->high_water > 0;

    if (window_ends && !must_give_way()) {
        BlockNumber need = zspace_take_high_water(space);

        /* The margin keeps a steady load from cutting and extending the file by turns. */
        if (need == 0 || space->nblocks > 2 * need + SPARE_BLOCKS)
            zspace_shrink(undo, need + need / 2);
    }
    LockRelease(&rounds, ZDISCARD_LOCK, true);
    UnlockRelationIdForSession(&locked_undo, AccessShareLock);
    return busy;
}

static void note_history(void)
{
    if (zundo_open(ZUNDO_LOGGED, true) != NULL && zundo_open(ZUNDO_UNLOGGED, true) != NULL)
        zholder_note(zcap_used_blocks(), false);
}

static void nap(void)
{
    TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), zheap_worker_naptime);
    long left;

    while (!must_give_way() &&
           (left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), end))) {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        Min(left, POLL_MS), PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
            return;
        }
    }
}

void zheap_worker_main(Datum slot_number)
{
    TimestampTz last_cleanup = GetCurrentTimestamp();
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "zheap worker", ALLOCSET_DEFAULT_SIZES);

    slot = &zheap_shmem->workers[DatumGetInt32(slot_number)];
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnectionByOid(pg_atomic_read_u32(&slot->database), InvalidOid,
                                              BGWORKER_BYPASS_ALLOWCONN);
    /* Late enough to be gone from the proc array, and early enough to have shared memory. */
    on_proc_exit(leave_slot, 0);
    pg_atomic_write_u32(&slot->pid, MyProcPid);

    for (int round = 0;; round++) {
        bool window_ends = round % WINDOW_ROUNDS == 0;

        SetCurrentStatementStartTimestamp();
        StartTransactionCommand();
        MemoryContextSwitchTo(memory);
        pgstat_report_activity(STATE_RUNNING, "rolling back and discarding undo");
        note_history();
        bool busy = work_on(ZUNDO_LOGGED, window_ends);

        busy |= work_on(ZUNDO_UNLOGGED, window_ends);

        bool leaving = (window_ends && !busy) || must_give_way() ||
                       pg_atomic_read_u32(&zheap_shmem->databases_waiting) > 0;

        if (leaving ? !must_give_way()
                    : TimestampDifferenceExceeds(last_cleanup, GetCurrentTimestamp(),
                                                 CLEANUP_INTERVAL_MS)) {
            forget_dropped();
            last_cleanup = GetCurrentTimestamp();
        }
        CommitTransactionCommand();
        MemoryContextSwitchTo(TopMemoryContext);
        MemoryContextReset(memory);
        pgstat_report_stat(false);
        pgstat_report_activity(STATE_IDLE, NULL);
        if (leaving)
            break;
        nap();
    }
    proc_exit(0);
}
