/*
 * Searching the processes and replication slots for the oldest holder and the largest writer.
 *
 * An unlocked look is good enough here. zheap.stat_undo_holders has the full list.
 */
#include "discard/holder.h"

#include "discard/replication.h"
#include "shared/sessions.h"
#include "shared/xid8.h"
#include "undo/store.h"

#include "access/twophase.h"
#include "replication/slot.h"
#include "storage/procarray.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"

#define NOTABLE_BYTES ((uint64)16 * BLCKSZ)

typedef struct Oldest {
    TransactionId xid; /* invalid if nobody holds undo */
    int pid;           /* 0 for a prepared transaction or a replication slot */
    NameData slot;
} Oldest;

static Oldest find_oldest(void)
{
    Oldest oldest = {InvalidTransactionId};

    for (uint32 i = 0; i < ProcGlobal->allProcCount + max_prepared_xacts; i++) {
        const PGPROC *proc = &ProcGlobal->allProcs[i];
        bool here = proc->databaseId == MyDatabaseId || proc->databaseId == InvalidOid;
        TransactionId xid = TransactionIdOlder(proc->xid, here ? proc->xmin : InvalidTransactionId);

        /* The entry of a prepared transaction keeps its xid after the end. */
        if (!TransactionIdIsNormal(xid) || (proc->statusFlags & PROC_IN_VACUUM) ||
            (proc->pid == 0 && !TransactionIdIsInProgress(xid)))
            continue;
        /* Everyone's xmin goes back to the oldest running xid, whose owner is the one to name. */
        if (!TransactionIdIsValid(oldest.xid) || TransactionIdPrecedes(xid, oldest.xid) ||
            (xid == oldest.xid && (proc->xid == xid || oldest.pid == MyProcPid)))
            oldest = (Oldest){xid, proc->pid};
    }

    for (int i = 0; i < max_replication_slots; i++) {
        const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
        TransactionId xid = slot->effective_xmin;

        if (slot->in_use && TransactionIdIsNormal(xid) &&
            (!TransactionIdIsValid(oldest.xid) || TransactionIdPrecedes(xid, oldest.xid)))
            oldest = (Oldest){xid, 0, slot->data.name};
    }
    return oldest;
}

static const char *name_of(const Oldest *oldest)
{
    if (oldest->pid != 0)
        return psprintf("process %d", oldest->pid);
    if (NameStr(oldest->slot)[0] != '\0')
        return psprintf("replication slot %s", NameStr(oldest->slot));
    return psprintf("prepared transaction %u", oldest->xid);
}

const char *zholder_describe(void)
{
    Oldest oldest = find_oldest();

    if (!TransactionIdIsValid(oldest.xid))
        return "Nobody holds it back.";
    return psprintf("The oldest holder is %s, from transaction %u on; zheap.stat_undo_holders "
                    "lists all holders.",
                    name_of(&oldest), oldest.xid);
}

static ZHolder identify_process(int pid)
{
    ZHolder holder = {.pid = pid};

    for (int i = pgstat_fetch_stat_numbackends(); i > 0; i--) {
        const PgBackendStatus *status = &pgstat_get_local_beentry_by_index(i)->backendStatus;

        if (status->st_procpid == pid) {
            holder.xact_start = status->st_xact_start_timestamp;
            namestrcpy(&holder.name, status->st_appname);
        }
    }
    return holder;
}

static ZHolder identify(const Oldest *oldest)
{
    if (oldest->pid != 0)
        return identify_process(oldest->pid);
    ZHolder holder = {.xact_start = zreplication_xmin_since(NameStr(oldest->slot))};

    namestrcpy(&holder.name, name_of(oldest));
    return holder;
}

static void note_largest_writer(bool urgent)
{
    uint64 most = 0;
    int pid = 0;

    for (int procno = 0; procno < MaxBackends; procno++) {
        const PGPROC *proc = &ProcGlobal->allProcs[procno];
        uint64 transaction_bytes;
        uint64 session_bytes;

        if (proc->databaseId == MyDatabaseId &&
            zsession_undo(procno, &transaction_bytes, &session_bytes) && transaction_bytes > most) {
            most = transaction_bytes;
            pid = proc->pid;
        }
    }

    /* Under any load somebody has a page or two, which is not worth a copy of all sessions. */
    bool notable = most >= NOTABLE_BYTES;
    ZHolder writer = notable ? identify_process(pid) : (ZHolder){0};

    if (notable || urgent)
        zdbstats_note_writer(&writer, notable ? most : 0, urgent);
}

/*
 * Somebody is always the oldest. That one is not to blame for undo that is older still, such as
 * what an aborted transaction has left.
 */
static bool holds_most(const Oldest *oldest, BlockNumber retained)
{
    BlockNumber older = 0;

    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        ZSpaceScan scan = {.space = zundo_open(kind, false)->space,
                           .below = zxid_widen(oldest->xid)};

        while (older <= retained / 2 && zspace_next(&scan))
            older++;
    }
    return older <= retained / 2;
}

void zholder_note(BlockNumber retained, bool urgent)
{
    static TransactionId last;
    Oldest oldest = find_oldest();
    bool named = retained > 0 && TransactionIdIsValid(oldest.xid) &&
                 (urgent || oldest.xid == last) && holds_most(&oldest, retained);
    ZHolder holder = named ? identify(&oldest) : (ZHolder){0};

    last = oldest.xid;
    zreplication_watch();
    zdbstats_tick(retained, named ? &holder : NULL);
    note_largest_writer(urgent);
}
