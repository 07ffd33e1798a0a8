/*
 * The launcher's main loop, and its queue of databases.
 */
#include "worker/launcher.h"

#include "shared/backlog.h"
#include "shared/counters.h"
#include "shared/dbstats.h"
#include "shared/persist.h"
#include "shared/settings.h"
#include "undo/space.h"
#include "worker/process.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#define RESTART_SECONDS 5
#define WARNING_INTERVAL_MS 60000
#define URGENT_BLOCKS 128

static BackgroundWorkerHandle **handles;
static List *queue; /* of databases, in TopMemoryContext */

static BackgroundWorker describe_worker(const char *type, const char *function, int restart)
{
    BackgroundWorker worker = {
        .bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
        .bgw_start_time = BgWorkerStart_RecoveryFinished,
        .bgw_restart_time = restart,
        .bgw_library_name = "zheap",
    };

    strlcpy(worker.bgw_name, type, sizeof(worker.bgw_name));
    strlcpy(worker.bgw_type, type, sizeof(worker.bgw_type));
    strlcpy(worker.bgw_function_name, function, sizeof(worker.bgw_function_name));
    return worker;
}

void zlauncher_register(void)
{
    BackgroundWorker launcher =
        describe_worker("zheap launcher", "zheap_launcher_main", RESTART_SECONDS);

    /* pg_upgrade replaces the undo files behind the server's back. */
    if (!IsBinaryUpgrade)
        RegisterBackgroundWorker(&launcher);
}

void zlauncher_forget_database(Oid database)
{
    ListCell *cell;

    foreach (cell, zspace_list()) {
        const ZSharedKey *key = &((ZSpaceSummary *)lfirst(cell))->key;

        if (key->database == database)
            zspace_remove(key);
    }
    zcounters_remove(database, InvalidOid);
    zbacklog_remove(database, InvalidOid);
    zdbstats_remove(database);
}

static List *list_databases(bool connectable)
{
    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
    HeapTuple tuple;
    List *databases = NIL;

    while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL) {
        Form_pg_database form = (Form_pg_database)GETSTRUCT(tuple);

        if (form->datconnlimit != DATCONNLIMIT_INVALID_DB && (form->datallowconn || !connectable))
            databases = lappend_oid(databases, form->oid);
    }
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
    return databases;
}

static void enqueue(Oid database)
{
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    if (zshmem_seat(ZSEAT_WORKER, database) == NULL)
        queue = list_append_unique_oid(queue, database);
    MemoryContextSwitchTo(caller);
}

/* A seat without a handle was filled by an earlier launcher. */
static void reap_workers(void)
{
    for (int i = 0; i < ZSEAT_KINDS * zheap_max_workers; i++) {
        ZWorkerSeat *seat = &zheap_shmem->seats[i];
        pid_t pid;

        if (handles[i] ? GetBackgroundWorkerPid(handles[i], &pid) != BGWH_STOPPED
                       : pg_atomic_read_u32(&seat->pid) != 0)
            continue;
        if (handles[i])
            pfree(handles[i]);
        handles[i] = NULL;
        pg_atomic_write_u32(&seat->pid, 0);
        pg_atomic_write_u32(&seat->database, InvalidOid);
    }
}

static bool start_process(ZSeatKind kind, Oid database)
{
    static const struct {
        const char *type;
        const char *function;
        const char *harm;
    } kinds[ZSEAT_KINDS] = {
        [ZSEAT_WORKER] = {"zheap worker", "zheap_worker_main", "undo is not being discarded"},
        [ZSEAT_PURGER] = {"zheap purger", "zheap_purger_main", "tables are not being purged"},
    };
    static TimestampTz last_warning[ZSEAT_KINDS];
    ZWorkerSeat *seat = zshmem_seat(kind, InvalidOid);

    if (seat == NULL)
        return false;

    int number = (int)(seat - zheap_shmem->seats);
    BackgroundWorker worker =
        describe_worker(kinds[kind].type, kinds[kind].function, BGW_NEVER_RESTART);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    worker.bgw_main_arg = Int32GetDatum(number);
    worker.bgw_notify_pid = MyProcPid;
    pg_atomic_write_u32(&seat->database, database);
    bool started = RegisterDynamicBackgroundWorker(&worker, &handles[number]);

    MemoryContextSwitchTo(caller);
    if (started)
        return true;

    pg_atomic_write_u32(&seat->database, InvalidOid);
    if (TimestampDifferenceExceeds(last_warning[kind], GetCurrentTimestamp(),
                                   WARNING_INTERVAL_MS)) {
        last_warning[kind] = GetCurrentTimestamp();
        ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("could not start a %s, so %s", kinds[kind].type, kinds[kind].harm),
                errhint("Raise max_worker_processes."));
    }
    return false;
}

/*
 * Starting a process costs more than a small round does. So when databases must take turns, they
 * get about one worker for each naptime between them, except where undo is growing fast.
 */
