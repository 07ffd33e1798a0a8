/*
 * Which records of a chain concern an observer, and where to go after each.
 */
#include "mvcc/chain.h"

#include "mvcc/loss.h"
#include "undo/skip.h"

static inline bool is_removable(const ZLens *lens, ZXid xid)
{
    return GlobalVisTestIsRemovableFullXid(lens->horizon, FullTransactionIdFromU64(xid));
}

/* For an xid at or above the mark. */
static inline bool sees_commit(const ZLens *lens, ZXid xid)
{
    if (lens->kind == ZLENS_SNAPSHOT)
        return !XidInMVCCSnapshot((TransactionId)xid, lens->snapshot);
    return lens->kind == ZLENS_LATEST || (lens->kind == ZLENS_HORIZON && is_removable(lens, xid));
}

/* A slot's own status is kept in the view. */
static void learn_status(ZWalk *walk, ZChain *chain, bool has_ended)
{
    ZView *view = walk->view;
    ZViewSlot *slot = &view->slots[chain->slot];
    ZXid xid = chain->link.xid;

    if (xid == slot->link.xid && slot->status != ZXID_UNKNOWN) {
        chain->status = slot->status;
        return;
    }
    chain->status = has_ended ? zxid_outcome(view->undo, xid) : zxid_status(view->undo, xid);
    if (xid == slot->link.xid)
        slot->status = chain->status;
    if (unlikely(view->is_copy) && chain->status == ZXID_COMMITTED) {
        walk->met_late_commit |= !has_ended;
        /* pg_xact forgets an abort once the mark has passed it. */
        view->is_stale |= xid < zundo_mark(view->undo);
    }
}

/* Whether the observer sees the chain's link. Learns its status as far as that takes. */
static inline bool sees(ZWalk *walk, ZChain *chain)
{
    const ZLens *lens = &walk->lens;
    bool by_snapshot = lens->kind == ZLENS_SNAPSHOT;

    if (chain->status == ZXID_UNKNOWN && zxid_is_mine(chain->link.xid))
        chain->status = ZXID_MINE;
    if (chain->status == ZXID_MINE || (by_snapshot && !sees_commit(lens, chain->link.xid)))
        return false;
    if (chain->status == ZXID_UNKNOWN)
        learn_status(walk, chain, by_snapshot);
    return chain->status == ZXID_COMMITTED && (by_snapshot || sees_commit(lens, chain->link.xid));
}

static void leave_at(ZWalk *walk, ZXid seen)
{
    walk->newest_seen = Max(walk->newest_seen, seen);
    if (walk->lens.commits) {
        XLogRecPtr lsn = zxid_commit_lsn(seen);

        walk->commit_lsn = Max(walk->commit_lsn, lsn);
    }
}

static void note_loss(ZWalk *walk, ZXid xid)
{
    if (walk->lens.kind < ZLENS_HORIZON && !walk->lens.coarse)
        zloss_too_old(walk->view->undo, walk->view->rel);
    walk->lost = Max(walk->lost, xid);
}

/*
 * The lost slots had only committed transactions, none above the bound. An observer who sees all of
 * those has missed nothing.
 */
void zchain_judge_lost_overflow(ZWalk *walk)
{
    const ZLens *lens = &walk->lens;
    ZXid bound = walk->view->lost_overflow;

    if (lens->kind == ZLENS_SNAPSHOT ? !zloss_concerns(walk->view->undo, lens->snapshot, bound)
                                     : sees_commit(lens, bound))
        walk->newest_seen = bound;
    else
        note_loss(walk, bound);
}

/* An open transaction's last insert record may have grown since the page was copied. */
static void trim_insert(const ZView *view, const ZChain *chain, ZUndoRecord *record)
{
    while (view->slots[chain->slot].status != ZXID_COMMITTED && record->count > 1 &&
           !zpage_has_row(view->page, record->offset + record->count - 1))
        record->count--;
}

