/*
 * A forced discard frees the oldest pages whose records are all committed or rolled back. It never
 * moves the mark, so rows keep their space and line pointers, and a snapshot that needs a lost
 * record gets an error instead of a wrong row.
 */
#include "worker/cap.h"

#include "mvcc/xid.h"
#include "shared/settings.h"
#include "wal/log.h"
#include "worker/discard.h"

#include "utils/timestamp.h"

#define BLOCKS_PER_MB (1024 * 1024 / BLCKSZ)

/* At the cap this share is freed at once, so that writers do not meet it again with every page. */
#define FREED_FRACTION 16

#define WARNING_PERCENT 80
#define WARNING_INTERVAL_MS 60000

typedef struct Candidate {
    ZXid newest;
    ZUndo *undo;
    BlockNumber block;
} Candidate;

BlockNumber zcap_blocks(void)
{
    return zheap_max_undo_size < 0 ? InvalidBlockNumber
                                   : (BlockNumber)zheap_max_undo_size * BLOCKS_PER_MB;
}

BlockNumber zcap_used_blocks(void)
{
    return zundo_open(ZUNDO_LOGGED, false)->space->nused +
           zundo_open(ZUNDO_UNLOGGED, false)->space->nused;
}

/* An unlocked look is good enough for a message. */
static const char *describe_oldest_holder(void)
{
    const PGPROC *holder = NULL;
    TransactionId oldest = InvalidTransactionId;

    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        const PGPROC *proc = &ProcGlobal->allProcs[i];
        bool here = proc->databaseId == MyDatabaseId || proc->databaseId == InvalidOid;
        TransactionId xid = TransactionIdOlder(proc->xid, here ? proc->xmin : InvalidTransactionId);

        /* Everyone's xmin goes back to the oldest running xid, whose owner is the one to name. */
        if (TransactionIdIsNormal(xid) && !(proc->statusFlags & PROC_IN_VACUUM) &&
            (holder == NULL || TransactionIdPrecedes(xid, oldest) ||
             (xid == oldest && (proc->xid == xid || holder == MyProc)))) {
            holder = proc;
            oldest = xid;
        }
    }
    if (holder == NULL)
        return "No session holds it back; zheap.stat_undo_holders lists other holders.";
    return psprintf("The oldest session is process %d, from transaction %u on; "
                    "zheap.stat_undo_holders lists all holders.",
                    holder->pid, oldest);
}

void zcap_warn_if_near(void)
{
    ZUndoSpace *space = zundo_open(ZUNDO_LOGGED, false)->space;
    uint64 percent = (uint64)zcap_used_blocks() * 100 / zcap_blocks();
    TimestampTz now = GetCurrentTimestamp();

    if (percent < WARNING_PERCENT ||
        !TimestampDifferenceExceeds(space->last_warning_time, now, WARNING_INTERVAL_MS))
        return;
    space->last_warning_time = now;
    ereport(LOG,
            errmsg("zheap undo of this database is at %d%% of zheap.max_undo_size", (int)percent),
            errdetail("%s", describe_oldest_holder()));
}

static int compare_age(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;

    if (a->newest != b->newest)
        return a->newest < b->newest ? -1 : 1;
    /* Within a transaction, the end of the file goes first, so that it can be cut off. */
    return (a->block < b->block) - (a->block > b->block);
}

/* The caller holds the discard locks, so no block becomes clean or free meanwhile. */
static BlockNumber discard_oldest(ZUndo **stores, int nstores, BlockNumber wanted, bool by_user)
{
    Candidate *candidates =
        palloc_extended(zcap_used_blocks() * sizeof(Candidate), MCXT_ALLOC_HUGE);
    BlockNumber count = 0;

    for (int i = 0; i < nstores; i++) {
        ZSpaceScan scan = {.space = stores[i]->space};

        while (zspace_next(&scan))
            if (scan.entry.flags & ZBLOCK_CLEAN)
                candidates[count++] = (Candidate){scan.entry.newest, stores[i], scan.block};
    }
    qsort(candidates, count, sizeof(Candidate), compare_age);
    count = Min(count, wanted);

    /* A reader must be able to tell a lost record from damage before any is overwritten. */
    for (int i = 0; i < nstores; i++) {
        ZUndoMeta meta = zundo_read_meta(stores[i]);
        BlockNumber end = count;

        while (end > 0 && candidates[end - 1].undo != stores[i])
            end--;
        if (end == 0)
            continue;
        meta.lost = Max(meta.lost, candidates[end - 1].newest + 1);
        meta.lost_time = GetCurrentTimestamp();
        meta.lost_by_user = by_user;
        zlog_meta(stores[i], &meta);
    }
    for (BlockNumber i = 0; i < count; i++)
        zspace_free(candidates[i].undo->space, candidates[i].block);
    pfree(candidates);
    return count;
}

BlockNumber zcap_discard(bool force, BlockNumber keep, bool by_user)
{
    ZUndo *stores[2];
    BlockNumber freed = 0;
    int count = 0;

    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++)
        if ((stores[count] = zdiscard_lock(kind, true)) != NULL)
            count++;

    /* Another writer may have made room while we waited. */
    bool needed = by_user || zcap_used_blocks() >= zcap_blocks();

    for (int i = 0; i < count && needed; i++) {
        /* Idle sessions each keep a page open, which may add up to the cap. */
        if (force)
            zspace_close_all(stores[i]->space);
        freed += zdiscard_round(stores[i], by_user, NULL).freed;
    }

    BlockNumber used = zcap_used_blocks();
    BlockNumber lost =
        needed && force && used > keep ? discard_oldest(stores, count, used - keep, by_user) : 0;

    if (lost > 0) {
        zundo_count(ZUNDO_COUNT_FORCED);
        if (by_user)
            ereport(
                LOG,
                errmsg("forced discard of %u blocks of zheap undo that snapshots may need", lost),
                errdetail("%s", describe_oldest_holder()));
    }
    for (int i = 0; i < count; i++) {
        if (by_user)
            zspace_shrink(stores[i]->space, stores[i]->file, 0);
        zdiscard_unlock(stores[i]);
    }
    return freed + lost;
}

void zcap_make_room(ZUndo *undo)
{
    BlockNumber cap = zcap_blocks();
    bool may_force = zheap_undo_limit_action == ZLIMIT_DISCARD;

    /* Other writers may take what we free before we look again. */
    while (zcap_used_blocks() >= cap) {
        zcap_warn_if_near();
        if (zcap_discard(may_force, cap - cap / FREED_FRACTION, false) > 0 ||
            zcap_used_blocks() < cap)
            continue;
        zundo_count(ZUNDO_COUNT_LIMIT_ERRORS);
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("zheap undo has reached zheap.max_undo_size (%dMB)", zheap_max_undo_size),
                errdetail("%s%s",
                          may_force ? "What is left cannot be discarded: it belongs to open "
                                      "transactions, to rollbacks that wait for a locked table, or "
                                      "to overflow slots that an old snapshot holds. "
                                    : "",
                          describe_oldest_holder()),
                errhint("End the oldest transaction, raise zheap.max_undo_size, or %s.",
                        may_force ? "change fewer rows in one transaction"
                                  : "set zheap.undo_limit_action to \"discard\""));
    }
    undo->cap_checked = true;
}