static void enqueue_due(void)
{
    List *spaces = zspace_list();
    List *busy = NIL;
    ListCell *cell;

    foreach (cell, spaces)
        if (((ZSpaceSummary *)lfirst(cell))->has_work)
            busy = list_append_unique_oid(busy, ((ZSpaceSummary *)lfirst(cell))->key.database);
    int64 rest = list_length(busy) > zheap_max_workers ? list_length(busy) : 0;
    TimestampTz due =
        TimestampTzPlusMilliseconds(GetCurrentTimestamp(), -rest * zheap_worker_naptime);

    foreach (cell, spaces) {
        const ZSpaceSummary *space = lfirst(cell);

        if (space->has_work && (space->last_visit_time <= due || space->growth >= URGENT_BLOCKS))
            enqueue(space->key.database);
    }
}

/*
 * Shared state is listed before the databases are, so that a new database's is not taken for stale.
 */
static void find_work(void)
{
    List *known = zdbstats_list();
    List *databases = known != NIL ? list_databases(false) : NIL;
    ListCell *cell;

    foreach (cell, known)
        if (!list_member_oid(databases, lfirst_oid(cell)))
            zlauncher_forget_database(lfirst_oid(cell));
    enqueue_due();
}

static void start_workers(void)
{
    List *databases = queue != NIL ? list_databases(false) : NIL;
    int waiting = 0;
    ListCell *cell;

    foreach (cell, queue) {
        Oid database = lfirst_oid(cell);
        bool exists = list_member_oid(databases, database);

        if (exists && zprocess_database_is_wanted(database))
            continue;
        if (!exists || start_process(ZSEAT_WORKER, database))
            queue = foreach_delete_current(queue, cell);
        else
            waiting++;
    }
    pg_atomic_write_u32(&zheap_shmem->databases_waiting[ZSEAT_WORKER], waiting);
}

static int compare_turns(const ListCell *a, const ListCell *b)
{
    return timestamp_cmp_internal(zbacklog_turn_time(lfirst(a)), zbacklog_turn_time(lfirst(b)));
}

/* The databases without a purger where a turn comes by `time`, the earliest first. */
static List *due_for_purge(List *backlogs, TimestampTz time)
{
    List *databases = NIL;
    ListCell *cell;

    foreach (cell, backlogs) {
        const ZBacklog *backlog = lfirst(cell);

        if (zbacklog_turn_time(backlog) <= time &&
            zshmem_seat(ZSEAT_PURGER, backlog->key.database) == NULL)
            databases = list_append_unique_oid(databases, backlog->key.database);
    }
    return databases;
}

/*
 * At most one for each naptime. If no other database needs one, a purger comes ahead of time, so
 * that it reads the key log before that is overwritten.
 */
static void start_purger(void)
{
    List *backlogs = zheap_purge ? zbacklog_list(InvalidOid, true) : NIL;
    TimestampTz now = GetCurrentTimestamp();
    ListCell *cell;

    list_sort(backlogs, compare_turns);
    List *due = due_for_purge(backlogs, now);
    List *soon = due_for_purge(backlogs, TimestampTzPlusMilliseconds(now, zheap_purge_delay));
    List *databases = soon != NIL ? list_databases(false) : NIL;
    bool has_seat = zshmem_seat(ZSEAT_PURGER, InvalidOid) != NULL;

    /* A worker that waits although it has a seat needs a purger's process. */
    bool starves = pg_atomic_read_u32(&zheap_shmem->databases_waiting[ZSEAT_WORKER]) > 0 &&
                   zshmem_seat(ZSEAT_WORKER, InvalidOid) != NULL;

    pg_atomic_write_u32(&zheap_shmem->databases_waiting[ZSEAT_PURGER],
                        starves || (!has_seat && due != NIL));
    foreach (cell, list_length(soon) == 1 ? soon : due) {
        Oid database = lfirst_oid(cell);

        if (!list_member_oid(databases, database))
            zbacklog_remove(database, InvalidOid);
        else if (starves ||
                 (!zprocess_database_is_wanted(database) && start_process(ZSEAT_PURGER, database)))
            break;
    }
}

void zheap_launcher_main(Datum unused)
{
    TimestampTz last_search = 0;
    ListCell *cell;

    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    BackgroundWorkerUnblockSignals();
    zprocess_override_settings();
    BackgroundWorkerInitializeConnection(NULL, NULL, 0);
    zheap_shmem->launcher = &MyProc->procLatch;
    handles = MemoryContextAllocZero(TopMemoryContext,
                                     (Size)ZSEAT_KINDS * zheap_max_workers * sizeof(*handles));
    zpersist_load();
    zpersist_forget();

    StartTransactionCommand();
    foreach (cell, list_databases(true))
        enqueue(lfirst_oid(cell));
    CommitTransactionCommand();

    while (!ShutdownRequestPending) {
        XLogFlush(pg_atomic_read_u64(&zheap_shmem->flush_wanted));
        StartTransactionCommand();
        reap_workers();
        /* A worker's exit wakes us too, but its database must not get the next one at once. */
        bool searches =
            TimestampDifferenceExceeds(last_search, GetCurrentTimestamp(), zheap_worker_naptime);

        if (searches) {
            last_search = GetCurrentTimestamp();
            find_work();
        }
        start_workers();
        if (searches)
            start_purger();
        CommitTransactionCommand();

        TimestampTz next = TimestampTzPlusMilliseconds(last_search, zheap_worker_naptime);

        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        TimestampDifferenceMilliseconds(GetCurrentTimestamp(), next),
                        PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
    }
    zpersist_save();
    /* Unless the server is shutting down, this brings a new launcher. */
    proc_exit(1);
}
