/*
 * Choosing the blocks of a forced discard, and recording their loss.
 *
 * Only pages whose transactions are all committed or rolled back are taken. The mark does not move,
 * so rows keep their space and line pointers, and a snapshot that needs a lost record gets an error
 * instead of a wrong row.
 */
#include "discard/force.h"

#include "discard/lock.h"
#include "discard/shares.h"
#include "shared/attempt.h"
#include "shared/damage.h"
#include "shared/stop.h"
#include "undo/meta.h"
#include "wal/log.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

typedef struct Candidate {
    ZXid newest; /* of an overflow page, a lower bound */
    ZUndo *undo;
    BlockNumber block;
    bool is_overflow;
} Candidate;

typedef struct Force {
    bool by_user;
    bool announced[ZUNDO_TEMP]; /* by store */
    const Candidate *candidate;
    ZXid likely_last; /* the newest xid that is likely to be lost */
    ZXid limit;       /* an overflow page with a newer xid is passed over */
    bool wiped;
} Force;

static int compare_age(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;

    if (a->newest != b->newest)
        return a->newest < b->newest ? -1 : 1;
    /* Within a transaction, the end of the file goes first, so that it can be cut off. */
    return (a->block < b->block) - (a->block > b->block);
}

static Size list_candidates(ZUndo **stores, int nstores, Candidate **result)
{
    Size room = 0;
    Size count = 0;

    for (int i = 0; i < nstores; i++)
        room += stores[i]->space->nused;
    *result = palloc_extended(room * sizeof(Candidate), MCXT_ALLOC_HUGE);
    for (int i = 0; i < nstores; i++) {
        ZSpaceScan scan = {.space = stores[i]->space};

        while (count < room && zspace_next(&scan))
            if (scan.entry.flags & (ZBLOCK_CLEAN | ZBLOCK_OVERFLOW))
                (*result)[count++] = (Candidate){scan.entry.newest, stores[i], scan.block,
                                                 (scan.entry.flags & ZBLOCK_OVERFLOW) != 0};
    }
    qsort(*result, count, sizeof(Candidate), compare_age);
    return count;
}

/* A reader must be able to tell a lost record from damage before any is overwritten. */
static void announce_loss(Force *force, ZUndo *undo, ZXid newest)
{
    ZAssert(zdiscard_is_locked(undo));
    if (force->announced[undo->kind] && newest < pg_atomic_read_u64(&undo->space->lost) &&
        (!force->candidate->is_overflow || undo->meta.after_loss == zxid_next()))
        return;
    Buffer buffer = zmeta_lock(undo);

    undo->meta.lost = Max(undo->meta.lost, Max(newest, force->likely_last) + 1);
    undo->meta.after_loss = zxid_next();
    undo->meta.lost_time = GetCurrentTimestamp();
    undo->meta.lost_by_user = force->by_user;
    zlog_meta(undo, buffer);
    force->announced[undo->kind] = true;
    zstop("force");
}

static bool leads_to_overflow(ZUndo *undo, ZLink link)
{
    Buffer buffer = link.xid != 0 ? zundo_pin(undo, link.xid, link.block) : InvalidBuffer;

    if (!BufferIsValid(buffer))
        return false;
    zlock_page(buffer, BUFFER_LOCK_SHARE, ZRANK_OVERFLOW_PAGE);
    bool present = zoverflow_is_at(BufferGetPage(buffer), link);

    zrelease_page(buffer);
    return present;
}

static bool all_committed(ZUndo *undo, Page page)
{
    for (ZSegment segment = {0}; zoverflow_next_segment(page, &segment);) {
        for (int i = segment.first; i < segment.first + segment.count; i++) {
            ZXid xid = zoverflow_slots(page)[i].xid;

            if (xid == 0 || xid < zundo_mark(undo))
                continue;
            if (!zxid_is_assigned(xid) || zxid_status(undo, xid) != ZXID_COMMITTED)
                return false;
            /* Once the slot is gone, nobody can ask whether a crash could undo its commit. */
            XLogFlush(zxid_commit_lsn(xid));
        }
    }
    /* A page with an xid beyond every snapshot's xmax would, once lost, fail new snapshots too. */
    return zundo_tail(page)->newest <=
           U64FromFullTransactionId(TransamVariables->latestCompletedXid);
}

/* Whether no segment leads to one that is still there. */
static bool ends_its_lists(ZUndo *undo, Page copy)
{
    for (ZSegment segment = {0}; zoverflow_next_segment(copy, &segment);)
        if (leads_to_overflow(undo, segment.next))
            return false;
    return true;
}

/*
 * The table page need not be locked: writers lock the overflow page to take a slot, and find it
 * wiped. Of a table page's segments the last goes first, because no link would lead past a
 * lost one.
 */
static void wipe_overflow(void *state)
{
    Force *force = state;
    ZUndo *undo = force->candidate->undo;
    Buffer buffer = zbuffer_read(undo->file, force->candidate->block, NULL);
    Page page = BufferGetPage(buffer);

    PGAlignedBlock copy;

    zlock_page(buffer, BUFFER_LOCK_SHARE, ZRANK_OVERFLOW_PAGE);
    memcpy(copy.data, page, BLCKSZ);
    zunlock_page(buffer);
    /* The block may be newly taken, and still have the page of its last use. */
    if (!zundo_page_is(copy.data, ZUNDO_OVERFLOW) ||
        zundo_tail(copy.data)->newest < force->candidate->newest ||
        !ends_its_lists(undo, copy.data)) {
        ReleaseBuffer(buffer);
        return;
    }

    zlock_page(buffer, BUFFER_LOCK_EXCLUSIVE, ZRANK_OVERFLOW_PAGE);
    ZXid newest = zundo_tail(page)->newest;

    force->wiped = zundo_used(page) == zundo_used(copy.data) && newest <= force->limit &&
                   all_committed(undo, page);
    if (force->wiped) {
        announce_loss(force, undo, newest);
        zlog_wipe(undo, buffer, newest);
    } else if (zxid_is_plausible(newest)) {
        ZUndoBlock entry = zspace_entry(undo->space, force->candidate->block);

        entry.newest = newest;
        zspace_update(undo->space, force->candidate->block, &entry);
    }
    zrelease_page(buffer);
}

BlockNumber zforce_discard(ZUndo **stores, int nstores, BlockNumber wanted, BlockNumber spared,
                           bool by_user)
{
    Candidate *candidates;
    Size count = list_candidates(stores, nstores, &candidates);
    Force force = {.by_user = by_user};
    BlockNumber freed = 0;

    wanted = Min(wanted, count - Min(count, spared));
    for (Size i = 0; i < count && freed < wanted; i++) {
        Size end = i + (wanted - freed);

        force.candidate = &candidates[i];
        force.likely_last = candidates[Min(end, count) - 1].newest;
        force.limit = end < count ? candidates[end].newest : UINT64_MAX;
        force.wiped = false;
        if (!candidates[i].is_overflow)
            announce_loss(&force, candidates[i].undo, candidates[i].newest);
        else if (zattempt(wipe_overflow, &force, ZCATCH_DAMAGE) != NULL || !force.wiped)
            continue;
        ZAssert(candidates[i].newest < pg_atomic_read_u64(&candidates[i].undo->space->lost));
        zshares_free_block(candidates[i].undo, candidates[i].block);
        freed++;
    }
    pfree(candidates);
    return freed;
}