/* Returns false if the record is gone. */
static inline bool read_record(ZWalk *walk, const ZChain *chain, ZUndoRecord *record)
{
    ZView *view = walk->view;
    ZUndoFound found = zundo_read(&walk->reader, chain->link, chain->below, record);

    walk->steps++;
    if (unlikely(view->is_copy) && found == ZUNDO_FOUND && record->count > 1)
        trim_insert(view, chain, record);
    if (likely(found == ZUNDO_FOUND))
        return true;
    if (view->is_copy && chain->status != ZXID_COMMITTED &&
        (found == ZUNDO_DISCARDED || zxid_status(view->undo, chain->link.xid) != ZXID_COMMITTED))
        view->is_stale = true;
    else if (found == ZUNDO_LOST)
        note_loss(walk, chain->link.xid);
    return false;
}

static inline bool wants_locks(const ZLens *lens, const ZChain *chain)
{
    if (chain->status == ZXID_MINE)
        return lens->locks == ZLOCKS_ALL;
    if (lens->locks == ZLOCKS_HELD)
        return chain->status != ZXID_COMMITTED || chain->changed_row;
    return lens->locks != ZLOCKS_NONE;
}

/*
 * Each record sums up the earlier ones of its transaction in the chain. Returns whether that shows
 * it and all of them to be of no interest.
 */
static inline bool can_leave(ZWalk *walk, const ZChain *chain, const ZUndoRecord *record)
{
    const ZLens *lens = &walk->lens;

    if (chain->status == ZXID_MINE)
        walk->met_own_change |= record->has_change;
    if (walk->bound < record->xact_since)
        return true;
    if (!record->has_change)
        return !wants_locks(lens, chain) || record->strongest < lens->weakest;
    return chain->status == ZXID_MINE && lens->locks != ZLOCKS_ALL &&
           record->max_cid != InvalidCommandId &&
           (record->max_cid < lens->cid ||
            (record->max_cid == lens->cid && walk->bound < record->cid_since));
}

static inline bool names_wanted_row(const ZLens *lens, const ZUndoRecord *record)
{
    if (lens->offset != 0)
        return zundo_record_names(record, lens->offset);
    for (int i = 0; lens->rows != NULL && i < record->count; i++)
        if (zrowset_has(lens->rows, record->offset + i))
            return true;
    return lens->rows == NULL;
}

/* A rewrite's chain has past changes in no order of visibility, so each is judged by itself. */
static ZXidStatus judge_past(ZWalk *walk, ZPastChange past)
{
    if (zxid_is_mine(past.xid))
        return past.cid >= walk->lens.cid ? ZXID_MINE : ZXID_FROZEN;
    if (past.xid < walk->view->mark)
        return ZXID_FROZEN;
    if (!sees_commit(&walk->lens, past.xid))
        return ZXID_COMMITTED;
    leave_at(walk, past.xid);
    return ZXID_FROZEN;
}

/* Gives the status of the record's event too. */
static inline bool is_wanted(ZWalk *walk, ZChain *chain, const ZUndoRecord *record,
                             ZXidStatus *status)
{
    const ZLens *lens = &walk->lens;

    if (!names_wanted_row(lens, record))
        return false;
    if (unlikely(record->past.xid != 0) && chain->status != ZXID_ABORTED)
        return (*status = judge_past(walk, record->past)) != ZXID_FROZEN;
    if (lens->exact && chain->status == ZXID_UNKNOWN)
        learn_status(walk, chain, false);
    *status = chain->status;
    if (record->op == ZOP_LOCK)
        return wants_locks(lens, chain);
    return chain->status != ZXID_MINE || record->cid >= lens->cid;
}

static inline bool has_wanted_row(const ZLens *lens, ZRowBits bits)
{
    if (lens->offset != 0)
        return zrowbits_has(bits, lens->offset);
    return lens->rows != NULL ? zrowbits_meet(bits, lens->rows) : bits.count > 0;
}

/*
 * Whether the walk, record by record, would end within the jump. It must not go further by jumping:
 * a row that an older record names may have been removed, and its line pointer used again.
 */
static bool ends_within(const ZWalk *walk, const ZJump *jump)
{
    const ZLens *lens = &walk->lens;

    return jump->to.xid == 0 || jump->lowest < walk->view->mark ||
           sees_commit(lens, lens->kind == ZLENS_SNAPSHOT ? jump->to.xid : jump->lowest);
}

