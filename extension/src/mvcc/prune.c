/*
 * Planning and applying the compaction of a page, and making it all-visible.
 *
 * A row keeps its space, and its line pointer, while a record that some snapshot misses names it.
 * That is why a rollback always fits where the row lies, and why a lock cannot pass to a stranger.
 */
#include "mvcc/prune.h"

#include "mvcc/overtaken.h"
#include "mvcc/rollback.h"
#include "shared/freed.h"
#include "shared/key_log.h"
#include "shared/settling.h"
#include "shared/stop.h"
#include "wal/log.h"

/* Work that may be left undone gives up after so many undo records, as it holds a page's lock. */
#define OPTIONAL_STEPS 4096

static void apply(ZView *view, const ZPrunePlan *plan, ZXid conflict)
{
    PGAlignedBlock result;

    if (!zpage_compact(view->page, plan, result.data))
        zheap_damaged(view->rel, view->block, "its rows overlap");
    if (zprune_plan_has(plan, ZPRUNE_SETTLE))
        zsettling_announce(view->rel->rd_locator.relNumber);
    if (zprune_plan_has(plan, ZPRUNE_UNUSED))
        zfreed_announce(view->rel);
    zlog_prune(view->rel, view->buffer, result.data, plan, zxid_as_conflict(conflict));
    zstop("prune");
}

bool zprune_is_unindexed(Relation rel)
{
    ZAssert(zlock_holds_none());
    if (rel->rd_rel->relhasindex)
        return false;
    List *indexes = RelationGetIndexList(rel);
    bool none = indexes == NIL;

    list_free(indexes);
    return none;
}

/* `newest_seen` may be a bystander's xid, and cancel a query that heap would let finish. */
ZXid zprune_narrow_conflict(ZView *view, const ZRowSet *rows, ZXid newest_seen)
{
    ZUndoSpace *space = view->undo->space;

    if (newest_seen == 0 || space == NULL || pg_atomic_read_u64(&space->standby_floor) == 0)
        return newest_seen;

    ZLens lens = zlens_retained(0);
    ZXid newest = 0;

    lens.limit = OPTIONAL_STEPS;
    lens.rows = rows;
    ZHistory *history = zhistory_borrow(view, &lens);

    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;)
        newest = Max(newest, event->xid);
    if (history->walk.gave_up || history->walk.lost)
        newest = newest_seen;
    zhistory_give_back(history);
    return Min(newest, newest_seen);
}

typedef struct Planning {
    ZView *view;
    const ZPruneTask *task;
    ZPruneResult result;
    ZPrunePlan plan;
    ZRowSet lost; /* rows of which the plan takes something that a standby may need */
    bool has_lost;
    bool keeps_rows;
    ZXid oldest_needed;
    XLogRecPtr commit_lsn; /* as in ZWalk */
} Planning;

/* Notes the newest transaction that names each row. Returns false if that took too long. */
static bool find_names(Planning *planning, ZLens lens, ZXid *named_by)
{
    ZView *view = planning->view;
    ZPruneResult *result = &planning->result;
    OffsetNumber last = PageGetMaxOffsetNumber(view->page);

    memset(named_by, 0, (last + 1) * sizeof(ZXid));
    lens.locks = ZLOCKS_ALL;
    lens.coarse = true;
    ZHistory *history = zhistory_borrow(view, &lens);
    const ZWalk *walk = &history->walk;

    result->all_visible = true;
    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        for (int i = event->offset; i < Min(event->offset + event->count, last + 1); i++)
            named_by[i] = Max(named_by[i], event->xid);
        result->all_visible &= event->op == ZOP_LOCK;
    }
    for (int i = FirstOffsetNumber; walk->lost && i <= last; i++)
        named_by[i] = Max(named_by[i], walk->lost);
    result->all_visible &= !walk->lost;
    result->newest_seen = walk->newest_seen;
    planning->commit_lsn = walk->commit_lsn;
    bool is_whole = !walk->gave_up;

    zhistory_give_back(history);
    return is_whole;
}

