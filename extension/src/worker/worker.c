/*
 * The worker's main loop.
 */
#include "worker/worker.h"

#include "discard/cap.h"
#include "discard/holder.h"
#include "discard/round.h"
#include "online/leftovers.h"
#include "shared/backlog.h"
#include "shared/counters.h"
#include "shared/settings.h"
#include "undo/tables.h"
#include "worker/process.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

/* Rounds over which the need for undo is measured before the file is cut down to it. */
#define WINDOW_ROUNDS 10
#define SPARE_BLOCKS 128

/* A round that is called for comes after a share of the naptime, and counts for as little. */
#define CALLED_SHARE 10

#define CLEANUP_INTERVAL_MS 60000

static LockRelId locked_undo;

/* Starts the next transaction in the same memory context, which outlasts them all. */
static void renew_transaction(void)
{
    ZAssert(zlock_holds_none());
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
                                    ZPROCESS_POLL_MS))
        return false;
    renew_transaction();

    return zprocess_must_leave() || LockHasWaiters(&rounds, ZDISCARD_LOCK, true);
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
        if (is_gone(totals->relid)) {
            zcounters_remove(MyDatabaseId, totals->relid);
            zbacklog_remove(MyDatabaseId, totals->relid);
        }

    foreach (cell, zspace_list()) {
        const ZSharedKey *key = &((ZSpaceSummary *)lfirst(cell))->key;

        if (key->database == MyDatabaseId && is_gone(key->relid))
            zspace_remove(key);
    }
}

/* A restart has lost the backlog, so every table gets a look. */
static void note_all_tables(ZUndo *undo)
{
    ListCell *cell;

    foreach (cell, ztables_list(undo->kind == ZUNDO_LOGGED ? RELPERSISTENCE_PERMANENT
                                                           : RELPERSISTENCE_UNLOGGED))
        zbacklog_note(lfirst_oid(cell));
    undo->space->has_noted_tables = true;
}

/* Returns whether any undo is left, or was written since the window began. */
static bool work_on(ZUndoKind kind, bool window_ends)
{
    ZUndo *undo = zdiscard_lock(kind, ZDISCARD_NO_WAIT);

    if (undo == NULL)
        return false;
    ZUndoSpace *space = undo->space;

    locked_undo = undo->file->rd_lockInfo.lockRelId;
    LOCKTAG rounds = zdiscard_lock_tag(locked_undo.relId);

    LockRelationIdForSession(&locked_undo, AccessShareLock);
    (void)LockAcquire(&rounds, ZDISCARD_LOCK, true, false);
    zdiscard_unlock(undo);

    space->wants_worker = false;
    if (!space->has_noted_tables)
        note_all_tables(undo);
    if (space->nused > 0 || space->unswept != 0) {
        zcap_warn_if_near(zcap_for(kind));
        zdiscard_round(undo, true, between_blocks);
    }
    bool busy = space->nused > 0 || space->high_water > 0;

    space->last_visit_time = GetCurrentTimestamp();
    space->used_after_visit = space->nused;

    if (window_ends && !zprocess_must_leave()) {
        BlockNumber need = zspace_take_high_water(space);

        /* The margin keeps a steady load from cutting and extending the file by turns. */
        bool shrinks = need == 0 || space->nblocks > 2 * need + SPARE_BLOCKS;

        zcap_resize(undo, shrinks ? need + need / 2 : space->nblocks);
    } else {
        space->wants_worker = true;
    }
    space->wants_worker |= space->unswept != 0;
    LockRelease(&rounds, ZDISCARD_LOCK, true);
    UnlockRelationIdForSession(&locked_undo, AccessShareLock);
    return busy;
}

static void note_history(void)
{
    if (zundo_open(ZUNDO_LOGGED, true) != NULL && zundo_open(ZUNDO_UNLOGGED, true) != NULL)
        zholder_note(zcap_used_blocks(), false);
}

void zheap_worker_main(Datum seat_number)
{
    TimestampTz last_cleanup = GetCurrentTimestamp();
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "zheap worker", ALLOCSET_DEFAULT_SIZES);

    zprocess_take_seat(seat_number);
    /* Every database gets a worker after a crash or a promotion. */
    StartTransactionCommand();
    zleftovers_drop();
    CommitTransactionCommand();
    bool is_called = false;

    for (int window_left = 0;; window_left -= is_called ? 1 : CALLED_SHARE) {
        bool window_ends = window_left <= 0;

        if (window_ends)
            window_left = WINDOW_ROUNDS * CALLED_SHARE;
        SetCurrentStatementStartTimestamp();
        StartTransactionCommand();
        MemoryContextSwitchTo(memory);
        pgstat_report_activity(STATE_RUNNING, "rolling back and discarding undo");
        note_history();
        bool busy = work_on(ZUNDO_LOGGED, window_ends);

        busy |= work_on(ZUNDO_UNLOGGED, window_ends);

        bool leaving = (window_ends && !busy) || zprocess_must_leave() ||
                       pg_atomic_read_u32(&zheap_shmem->databases_waiting[ZSEAT_WORKER]) > 0;

        if (leaving ? !zprocess_must_leave()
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
        if (is_called)
            zshmem_call(ZSEAT_PURGER);
        if (leaving)
            break;
        TimestampTz now = GetCurrentTimestamp();

        is_called =
            zprocess_nap(TimestampTzPlusMilliseconds(now, zheap_worker_naptime / CALLED_SHARE),
                         TimestampTzPlusMilliseconds(now, zheap_worker_naptime), NULL);
    }
    proc_exit(0);
}
