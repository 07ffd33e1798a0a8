#include "mvcc/read.h"

#include "access/xact.h"
#include "storage/predicate.h"

static void revert(const ZView *view, ZRow row, const ZHistory *history, const ZEvent *event)
{
    if (unlikely(!zrow_revert(row, event->op, zevent_payload(history, event), event->payload_len)))
        zheap_damaged(view->rel, view->block, "row %u does not match its undo", event->offset);
}

bool zread_try_revert(const ZView *view, ZRow row, const ZHistory *history, const ZEvent *event)
{
    if (event->status == ZXID_COMMITTED)
        return zrow_revert(row, event->op, zevent_payload(history, event), event->payload_len);
    revert(view, row, history, event);
    return true;
}

ZVersion zread_newest(ZView *view, OffsetNumber offset)
{
    return (ZVersion){zview_row(view, offset), zpage_tail(view->page)->changes};
}

static void take_back(ZView *view, ZVersion *version, const ZHistory *history, const ZEvent *event)
{
    static PGAlignedBlock copy;

    if (event->op == ZOP_LOCK)
        return;
    if (version->row.data != copy.data)
        version->row.data = memcpy(copy.data, version->row.data, version->row.space);
    revert(view, version->row, history, event);
    version->as_of = event->change - 1;
}

ZVersion zread_before(ZView *view, OffsetNumber offset, const ZHistory *history)
{
    ZVersion version = zread_newest(view, offset);

    for (int i = 0; i < history->count; i++)
        take_back(view, &version, history, &history->events[i]);
    return version;
}

/* Returns the transaction reported, so that a run of its changes is reported once. */
static ZXid report_missed(ZView *view, Snapshot snapshot, const ZEvent *event, ZXid reported)
{
    if (event->status == ZXID_MINE || event->status == ZXID_ABORTED || event->top == reported)
        return reported;
    if (TransactionIdFollowsOrEquals((TransactionId)event->top, TransactionXmin))
        CheckForSerializableConflictOut(view->rel, (TransactionId)event->top, snapshot);
    return event->top;
}

static void report_read(ZView *view, Snapshot snapshot, OffsetNumber offset)
{
    ItemPointerData tid;

    ItemPointerSet(&tid, view->block, offset);
    PredicateLockTID(view->rel, &tid, snapshot, InvalidTransactionId);
}

static inline bool is_serializable(ZView *view, Snapshot snapshot)
{
    return snapshot != NULL && CheckForSerializableConflictOutNeeded(view->rel, snapshot);
}

static void rebuild_page(ZView *view, const ZHistory *history, ZOldPage *old)
{
    OffsetNumber last = PageGetMaxOffsetNumber(view->page);
    uint64 changes = zpage_tail(view->page)->changes;
    Size lower = ((PageHeader)view->page)->pd_lower;
    Size upper = ((PageHeader)view->page)->pd_upper;

    /* Nothing reads the gap, which is most of a small and busy table's page. */
    memcpy(old->page.data, view->page, lower);
    memcpy(old->page.data + upper, view->page + upper, BLCKSZ - upper);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
        old->as_of[offset] = changes;

    for (const ZEvent *event = history->events; event < history->events + history->count; event++) {
        if (unlikely(!zpage_revert(old->page.data, event->op, event->offset, event->count,
                                   zevent_payload(history, event), event->payload_len)))
            zheap_damaged(view->rel, view->block, "row %u does not match its undo", event->offset);
        for (int i = 0; i < event->count; i++)
            old->as_of[event->offset + i] = event->change - 1;
    }
}

static pg_noinline const ZOldPage *keep_page(ZView *view, Snapshot snapshot)
{
    ZLens lens = zlens_snapshot(snapshot, 0);
    ZOldPage old;

    rebuild_page(view, zhistory_collect(view, &lens, NULL), &old);
    return zold_page_keep(view, snapshot, &old);
}

static ZVersion read_kept(ZView *view, const ZOldPage *old, OffsetNumber offset)
{
    static uint16 absent[2] = {ZROW_DELETED};
    Page page = unconstify(char *, &old->page.data[0]);

    if (!zpage_has_row(page, offset))
        return (ZVersion){{(char *)absent, sizeof(absent)}};
    return (ZVersion){zview_row_in(view, page, offset), old->as_of[offset]};
}

