/*
 * Starting a background process, letting it sleep, and getting it out of a command's way.
 */
#include "worker/process.h"

#include "catalog/pg_database.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

static ZWorkerSeat *seat;

void zprocess_override_settings(void)
{
    static const char *const settings[][2] = {
        {"transaction_timeout", "0"},  {"statement_timeout", "0"},
        {"lock_timeout", "0"},         {"default_transaction_isolation", "read committed"},
        {"zero_damaged_pages", "off"},
    };

    for (Size i = 0; i < lengthof(settings); i++)
        if (GetConfigOption(settings[i][0], true, false) != NULL)
            SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

static void leave_seat(int code, Datum unused)
{
    pg_atomic_write_u32(&seat->pid, 0);
}

void zprocess_take_seat(Datum seat_number)
{
    seat = &zheap_shmem->seats[DatumGetInt32(seat_number)];
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    zprocess_override_settings();
    BackgroundWorkerInitializeConnectionByOid(pg_atomic_read_u32(&seat->database), InvalidOid,
                                              BGWORKER_BYPASS_ALLOWCONN);
    /* This runs after we have left the proc array, and while shared memory is still there. */
    on_proc_exit(leave_seat, 0);
    pg_atomic_write_u32(&seat->is_called, false);
    pg_atomic_write_u32(&seat->pid, MyProcPid);
}

bool zprocess_database_is_wanted(Oid database)
{
    LOCKTAG tag;

    /* The lock that a new connection takes, so it conflicts with just what a connection does. */
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
    if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&tag, RowExclusiveLock, true);
    return false;
}

bool zprocess_must_leave(void)
{
    static bool wanted;

    wanted = wanted || zprocess_database_is_wanted(MyDatabaseId);
    return wanted;
}

bool zprocess_nap(TimestampTz earliest, TimestampTz end, void (*poll)(void))
{
    bool is_called = false;
    long left;

    while (!is_called && !ConfigReloadPending && !zprocess_must_leave() &&
           (left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), end))) {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        Min(left, ZPROCESS_POLL_MS), PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        if (poll != NULL)
            poll();
        is_called =
            GetCurrentTimestamp() >= earliest && pg_atomic_exchange_u32(&seat->is_called, false);
    }
    if (ConfigReloadPending) {
        ConfigReloadPending = false;
        ProcessConfigFile(PGC_SIGHUP);
    }
    return is_called;
}

void zprocess_wait_for_exit(Oid database)
{
    /* As long as the server itself waits for other sessions. */
    for (int tries = 0; tries < 500; tries++) {
        if (zshmem_pid(ZSEAT_WORKER, database) == 0 && zshmem_pid(ZSEAT_PURGER, database) == 0)
            return;
        CHECK_FOR_INTERRUPTS();
        pg_usleep(10000);
    }
}