static void plan_loss(Planning *planning, OffsetNumber offset, ZPruneAction action)
{
    zprune_plan_add(&planning->plan, offset, action);
    zrowset_add(&planning->lost, offset, 1);
    planning->has_lost = true;
}

static void plan_dead(Planning *planning, OffsetNumber offset, bool has_row)
{
    ZView *view = planning->view;
    ZPruneDepth depth = planning->task->depth;

    planning->result.removed += has_row;
    if (depth == ZDEPTH_POINTER) {
        if (has_row)
            plan_loss(planning, offset, ZPRUNE_UNUSED);
        else
            zprune_plan_add(&planning->plan, offset, ZPRUNE_UNUSED);
        return;
    }
    zrowset_add(&planning->result.dead, offset, 1);
    planning->result.ndead++;
    planning->keeps_rows |= has_row && depth == ZDEPTH_NOTHING;
    if (has_row && depth == ZDEPTH_ROW) {
        zkey_log_add(view->rel, view->block, offset, zview_row(view, offset));
        plan_loss(planning, offset, ZPRUNE_DEAD);
    }
}

static void plan_row(Planning *planning, OffsetNumber offset, ZXid needed)
{
    ZPruneResult *result = &planning->result;
    uint16 state = zrow_state(zview_row(planning->view, offset));
    bool deleted = (state & ZROW_DELETED) != 0;
    bool settles = !deleted && zrowbits_has(planning->task->settled, offset);

    result->live += !deleted;
    result->stale += !deleted && !settles && (state & ZROW_STALE);
    if (settles)
        zprune_plan_add(&planning->plan, offset, ZPRUNE_SETTLE);
    if (!(state & (ZROW_DELETED | ZROW_SLACK)))
        return;
    /* A plan has one step for a row. */
    if (needed || settles) {
        planning->oldest_needed = Min(planning->oldest_needed, Max(needed, FrozenTransactionId));
        result->recently_dead += deleted;
        result->all_visible = false;
    } else if (deleted) {
        plan_dead(planning, offset, true);
    } else {
        plan_loss(planning, offset, ZPRUNE_TRIM);
    }
}

static void plan_page(Planning *planning, const ZXid *named_by)
{
    Page page = planning->view->page;
    OffsetNumber odd[ZPAGE_MAX_ROWS];
    int count = zpage_list_odd_rows(page, odd);

    planning->result.live = PageGetMaxOffsetNumber(page) - count;
    for (int i = 0; i < count; i++) {
        ItemId item = PageGetItemId(page, odd[i]);
        bool is_deleted =
            ItemIdIsDead(item) ||
            (ItemIdIsNormal(item) && zrow_is_deleted(zview_row(planning->view, odd[i])));

        if (is_deleted && zrowbits_has(planning->task->freed, odd[i]))
            zprune_plan_add(&planning->plan, odd[i], ZPRUNE_UNUSED);
        else if (ItemIdIsNormal(item))
            plan_row(planning, odd[i], named_by[odd[i]]);
        else if (is_deleted)
            plan_dead(planning, odd[i], false);
    }
}

