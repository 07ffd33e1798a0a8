/*
 * Taking changes back in a copy of a row, for each kind of snapshot.
 */
#include "mvcc/read.h"

#include "mvcc/loss.h"
#include "mvcc/old_pages.h"
#include "mvcc/overtaken.h"
#include "mvcc/prune.h"
#include "mvcc/read_page.h"
#include "mvcc/serializable.h"

#include "access/xact.h"
#include "access/xlog.h"

static PGAlignedBlock row_copy;

static ZVersion absent(void)
{
    static uint16 row[2] = {ZROW_DELETED};

    return (ZVersion){{(char *)row, sizeof(row)}};
}

ZVersion zread_newest(ZView *view, OffsetNumber offset)
{
    return (ZVersion){zview_row(view, offset), zpage_tail(view->page)->changes};
}

/* Whoever sees a slot's occupant sees all earlier ones. */
bool zread_misses_nothing(const ZView *view, Snapshot snapshot)
{
    ZAssert(snapshot->snapshot_type == SNAPSHOT_MVCC && !snapshot->takenDuringRecovery);
    for (const ZViewSlot *slot = view->slots; slot < view->slots + view->nslots; slot++)
        if (slot->status != ZXID_FROZEN &&
            (slot->status != ZXID_COMMITTED ||
             XidInMVCCSnapshot((TransactionId)slot->link.xid, snapshot)))
            return false;
    return view->lost_overflow == 0;
}

static inline void make_private(ZRow *row)
{
    if (row->data != row_copy.data)
        row->data = memcpy(row_copy.data, row->data, row->space);
}

ZVersion zread_start(const ZHistory *history)
{
    ZAssert(history->is_first_window);
    ZVersion version = zread_newest(history->walk.view, history->walk.lens.offset);

    if (!zhistory_is_whole(history))
        make_private(&version.row);
    return version;
}

void zread_take_back(ZVersion *version, const ZHistory *history, const ZEvent *event)
{
    if (event->op == ZOP_LOCK)
        return;
    make_private(&version->row);
    if (unlikely(!zrow_revert(version->row, event->op, zevent_payload(history, event),
                              event->payload_len)))
        zheap_damaged(history->walk.view->rel, history->walk.view->block,
                      "row %u does not match its undo", event->offset);
    version->as_of = event->change - 1;
}

ZVersion zread_through(ZView *view, ZLens lens, ZEvent *newest)
{
    lens.lets_go = true;
    if (newest != NULL)
        *newest = (ZEvent){0};
    while (zpage_has_row(view->page, lens.offset)) {
        ZHistory *history = zhistory_borrow(view, &lens);
        ZVersion version = zread_start(history);
        const ZEvent *event = zhistory_next(history);

        if (newest != NULL)
            *newest = event != NULL ? *event : (ZEvent){0};
        for (; event != NULL; event = zhistory_next(history))
            zread_take_back(&version, history, event);
        if (zhistory_give_back(history))
            return version;
    }
    return absent();
}

static ZVersion read_missed(ZHistory *history, Snapshot serializable)
{
    ZView *view = history->walk.view;
    OffsetNumber offset = history->walk.lens.offset;
    ZVersion version = zread_start(history);
    ZXid reported = 0;

    if (serializable && !zhistory_is_whole(history))
        zserializable_report_read(view, serializable, offset);
    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        zread_take_back(&version, history, event);
        if (serializable)
            reported = zserializable_report_missed(view, serializable, event, reported);
    }
    if (serializable && zhistory_is_whole(history) && !zrow_is_deleted(version.row))
        zserializable_report_read(view, serializable, offset);
    return version;
}

static ZVersion read_mvcc(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    Snapshot serializable = zserializable_applies(view, snapshot) ? snapshot : NULL;

    if (view->quiet && !serializable && !snapshot->takenDuringRecovery)
        return zread_newest(view, offset);
    ZLens lens = zlens_snapshot(snapshot, offset);
    ZVersion version;

    if (unlikely(zold_pages_in_use) &&
        zold_page_row(view, snapshot, offset, &version.row, &version.as_of)) {
        if (version.row.data == NULL)
            return absent();
        if (serializable && !zrow_is_deleted(version.row))
            zserializable_report_read(view, snapshot, offset);
        return version;
    }

    lens.exact = serializable != NULL;
    lens.lets_go = true;
    while (zpage_has_row(view->page, offset)) {
        ZHistory *history = zhistory_borrow(view, &lens);

        version = read_missed(history, serializable);
        bool is_due = zold_page_charge(&history->walk);

        if (!zhistory_give_back(history))
            continue;
        if (unlikely(is_due)) {
            make_private(&version.row);
            zread_page_to_keep(view, snapshot);
        }
        return version;
    }
    return absent();
}

