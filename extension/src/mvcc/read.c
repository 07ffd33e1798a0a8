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

static ZVersion read_mvcc(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZLens lens = zlens_snapshot(snapshot, offset);

    lens.exact = is_serializable(view, snapshot);
    ZHistory *history = zhistory_collect(view, &lens, NULL);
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

static void revert_page(ZView *view, const ZHistory *history, ZPageCopy *copy)
{
    for (const ZEvent *event = history->events; event < history->events + history->count; event++) {
        if (unlikely(!zpage_revert(copy->page.data, event->op, event->offset, event->count,
                                   zevent_payload(history, event), event->payload_len)))
            zheap_damaged(view->rel, view->block, "row %u does not match its undo", event->offset);
        for (int i = 0; i < event->count; i++)
            copy->as_of[event->offset + i] = event->change - 1;
    }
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

void zread_page(ZView *view, Snapshot snapshot, const OffsetNumber *offsets, int noffsets,
                ZPageCopy *copy)
{
    Page page = copy->page.data;
    OffsetNumber last = PageGetMaxOffsetNumber(view->page);
    bool serializable = is_serializable(view, snapshot);
    ZLens lens = snapshot ? zlens_snapshot(snapshot, 0) : zlens_latest(InvalidCommandId, 0);
    uint64 changes = zpage_tail(view->page)->changes;

    lens.exact |= serializable;
    memcpy(page, view->page, BLCKSZ);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
        copy->as_of[offset] = changes;

    ZHistory *history = zhistory_collect(view, &lens, NULL);

    revert_page(view, history, copy);

    int count = 0;
    int dead = 0;

    for (int i = 0; i < (noffsets < 0 ? last : noffsets); i++) {
        OffsetNumber offset = noffsets < 0 ? i + 1 : offsets[i];

        if (offset > last || !ItemIdIsUsed(PageGetItemId(page, offset)))
            continue;
        if (ItemIdIsNormal(PageGetItemId(page, offset)) &&
            !zrow_is_deleted(zview_row_in(view, page, offset)))
            copy->visible[count++] = offset;
        else if (!zpage_has_row(page, offset) || zrow_is_deleted(zpage_row(view->page, offset)))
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
