/*
 * The launcher sends a worker to each database once after recovery, and then wherever there is
 * undo. When there are more such databases than workers, they take turns. At shutdown it saves the
 * counters.
 */
#include "worker/worker.h"

#include "shared/counters.h"
#include "shared/dbstats.h"
#include "shared/persist.h"
#include "shared/settings.h"
#include "undo/space.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#define RESTART_SECONDS 5
#define WARNING_INTERVAL_MS 60000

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

void zworker_forget_database(Oid database)
{
    ListCell *cell;

    foreach (cell, zspace_list(false))
        if (((ZSharedKey *)lfirst(cell))->database == database)
            zspace_remove(lfirst(cell));
    zcounters_remove(database, InvalidOid);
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

static ZWorkerSlot *slot_of(Oid database)
{
    for (int i = 0; i < zheap_max_workers; i++)
        if (pg_atomic_read_u32(&zheap_shmem->workers[i].database) == database)
            return &zheap_shmem->workers[i];
    return NULL;
}

static void enqueue(Oid database)
{
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    if (slot_of(database) == NULL)
        queue = list_append_unique_oid(queue, database);
    MemoryContextSwitchTo(caller);
}

/* A slot without a handle was filled by an earlier launcher. */
static void reap_workers(void)
{
    for (int i = 0; i < zheap_max_workers; i++) {
        ZWorkerSlot *slot = &zheap_shmem->workers[i];
        pid_t pid;

        if (handles[i] ? GetBackgroundWorkerPid(handles[i], &pid) != BGWH_STOPPED
                       : pg_atomic_read_u32(&slot->pid) != 0)
            continue;
        if (handles[i])
            pfree(handles[i]);
        handles[i] = NULL;
        pg_atomic_write_u32(&slot->pid, 0);
        pg_atomic_write_u32(&slot->database, InvalidOid);
    }
}

static bool start_worker(Oid database)
{
    static TimestampTz last_warning;
    ZWorkerSlot *slot = slot_of(InvalidOid);

    if (slot == NULL)
        return false;

    int number = (int)(slot - zheap_shmem->workers);
    BackgroundWorker worker =
        describe_worker("zheap worker", "zheap_worker_main", BGW_NEVER_RESTART);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    worker.bgw_main_arg = Int32GetDatum(number);
    worker.bgw_notify_pid = MyProcPid;
    pg_atomic_write_u32(&slot->database, database);
    bool started = RegisterDynamicBackgroundWorker(&worker, &handles[number]);

    MemoryContextSwitchTo(caller);
    if (started)
        return true;

    pg_atomic_write_u32(&slot->database, InvalidOid);
    if (TimestampDifferenceExceeds(last_warning, GetCurrentTimestamp(), WARNING_INTERVAL_MS)) {
        last_warning = GetCurrentTimestamp();
        ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("could not start a zheap worker, so undo is not being discarded"),
                errhint("Raise max_worker_processes."));
    }
    return false;
}

/* Shared state is listed before the databases are, so that a new database's is not taken for stale.
 */
static void find_work(void)
{
    List *known = zdbstats_list();
    List *databases = known != NIL ? list_databases(false) : NIL;
    ListCell *cell;

    foreach (cell, known)
        if (!list_member_oid(databases, lfirst_oid(cell)))
            zworker_forget_database(lfirst_oid(cell));
    foreach (cell, zspace_list(true))
        enqueue(((ZSharedKey *)lfirst(cell))->database);
}

static void start_workers(void)
{
    List *databases = queue != NIL ? list_databases(false) : NIL;
    int waiting = 0;
    ListCell *cell;

    foreach (cell, queue) {
        Oid database = lfirst_oid(cell);
        bool exists = list_member_oid(databases, database);

        if (exists && zworker_database_is_wanted(database))
            continue;
        if (!exists || start_worker(database))
            queue = foreach_delete_current(queue, cell);
        else
            waiting++;
    }
    pg_atomic_write_u32(&zheap_shmem->databases_waiting, waiting);
}

void zheap_launcher_main(Datum unused)
{
    TimestampTz last_search = 0;
    ListCell *cell;

    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(NULL, NULL, 0);
    handles = MemoryContextAllocZero(TopMemoryContext, zheap_max_workers * sizeof(*handles));
    zpersist_load();
    zpersist_forget();

    StartTransactionCommand();
    foreach (cell, list_databases(true))
        enqueue(lfirst_oid(cell));
    CommitTransactionCommand();

    while (!ShutdownRequestPending) {
        StartTransactionCommand();
        reap_workers();
        /* A worker's exit wakes us too, but its database must not get the next one at once. */
        if (TimestampDifferenceExceeds(last_search, GetCurrentTimestamp(), zheap_worker_naptime)) {
            last_search = GetCurrentTimestamp();
            find_work();
        }
        start_workers();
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
