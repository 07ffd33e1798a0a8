/*
 * A row keeps its space, and its line pointer, while a record that some snapshot misses names it.
 * That is why a rollback always fits where the row lies, and why a lock cannot pass to a stranger.
 */
#include "mvcc/prune.h"

#include "mvcc/rollback.h"
#include "shared/stop.h"
#include "wal/log.h"

static void apply(ZView *view, const ZPrunePlan *plan, TransactionId conflict)
{
    PGAlignedBlock result;

    if (!zpage_compact(view->page, plan, result.data))
        zheap_damaged(view->rel, view->block, "its rows overlap");
    zlog_prune(view->rel, view->buffer, result.data, plan, conflict);
    zstop("prune");
}

bool zprune_is_unindexed(Relation rel)
{
    List *indexes = RelationGetIndexList(rel);
    bool none = indexes == NIL;

    list_free(indexes);
    return none && !rel->rd_rel->relhasindex;
}

ZPruneResult zprune(ZView *view, bool unindexed, ZCounters *counters)
{
    OffsetNumber last = PageGetMaxOffsetNumber(view->page);
    ZXid named_by[ZPAGE_MAX_ROWS + 1];
    ZLens lens = zlens_horizon(zview_horizon(view), 0);

    memset(named_by, 0, (last + 1) * sizeof(ZXid));
    zrollback_page(view);
    lens.locks = true;
    ZHistory *history = zhistory_collect(view, &lens, NULL);
    ZPruneResult result = {.all_visible = !history->lost,
                           .conflict = (TransactionId)history->newest_seen};

    for (ZEvent *event = history->events; event < history->events + history->count; event++) {
        for (int i = event->offset; i < Min(event->offset + event->count, last + 1); i++)
            named_by[i] = Max(named_by[i], event->xid);
        result.all_visible &= event->op == ZOP_LOCK;
    }

    ZPrunePlan plan = {.prune_xid = InvalidTransactionId};
    ZXid oldest_needed = UINT64_MAX;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(view->page, offset);

        if (ItemIdIsDead(item) && unindexed)
            zprune_plan_add(&plan, offset, ZPRUNE_UNUSED);
        if (!ItemIdIsNormal(item))
            continue;

        uint16 state = zrow_state(zview_row(view, offset));
        ZXid needed = Max(named_by[offset], history->lost);
        bool deleted = (state & ZROW_DELETED) != 0;

        result.live += !deleted;
        if (!(state & (ZROW_DELETED | ZROW_SLACK)))
            continue;
        if (needed) {
            oldest_needed = Min(oldest_needed, needed);
            result.recently_dead += deleted;
            result.all_visible = false;
            continue;
        }
        zprune_plan_add(&plan, offset,
                        !deleted ? ZPRUNE_TRIM : (unindexed ? ZPRUNE_UNUSED : ZPRUNE_DEAD));
        result.removed += deleted;
    }

    if (oldest_needed != UINT64_MAX)
        plan.prune_xid = (TransactionId)oldest_needed;
    if (plan.nsteps > 0)
        zcount(counters, ZCOUNT_COMPACTIONS, 1);
    if (plan.nsteps > 0 || plan.prune_xid != ((PageHeader)view->page)->pd_prune_xid)
        apply(view, &plan, plan.nsteps > 0 ? result.conflict : InvalidTransactionId);
    return result;
}

bool zprune_if_due(ZView *view, bool unindexed, ZCounters *counters)
{
    TransactionId hint = ((PageHeader)view->page)->pd_prune_xid;

    if (!TransactionIdIsValid(hint))
        return false;
    /* Pages are never frozen, so the hint may be so old that it seems to lie in the future. */
    if (!view->quiet && TransactionIdIsNormal(hint) && zxid_is_assigned(zxid_widen(hint)) &&
        !GlobalVisTestIsRemovableFullXid(zview_horizon(view),
                                         FullTransactionIdFromU64(zxid_widen(hint))))
        return false;
    zprune(view, unindexed, counters);
    return true;
}

void zprune_free_pointers(ZView *view, const ItemPointerData *tids, int count)
{
    ZPrunePlan plan = {.prune_xid = ((PageHeader)view->page)->pd_prune_xid};

    for (int i = 0; i < count; i++) {
        OffsetNumber offset = ItemPointerGetOffsetNumber(&tids[i]);

        Assert(ItemIdIsDead(PageGetItemId(view->page, offset)));
        zprune_plan_add(&plan, offset, ZPRUNE_UNUSED);
    }
    apply(view, &plan, InvalidTransactionId);
}

void zprune_set_all_visible(ZView *view, TransactionId conflict)
{
    Buffer map = InvalidBuffer;

    visibilitymap_pin(view->rel, view->block, &map);
    if (!PageIsAllVisible(view->page) || !VM_ALL_VISIBLE(view->rel, view->block, &map)) {
        zlog_all_visible(view->rel, view->buffer);
        visibilitymap_set(view->rel, view->block, view->buffer, InvalidXLogRecPtr, map, conflict,
                          VISIBILITYMAP_VALID_BITS);
    }
    ReleaseBuffer(map);
}
