/*
 * An unlocked look is good enough here. zheap.stat_undo_holders has the full list.
 */
#include "worker/holder.h"

#include "access/twophase.h"
#include "replication/slot.h"
#include "storage/procarray.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"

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

static ZHolder identify(const Oldest *oldest)
{
    ZHolder holder = {.pid = oldest->pid};

    if (oldest->pid == 0) {
        namestrcpy(&holder.name, name_of(oldest));
        return holder;
    }
    for (int i = pgstat_fetch_stat_numbackends(); i > 0; i--) {
        const PgBackendStatus *status = &pgstat_get_local_beentry_by_index(i)->backendStatus;

        if (status->st_procpid == oldest->pid) {
            holder.xact_start = status->st_xact_start_timestamp;
            namestrcpy(&holder.name, status->st_appname);
        }
    }
    return holder;
}

void zholder_note(BlockNumber retained, bool urgent)
{
    static TransactionId last;
    Oldest oldest = find_oldest();
    bool named = retained > 0 && TransactionIdIsValid(oldest.xid) && (urgent || oldest.xid == last);
    ZHolder holder = named ? identify(&oldest) : (ZHolder){0};

    last = oldest.xid;
    zdbstats_tick(retained, named ? &holder : NULL);
}
