/*
 * Making replay wait for, or cancel, a standby's readers of zheap tables.
 */
#include "wal/standby.h"

#include "shared/sessions.h"
#include "shared/settings.h"
#include "shared/shmem.h"
#include "shared/xid8.h"

#include "access/xlogrecovery.h"
#include "common/hashfn.h"
#include "postmaster/startup.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

#define POLL_US 10000

/* How long replay may wait, in ms, or -1 for ever. `*is_over` says that it has waited so long. */
static int standby_delay(bool *is_over)
{
    TimestampTz received;
    bool streamed;

    GetXLogReceiptTime(&received, &streamed);
    int delay = streamed ? max_standby_streaming_delay : max_standby_archive_delay;

    *is_over = delay >= 0 && TimestampDifferenceExceeds(received, GetCurrentTimestamp(), delay);
    return delay;
}

static void pause_replay(void)
{
    ProcessStartupProcInterrupts();
    pgstat_report_wait_start(WAIT_EVENT_RECOVERY_CONFLICT_SNAPSHOT);
    pg_usleep(POLL_US);
    pgstat_report_wait_end();
}

static bool may_miss(const PGPROC *proc, Oid database, ZXid xid)
{
    TransactionId xmin = proc->xmin;

    return proc->databaseId == database && TransactionIdIsNormal(xmin) && zxid_widen(xmin) <= xid;
}

/*
 * Replay waits for a reader of zheap tables until that is as old as zheap.standby_undo_time, or for
 * the whole delay if the delay is the longer. An endless delay waits for any transaction, as it may
 * yet read a zheap table.
 */
static bool deserves_wait(int procno, int delay)
{
    TimestampTz since = zsession_reading_since(procno);
    int allowed = zheap_standby_undo_time * 1000;

    /* One that waits for a lock is waiting for replay. */
    if (ProcGlobal->allProcs[procno].waitLock != NULL)
        return false;
    return delay < 0 ||
           (since != 0 && (delay > allowed ||
                           !TimestampDifferenceExceeds(since, GetCurrentTimestamp(), allowed)));
}

void zstandby_await_readers(Oid database, ZXid mark)
{
    for (int procno = 0; procno < MaxBackends; procno++) {
        bool is_over;

        while (may_miss(&ProcGlobal->allProcs[procno], database, mark - 1) &&
               deserves_wait(procno, standby_delay(&is_over)) && !is_over)
            pause_replay();
    }
}

/* An index may keep its entries under a new OID, or in a new file, but keeps its columns. */
uint32 zstandby_key(Relation rel)
{
    const FormData_pg_index *index = rel->rd_index;

    if (index == NULL)
        return RelationGetRelid(rel);
    uint32 columns = hash_bytes((const unsigned char *)index->indkey.values,
                                index->indnatts * (int)sizeof(int16));

    return hash_combine(index->indrelid, columns) | 1;
}

void zstandby_note(const ZWalCleanup *cleanup)
{
    if (cleanup->rebuilt == 0) {
        pg_atomic_monotonic_advance_u64(zshmem_cleanup_bound(cleanup->database), cleanup->bound);
        return;
    }
    ZRebuild *rebuild = zshmem_rebuild(cleanup->database, cleanup->rebuilt);
    ZXid inherited =
        cleanup->through != 0
            ? pg_atomic_read_u64(&zshmem_rebuild(cleanup->database, cleanup->through)->bound)
            : 0;

    pg_atomic_monotonic_advance_u64(&rebuild->bound, Max(cleanup->bound, inherited));
    pg_atomic_monotonic_advance_u64(&rebuild->next_xid, zxid_next());
}

/* A reader notes that it reads, and then looks at the bound. So it sees ours, or we see it. */
void zstandby_shut_out(Oid database, ZXid bound)
{
    pg_memory_barrier();

    for (int procno = 0; procno < MaxBackends;) {
        PGPROC *proc = &ProcGlobal->allProcs[procno];
        VirtualTransactionId reader;
        bool is_over;

        /* First, so that the process's next transaction is not cancelled for this one. */
        GET_VXID_FROM_PGPROC(reader, *proc);
        pg_read_barrier();
        if (!may_miss(proc, database, bound) || zsession_reading_since(procno) == 0) {
            procno++;
            continue;
        }
        standby_delay(&is_over);
        if (is_over)
            CancelVirtualTransaction(reader, PROCSIG_RECOVERY_CONFLICT_SNAPSHOT);
        pause_replay();
    }
}