/* SERIALIZABLE must hear of every writer, new ones too, so it uses no kept page. */
static ZVersion read_mvcc(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZLens lens = zlens_snapshot(snapshot, offset);

    lens.exact = is_serializable(view, snapshot);
    const ZOldPage *old = lens.exact ? NULL : zold_page_find(view, snapshot);

    if (unlikely(old != NULL))
        return read_kept(view, old, offset);
    ZHistory *history = zhistory_collect(view, &lens, NULL);

    if (unlikely(!lens.exact && zold_page_is_due(view, history)))
        return read_kept(view, keep_page(view, snapshot), offset);
    ZVersion version = zread_before(view, offset, history);

    if (lens.exact) {
        ZXid reported = 0;

        if (!zrow_is_deleted(version.row))
            report_read(view, snapshot, offset);
        for (int i = 0; i < history->count; i++)
            reported = report_missed(view, snapshot, &history->events[i], reported);
    }
    return version;
}

/* Gives the last committed version, unless a running transaction inserted the row. */
static ZVersion read_dirty(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZLens lens = zlens_latest(InvalidCommandId, offset);
    ZHistory *history = zhistory_collect(view, &lens, NULL);
    ZVersion version = zread_newest(view, offset);

    snapshot->xmin = snapshot->xmax = InvalidTransactionId;
    snapshot->speculativeToken = 0;
    for (ZEvent *event = history->events; event < history->events + history->count; event++) {
        if (event->status == ZXID_RUNNING && event->op == ZOP_INSERT) {
            snapshot->xmin = (TransactionId)event->xid;
            snapshot->xmax = InvalidTransactionId;
            if ((zrow_state(version.row) & ZROW_SPECULATIVE) && event->payload_len > 0)
                memcpy(&snapshot->speculativeToken, zevent_payload(history, event), sizeof(uint32));
            break;
        }
        if (event->status == ZXID_RUNNING)
            snapshot->xmax = (TransactionId)event->xid;
        take_back(view, &version, history, event);
    }
    return version;
}

bool zread_row(ZView *view, OffsetNumber offset, Snapshot snapshot, ZVersion *version)
{
    if (!zpage_has_row(view->page, offset))
        return false;

    switch (snapshot->snapshot_type) {
    case SNAPSHOT_MVCC:
        *version = read_mvcc(view, offset, snapshot);
        break;
    case SNAPSHOT_SELF: {
        ZLens lens = zlens_latest(InvalidCommandId, offset);

        *version = zread_before(view, offset, zhistory_collect(view, &lens, NULL));
        break;
    }
    case SNAPSHOT_DIRTY:
        *version = read_dirty(view, offset, snapshot);
        break;
    case SNAPSHOT_NON_VACUUMABLE:
        if (zread_is_dead(view, offset, snapshot->vistest, NULL))
            return false;
        *version = zread_newest(view, offset);
        return true;
    case SNAPSHOT_ANY:
    case SNAPSHOT_TOAST:
        *version = zread_newest(view, offset);
        return true;
    case SNAPSHOT_HISTORIC_MVCC:
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("zheap table \"%s\" cannot be read during logical decoding",
                       RelationGetRelationName(view->rel)),
                errhint("Keep a table that an output plugin reads in heap."));
    }
    return !zrow_is_deleted(version->row);
}

static bool insert_aborted(ZView *view, OffsetNumber offset)
{
    ZLens lens = zlens_latest(InvalidCommandId, offset);
    ZHistory *history = zhistory_collect(view, &lens, NULL);
    const ZEvent *oldest = history->count > 0 ? &history->events[history->count - 1] : NULL;

    return oldest && oldest->op == ZOP_INSERT && oldest->status == ZXID_ABORTED;
}

bool zread_is_dead(ZView *view, OffsetNumber offset, GlobalVisState *horizon, ZXid *conflict)
{
    if (!zpage_has_row(view->page, offset))
        return true;
    if (!zrow_is_deleted(zview_row(view, offset)))
        return insert_aborted(view, offset);

    ZLens lens = zlens_horizon(horizon, offset);
    ZHistory *history = zhistory_collect(view, &lens, NULL);

    if (history->count > 0 || history->lost)
        return false;
    if (conflict)
        *conflict = Max(*conflict, history->newest_seen);
    return true;
}

static void report_page(ZView *view, Snapshot snapshot, const ZHistory *history,
                        const OffsetNumber *offsets, int noffsets)
{
    ZXid reported = 0;

    for (const ZEvent *event = history->events; event < history->events + history->count; event++) {
        bool considered = noffsets < 0;

        for (int i = 0; i < noffsets && !considered; i++)
            considered = zevent_names(event, offsets[i]);
        if (considered)
            reported = report_missed(view, snapshot, event, reported);
    }
}