/* Removes what no record that the lens misses names. It reads at most `limit` records, if set. */
static ZPruneResult prune(ZView *view, const ZPruneTask *task, uint32 limit, ZCounters *counters)
{
    ZAssert(zview_is_writable(view) && !PageIsNew(view->page));
    ZLens lens = zprune_lens(view, task->by_mark, 0);
    ZXid named_by[ZPAGE_MAX_ROWS + 1];
    Planning planning = {.view = view, .task = task, .oldest_needed = UINT64_MAX};
    ZPrunePlan *plan = &planning.plan;

    zrollback_batch(view);
    lens.limit = limit;
    lens.commits = task->depth != ZDEPTH_POINTER && view->undo->kind == ZUNDO_LOGGED;
    if (!find_names(&planning, lens, named_by))
        return (ZPruneResult){0};

    plan_page(&planning, named_by);

    TransactionId hint = ((PageHeader)view->page)->pd_prune_xid;

    if (planning.keeps_rows)
        plan->prune_xid = hint;
    else if (planning.oldest_needed != UINT64_MAX)
        plan->prune_xid = (TransactionId)planning.oldest_needed;
    if (planning.result.removed > 0 && !XLogRecPtrIsInvalid(planning.commit_lsn))
        pg_atomic_monotonic_advance_u64(&view->undo->space->pruned_lsn, planning.commit_lsn);
    planning.result.has_changed = plan->nsteps > 0;
    if (plan->nsteps > 0)
        zcount(counters, ZCOUNT_COMPACTIONS, 1);
    if (plan->nsteps > 0 || plan->prune_xid != hint)
        apply(view, plan,
              planning.has_lost
                  ? zprune_narrow_conflict(view, &planning.lost, planning.result.newest_seen)
                  : 0);
    return planning.result;
}

ZPruneResult zprune(ZView *view, const ZPruneTask *task, ZCounters *counters)
{
    return prune(view, task, 0, counters);
}

/*
 * Reads pd_prune_xid. Returns false if the page has nothing to compact. Otherwise `*xid` is the
 * transaction that must first be visible to all, or 0 for none.
 */
static bool read_hint(const ZView *view, ZXid *xid)
{
    TransactionId hint = ((PageHeader)view->page)->pd_prune_xid;

    /* Pages are never frozen, so the hint may be so old that it seems to lie in the future. */
    *xid = !view->quiet && TransactionIdIsNormal(hint) && zxid_is_assigned(zxid_widen(hint))
               ? zxid_widen(hint)
               : 0;
    return TransactionIdIsValid(hint);
}

bool zprune_is_due(const ZView *view, GlobalVisState *horizon)
{
    ZXid xid;

    return read_hint(view, &xid) &&
           (xid == 0 || GlobalVisTestIsRemovableFullXid(horizon, FullTransactionIdFromU64(xid)));
}

bool zprune_if_due(ZView *view, bool unindexed, ZCounters *counters)
{
    if (!zprune_is_due(view, zview_horizon(view)))
        return false;
    zprune(view, &(ZPruneTask){unindexed ? ZDEPTH_POINTER : ZDEPTH_ROW}, counters);
    return true;
}

bool zprune_forgotten(ZView *view, bool unindexed, ZCounters *counters)
{
    ZPruneTask task = {unindexed ? ZDEPTH_POINTER : ZDEPTH_ROW, .by_mark = true};
    ZXid xid;

    if (!read_hint(view, &xid) || xid >= view->mark)
        return false;
    prune(view, &task, OPTIONAL_STEPS, counters);
    return true;
}

void zprune_log_conflict(ZView *view, ZXid conflict)
{
    ZAssert(zview_is_writable(view));
    apply(view, &(ZPrunePlan){.prune_xid = ((PageHeader)view->page)->pd_prune_xid}, conflict);
}

bool zprune_set_all_visible(ZView *view, ZXid newest_seen)
{
    ZAssert(zview_is_writable(view));
    Buffer map = InvalidBuffer;

    visibilitymap_pin(view->rel, view->block, &map);
    bool is_new = !PageIsAllVisible(view->page) || !VM_ALL_VISIBLE(view->rel, view->block, &map);

    if (is_new) {
        TransactionId conflict = zxid_as_conflict(zprune_narrow_conflict(view, NULL, newest_seen));

        zlog_cleanup(view->undo, zovertaken_bound(view));
        zlog_all_visible(view->rel, view->buffer);
        visibilitymap_set(view->rel, view->block, view->buffer, InvalidXLogRecPtr, map, conflict,
                          VISIBILITYMAP_VALID_BITS);
    }
    ReleaseBuffer(map);
    return is_new;
}