static void add_coarse(ZWalk *walk, const ZChain *chain, const ZJump *jump, ZOp op, ZRowBits bits)
{
    int end = Min((bits.first + bits.count) * 8, ZPAGE_MAX_ROWS + 1);

    for (int offset = Max(bits.first * 8, FirstOffsetNumber); offset < end; offset++)
        if (zrowbits_has(bits, offset))
            *zevents_grow(&walk->events) = (ZEvent){.xid = jump->lowest,
                                                    .top = jump->lowest,
                                                    .change = jump->oldest,
                                                    .offset = offset,
                                                    .count = 1,
                                                    .slot = chain->slot,
                                                    .op = op,
                                                    .status = chain->status};
}

typedef enum Way {
    WAY_NEXT,     /* the previous record */
    WAY_OCCUPANT, /* the slot's previous transaction */
    WAY_JUMP,
    WAY_END
} Way;

/* Picks the longest jump that loses nothing. Without one, returns `way`. */
static Way find_jump(ZWalk *walk, ZChain *chain, const ZUndoRecord *record, Way way, ZJump *taken)
{
    const ZLens *lens = &walk->lens;
    bool committed = chain->status == ZXID_COMMITTED;
    bool locks = wants_locks(lens, chain);
    ZSkip skip;

    if ((way == WAY_OCCUPANT && !committed) || !zskip_decode(record, &skip))
        return way;
    for (const ZJump *jump = skip.jumps; jump < skip.jumps + skip.count; jump++) {
        bool is_clear =
            !has_wanted_row(lens, jump->changed) && !(locks && has_wanted_row(lens, jump->locked));

        if (!is_clear && !lens->coarse)
            continue;
        if (!committed && jump->oldest <= record->xact_since) {
            if (is_clear)
                return WAY_OCCUPANT;
            continue;
        }
        /* Under an aborted subtransaction there may be committed ones. */
        if (!committed && lens->kind >= ZLENS_HORIZON && chain->status == ZXID_ABORTED &&
            jump->lowest != record->xid && ends_within(walk, jump))
            continue;
        bool ends = committed && ends_within(walk, jump);

        if (ends && !is_clear)
            continue;
        if (!is_clear) {
            add_coarse(walk, chain, jump, ZOP_UPDATE, jump->changed);
            if (locks)
                add_coarse(walk, chain, jump, ZOP_LOCK, jump->locked);
        }
        *taken = *jump;
        return ends ? WAY_END : WAY_JUMP;
    }

    const ZJump *near = &skip.jumps[skip.count - 1];
    ZSingle single;

    if (lens->offset == 0 || near->lowest < walk->view->mark ||
        (lens->kind >= ZLENS_HORIZON && ends_within(walk, near)) ||
        !zskip_find_single(record, &skip, lens->offset, &single) || single.change < near->oldest)
        return way;
    chain->then = near->to;
    chain->then_below = near->oldest;
    *taken = (ZJump){.to = single.link, .oldest = single.change + 1};
    return WAY_JUMP;
}