/* Lists rows from the first on, while they are live, sound and without slack. Most pages are so. */
static int list_plain_rows(Page page, int last, OffsetNumber *visible)
{
    const ItemIdData *items = ((PageHeader)page)->pd_linp;
    unsigned upper = ((PageHeader)page)->pd_upper;
    unsigned special = ((PageHeader)page)->pd_special;
    int count = 0;

    for (; count < last; count++) {
        ItemIdData item = items[count];

        if (item.lp_flags != LP_NORMAL || item.lp_off < upper || item.lp_len < ZROW_HEADER ||
            (unsigned)item.lp_off + item.lp_len > special ||
            (load_u16(page + item.lp_off) & (ZROW_DELETED | ZROW_SLACK)))
            break;
        visible[count] = count + 1;
    }
    return count;
}

void zread_page(ZView *view, Snapshot snapshot, const OffsetNumber *offsets, int noffsets,
                ZPageCopy *copy)
{
    Page page = copy->old.page.data;
    bool serializable = is_serializable(view, snapshot);
    ZLens lens = snapshot ? zlens_snapshot(snapshot, 0) : zlens_latest(InvalidCommandId, 0);
    const ZOldPage *old = snapshot && !serializable ? zold_page_find(view, snapshot) : NULL;
    ZHistory *history = NULL;

    lens.exact |= serializable;
    if (unlikely(old != NULL)) {
        copy->old = *old;
    } else {
        history = zhistory_collect(view, &lens, NULL);
        rebuild_page(view, history, &copy->old);
        /* One pass over a table would only push out the pages that are read again and again. */
        if (unlikely(!lens.exact && history->steps > 4 * PageGetMaxOffsetNumber(page) &&
                     zold_page_is_due(view, history)))
            zold_page_keep(view, snapshot, &copy->old);
    }
    copy->is_newest = history != NULL && history->count == 0;

    OffsetNumber last = PageGetMaxOffsetNumber(page);

    int count = noffsets < 0 ? list_plain_rows(page, last, copy->visible) : 0;
    int dead = 0;

    for (int i = count, end = noffsets < 0 ? last : noffsets; i < end; i++) {
        OffsetNumber offset = noffsets < 0 ? i + 1 : offsets[i];

        if (offset > last || !ItemIdIsUsed(PageGetItemId(page, offset)))
            continue;
        if (ItemIdIsNormal(PageGetItemId(page, offset)) &&
            !zrow_is_deleted(zview_row_in(view, page, offset)))
            copy->visible[count++] = offset;
        else if (!zpage_has_row(view->page, offset) || zrow_is_deleted(zview_row(view, offset)))
            dead++;
    }
    copy->count = count;
    copy->dead = dead;

    if (serializable) {
        /* This costs nothing where the scan has locked the whole table. */
        for (int i = 0; i < count; i++)
            report_read(view, snapshot, copy->visible[i]);
        report_page(view, snapshot, history, offsets, noffsets);
    }
}

/* The row's next older change that is not rolled back. */
static const ZEvent *next_change(ZVersionWalk *walk)
{
    while (walk->next < walk->history->count) {
        const ZEvent *event = &walk->history->events[walk->next++];

        if (event->op == ZOP_LOCK || !zevent_names(event, walk->offset))
            continue;
        if (event->status != ZXID_ABORTED)
            return event;
        revert(walk->view, walk->row, walk->history, event);
    }
    return NULL;
}

bool zversions_first(ZVersionWalk *walk, ZView *view, Page page, const ZHistory *history,
                     OffsetNumber offset)
{
    if (!zpage_has_row(page, offset))
        return false;
    *walk = (ZVersionWalk){view, history, offset, .row = zview_row_in(view, page, offset)};
    walk->born = next_change(walk);
    if (walk->born && (walk->born->op == ZOP_DELETE || walk->born->op == ZOP_MOVE))
        return zversions_next(walk);
    return !zrow_is_deleted(walk->row);
}

bool zversions_next(ZVersionWalk *walk)
{
    if (walk->born == NULL || !zread_try_revert(walk->view, walk->row, walk->history, walk->born))
        return false;
    walk->ended = walk->born;
    walk->born = next_change(walk);
    return !zrow_is_deleted(walk->row);
}