/* Gives the last committed version, unless a running transaction inserted the row. */
static ZVersion read_dirty(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZLens lens = zlens_latest(InvalidCommandId, offset);

    lens.lets_go = true;
    while (zpage_has_row(view->page, offset)) {
        ZHistory *history = zhistory_borrow(view, &lens);
        ZVersion version = zread_start(history);

        snapshot->xmin = snapshot->xmax = InvalidTransactionId;
        snapshot->speculativeToken = 0;
        for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
            if (event->status == ZXID_RUNNING && event->op == ZOP_INSERT) {
                snapshot->xmin = (TransactionId)event->xid;
                snapshot->xmax = InvalidTransactionId;
                if (zrow_is_speculative(version.row) && event->payload_len > 0)
                    memcpy(&snapshot->speculativeToken, zevent_payload(history, event),
                           sizeof(uint32));
                break;
            }
            if (event->status == ZXID_RUNNING)
                snapshot->xmax = (TransactionId)event->xid;
            zread_take_back(&version, history, event);
        }
        if (zhistory_give_back(history))
            return version;
    }
    return absent();
}

bool zread_row(ZView *view, OffsetNumber offset, Snapshot snapshot, ZVersion *version)
{
    ZAssert(zview_is_locked(view));
    if (!zpage_has_row(view->page, offset)) {
        if (snapshot->snapshot_type == SNAPSHOT_MVCC)
            zovertaken_check_page(view, snapshot);
        return false;
    }

    switch (snapshot->snapshot_type) {
    case SNAPSHOT_MVCC:
        *version = read_mvcc(view, offset, snapshot);
        break;
    case SNAPSHOT_SELF:
        *version = zread_through(view, zlens_latest(InvalidCommandId, offset), NULL);
        break;
    case SNAPSHOT_DIRTY:
        *version = read_dirty(view, offset, snapshot);
        break;
    case SNAPSHOT_NON_VACUUMABLE:
        if (zread_is_dead(view, offset, snapshot->vistest, NULL, NULL))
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

/* This is only a hint, so it gives up on a row that its transaction went on to change often. */
static bool insert_aborted(ZView *view, OffsetNumber offset)
{
    ZLens lens = zlens_latest(InvalidCommandId, offset);
    bool aborted = false;

    lens.limit = 2 * ZPAGE_PLAIN_ROWS;
    ZHistory *history = zhistory_borrow(view, &lens);

    for (const ZEvent *event;
         !aborted && (event = zhistory_next(history)) != NULL && event->status == ZXID_ABORTED;)
        aborted = event->op == ZOP_INSERT;
    zhistory_give_back(history);
    return aborted;
}

bool zread_is_dead(ZView *view, OffsetNumber offset, GlobalVisState *horizon, ZXid *conflict,
                   XLogRecPtr *lsn)
{
    ZAssert(zview_is_locked(view));
    bool needs_lsn = lsn != NULL && view->undo->kind == ZUNDO_LOGGED && view->undo->space != NULL;

    if (lsn != NULL)
        *lsn = InvalidXLogRecPtr;
    if (!zpage_has_row(view->page, offset)) {
        /* Each of these is at or beyond the commit that let the row be removed. */
        if (needs_lsn) {
            XLogRecPtr pruned = pg_atomic_read_u64(&view->undo->space->pruned_lsn);

            *lsn = XLogNeedsFlush(pruned) ? Min(pruned, BufferGetLSNAtomic(view->buffer)) : *lsn;
        }
        return true;
    }
    if (!zrow_is_deleted(zview_row(view, offset)))
        return insert_aborted(view, offset);
    if (!zprune_is_due(view, horizon))
        return false;

    ZLens lens = zlens_horizon(horizon, offset);

    lens.commits = needs_lsn;
    ZHistory *history = zhistory_borrow(view, &lens);
    bool dead = zhistory_next(history) == NULL && !history->walk.lost;

    if (dead && conflict)
        *conflict = Max(*conflict, history->walk.newest_seen);
    if (dead && needs_lsn)
        *lsn = history->walk.commit_lsn;
    zhistory_give_back(history);
    return dead;
}

bool zread_follow_move(ZView *view, ItemPointer tid)
{
    ZLens lens = zlens_retained(tid->ip_posid);

    if (!zpage_has_row(view->page, lens.offset) || !zrow_is_deleted(zview_row(view, lens.offset)))
        return false;
    ZHistory *history = zhistory_borrow(view, &lens);
    const ZEvent *newest = zhistory_next(history);

    if (history->walk.lost && (newest == NULL || newest->op < ZOP_DELETE))
        zloss_too_old(view->undo, view->rel);
    bool moved = newest != NULL && newest->op == ZOP_MOVE && newest->status != ZXID_ABORTED;

    if (moved)
        *tid = newest->moved_to;
    zhistory_give_back(history);
    return moved && !ItemPointerIndicatesMovedPartitions(tid);
}