/* Moves on from `record`. Returns false at the end of what the observer misses. */
static inline bool advance(ZWalk *walk, ZChain *chain, const ZUndoRecord *record, bool leaves)
{
    Way way = leaves ? WAY_OCCUPANT : WAY_NEXT;
    ZXid xid = chain->link.xid;
    ZJump jump = {0};

    if (unlikely(chain->then_below != 0)) {
        jump = (ZJump){.to = chain->then, .oldest = chain->then_below};
        way = leaves && record->xact_since < jump.oldest ? WAY_OCCUPANT : WAY_JUMP;
        chain->then_below = 0;
    } else if (unlikely(record->skip_len > 0)) {
        way = find_jump(walk, chain, record, way, &jump);
    }
    if (way == WAY_END) {
        /* Keeping the page would cost the records that this jump passes. */
        walk->reached = Min(walk->reached, jump.oldest);
        if (walk->lens.kind == ZLENS_HORIZON && jump.lowest >= walk->view->mark &&
            is_removable(&walk->lens, jump.lowest))
            leave_at(walk, jump.lowest);
        return false;
    }
    chain->link = way == WAY_JUMP       ? jump.to
                  : way == WAY_OCCUPANT ? record->occupant
                                        : zundo_prev_upto(record, walk->bound);
    chain->below = way == WAY_JUMP       ? jump.oldest
                   : way == WAY_OCCUPANT ? record->xact_since
                                         : record->change;
    walk->reached = Min(walk->reached, chain->below);
    leaves = chain->below <= record->xact_since;
    if (chain->link.xid == xid && !leaves)
        return true;
    if (chain->link.xid == 0 || chain->link.xid < walk->view->mark)
        return false;

    /*
     * An earlier occupant has committed, or the slot would not have passed on. Within one
     * transaction, the records before an aborted subtransaction's may be live.
     */
    if (leaves) {
        chain->status = ZXID_COMMITTED;
        chain->changed_row = false;
    } else if (chain->status == ZXID_ABORTED) {
        chain->status = ZXID_UNKNOWN;
    }
    if (!sees(walk, chain))
        return true;
    leave_at(walk, chain->link.xid);
    return false;
}

/*
 * What one command did to a page is a run of records that differ only in their rows. An observer of
 * the whole page who misses one misses all, so they need no judging. Leaves `record` at the last.
 */
static pg_noinline void add_run(ZWalk *walk, ZUndoRecord *record)
{
    const ZLens *lens = &walk->lens;
    uint64 floor = Max(walk->floor, lens->after);

    if (lens->offset != 0 || lens->rows != NULL || lens->coarse || lens->limit != 0 ||
        record->past.xid != 0 || (record->op != ZOP_UPDATE && record->op != ZOP_DELETE))
        return;
    const ZEvent like = walk->events.items[walk->events.count - 1];

    while (record->change - 1 > floor && zundo_read_alike(&walk->reader, record)) {
        zevents_add_like(&walk->events, &like, record);
        walk->steps++;
    }
}

bool zchain_resume(ZWalk *walk, ZChain *chain)
{
    const ZLens *lens = &walk->lens;
    ZView *view = walk->view;

    for (;;) {
        const ZUndoRecord *known = zundo_recall(view->undo, chain->link);
        ZUndoRecord record;

        if (known != NULL && known->change < chain->below && known->block == view->block &&
            can_leave(walk, chain, known)) {
            if (!advance(walk, chain, known, true))
                return false;
            continue;
        }
        walk->gave_up = lens->limit != 0 && walk->steps >= lens->limit;
        if (walk->gave_up || !read_record(walk, chain, &record) || record.change <= lens->after)
            return false;

        bool leaves = can_leave(walk, chain, &record);
        ZXidStatus status = ZXID_UNKNOWN;
        bool wanted = !leaves && is_wanted(walk, chain, &record, &status);

        if (leaves && record.skip_len == 0 &&
            zlink_equals(chain->link, view->slots[chain->slot].link))
            zundo_remember(view->undo, chain->link, &record);
        if (record.change <= walk->floor && (wanted || walk->steps >= walk->tired)) {
            chain->below = record.change + 1;
            return true;
        }
        if (wanted) {
            zevents_add(&walk->events, &record, chain->slot, status);
            chain->changed_row |= record.op != ZOP_LOCK;
            if (record.distance > 1)
                add_run(walk, &record);
        }
        leaves |= record.first || (record.fresh && zundo_record_names(&record, lens->offset));
        if (!advance(walk, chain, &record, leaves))
            return false;
    }
}

bool zchain_start(ZWalk *walk, int slot, ZChain *chain)
{
    ZViewSlot *from = &walk->view->slots[slot];

    ZAssert(from->status != ZXID_FROZEN);
    *chain = (ZChain){from->link, zpage_tail(walk->view->page)->changes + 1, from->status, slot};
    if (sees(walk, chain)) {
        leave_at(walk, chain->link.xid);
        return false;
    }
    from->status = chain->status;
    return zchain_resume(walk, chain);
}
