/*
 * The callbacks that read a row by its TID, or ask about one that was read.
 */
#include "row/fetch.h"
#include "am/callbacks.h"
#include "exec/saved_tids.h"
#include "exec/statement.h"
#include "mvcc/grip.h"
#include "mvcc/own.h"
#include "mvcc/trail.h"
#include "row/handle.h"
#include "row/tag.h"

/*
 * The executor uses SnapshotAny to read back a version that it has seen before: the one that it
 * locked if the TID is tagged, and otherwise the one that the statement's snapshot sees. Queued
 * triggers may run under any snapshot. They have a plain TID only for a row that we have inserted
 * and not changed in place since; or deleted, if a trigger's condition must not see a handle.
 */
static void fetch_known_version(ZView *view, ItemPointerData tid, bool tagged, TupleTableSlot *slot)
{
    OffsetNumber offset = tid.ip_posid;
    Snapshot active = ActiveSnapshotSet() ? GetActiveSnapshot() : NULL;
    ZLens lens = active && active->snapshot_type == SNAPSHOT_MVCC && !tagged
                     ? zlens_snapshot(active, offset)
                     : zlens_latest(active ? active->curcid : InvalidCommandId, offset);
    ZEvent newest;
    ZVersion version = zread_through(view, lens, &newest);
    bool own = newest.status == ZXID_MINE;

    if (zrow_is_deleted(version.row)) {
        version = zread_through(view, zlens_latest(InvalidCommandId, offset), NULL);
    } else if (own && (newest.op == ZOP_DELETE || newest.op == ZOP_MOVE) &&
               ztable_triggers_test_tid(view->rel)) {
        version = zread_newest(view, offset);
        version.as_of = newest.change - 1;
    }

    ZOrigin origin = {.relid = RelationGetRelid(view->rel),
                      .as_of = version.as_of,
                      .xmax = own && newest.op != ZOP_INSERT ? (TransactionId)newest.xid : 0,
                      .own_xmin_only = own && (newest.op == ZOP_UPDATE || newest.op == ZOP_MOVE) &&
                                       view->rel->trigdesc != NULL};

    if (origin.own_xmin_only)
        zsysattr_learn_owner(&origin, view, offset);
    ztuple_store(slot, view->rel, zrow_image(version.row), tid, &origin);
}

/*
 * Triggers and foreign keys read each new row back. Nobody else can have changed it, so unless we
 * have, be it in an aborted subtransaction, the page has its only version.
 */
static bool is_own_insert(ZView *view, OffsetNumber offset, ZEvent *insert)
{
    ZOwnQuery last_change = {.offset = offset, .upto = UINT64_MAX};

    return view->rel->trigdesc != NULL && !zown_had_subabort() &&
           zpage_has_row(view->page, offset) && !zrow_is_deleted(zview_row(view, offset)) &&
           zown_find(view, &last_change, insert) && insert->op == ZOP_INSERT;
}

static bool fetch_own_insert(ZView *view, ItemPointerData tid, TupleTableSlot *slot)
{
    ZEvent insert;

    if (!is_own_insert(view, tid.ip_posid, &insert))
        return false;
    ZVersion version = zread_newest(view, tid.ip_posid);
    ZOrigin origin = {.relid = RelationGetRelid(view->rel), .as_of = version.as_of};

    zsysattr_set_birth(&origin, &insert);
    ztuple_store(slot, view->rel, zrow_image(version.row), tid, &origin);
    return true;
}

static bool fetch_by_handle(const ZStatement *statement, Relation rel, ItemPointerData handle,
                            TupleTableSlot *slot)
{
    ItemPointerData plain = ztid_plain(handle);
    ItemPointerData shown = ztarget_is_returning(statement->query, slot) ? plain : handle;
    ZOrigin origin;
    ZImage image = zhandle_recall(rel, handle, &origin);
    ZView view;

    if (image.data != NULL) {
        ztuple_store(slot, rel, image, shown, &origin);
        return true;
    }
    zfetch_open(&view, rel, plain, statement->lookups.scanned);
    bool found = zpage_has_row(view.page, plain.ip_posid);

    if (found)
        ztuple_store(slot, rel, zhandle_read(&view, handle, &origin), shown, &origin);
    zview_close(&view);
    return found;
}

/* An UPDATE reads the row again that its scan has just given, for the columns that it keeps. */
static bool copy_from_scan(const QueryDesc *query, Relation rel, ItemPointerData tid,
                           TupleTableSlot *slot)
{
    if (query == NULL || !IsA(query->planstate, ModifyTableState) ||
        ((ModifyTableState *)query->planstate)->resultRelInfo->ri_oldTupleSlot != slot)
        return false;
    const ScanState *scan = (ScanState *)outerPlanState(query->planstate);

    if (!(IsA(scan, IndexScanState) || IsA(scan, SeqScanState) || IsA(scan, BitmapHeapScanState)) ||
        !zscan_node_is_at(scan, rel, tid))
        return false;
    ZAssert(ztuple_is_zheap(slot));
    ExecCopySlot(slot, scan->ss_ScanTupleSlot);
    slot->tts_tableOid = RelationGetRelid(rel);
    ((ZTupleSlot *)slot)->origin.scanned = false;
    return true;
}

/* After an UPDATE, the executor reads the old version again to see if a trigger must be queued. */
static bool copy_replaced(ZStatement *statement, Relation rel, ItemPointerData tid,
                          TupleTableSlot *slot)
{
    ZReplaced replaced = statement->replaced;

    statement->replaced.rel = NULL;
    if (replaced.rel != rel || ItemPointerCompare(&replaced.tid, &tid) != 0 ||
        statement->query == NULL || !IsA(statement->query->planstate, ModifyTableState))
        return false;
    const ModifyTableState *node = (ModifyTableState *)statement->query->planstate;
    TupleTableSlot *old = node->resultRelInfo->ri_oldTupleSlot;

    if (node->operation != CMD_UPDATE || node->resultRelInfo->ri_TrigOldSlot != slot)
        return false;
    ZAssert(old != NULL && ztuple_is_zheap(old) && ztuple_is_zheap(slot));
    if (ItemPointerCompare(&old->tts_tid, &tid) != 0)
        return false;
    ZOrigin *origin = &((ZTupleSlot *)slot)->origin;

    ExecCopySlot(slot, old);
    slot->tts_tableOid = RelationGetRelid(rel);
    origin->xmax = replaced.xmax;
    origin->is_foreign |= replaced.is_foreign;
    origin->own_xmin_only = true;
    return true;
}

static bool fetch_known(ZStatement *statement, Relation rel, ItemPointerData tid,
                        TupleTableSlot *slot)
{
    ItemPointerData plain = ztid_plain(tid);
    ZView view;

    if (zrecheck_has_fetched(&statement->recheck, tid, slot) ||
        copy_replaced(statement, rel, tid, slot) ||
        copy_from_scan(statement->query, rel, tid, slot))
        return true;
    if (zhandle_is_set(tid))
        return fetch_by_handle(statement, rel, tid, slot);
    zfetch_open(&view, rel, plain, statement->lookups.scanned);
    bool found = zpage_has_row(view.page, plain.ip_posid);

    if (found && !fetch_own_insert(&view, plain, slot))
        fetch_known_version(&view, plain, ztag_is_set(tid), slot);
    zview_close(&view);
    return found;
}

static bool tuple_fetch_row_version(Relation rel, ItemPointer tid, Snapshot snapshot,
                                    TupleTableSlot *slot)
{
    ZStatement *statement = zstatement_current();
    ItemPointerData wanted = *tid;
    /*
     * Only SnapshotAny comes with a tag or handle. Any other TID is a user's, and with those bits
     * names no row.
     */
    bool found = snapshot->snapshot_type == SNAPSHOT_ANY
                     ? fetch_known(statement, rel, wanted, slot)
                     : zfetch_row(rel, wanted, snapshot, slot, statement->lookups.scanned);

    zlookups_note_fetch(&statement->lookups, rel, wanted, snapshot, found);
    return found;
}

/* Whether the snapshot sees the change that made the newest committed or own version. */
static bool sees_newest(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZLens lens = zlens_snapshot(snapshot, offset);

    lens.cid = InvalidCommandId;
    lens.exact = lens.lets_go = true;
    while (zpage_has_row(view->page, offset)) {
        ZHistory *history = zhistory_borrow(view, &lens);
        bool exists = !zrow_is_deleted(zview_row(view, offset));
        const ZEvent *event;

        while ((event = zhistory_next(history)) != NULL && event->op != ZOP_INSERT &&
               !(event->op == ZOP_UPDATE && event->status == ZXID_COMMITTED))
            exists |= event->op == ZOP_DELETE || event->op == ZOP_MOVE;
        if (zhistory_give_back(history))
            return event == NULL && exists;
    }
    return false;
}

static bool sees_row(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZEvent insert;
    ZVersion version;

    if (snapshot->snapshot_type == SNAPSHOT_MVCC)
        return sees_newest(view, offset, snapshot);
    return (snapshot->snapshot_type == SNAPSHOT_SELF && is_own_insert(view, offset, &insert)) ||
           zread_row(view, offset, snapshot, &version);
}

static bool tuple_satisfies_snapshot(Relation rel, TupleTableSlot *slot, Snapshot snapshot)
{
    ItemPointerData tid = ztid_plain(slot->tts_tid);
    ZView view;

    zfetch_open(&view, rel, tid, zstatement_current()->lookups.scanned);
    bool result = sees_row(&view, tid.ip_posid, snapshot);

    /* A foreign key is not checked for a version that we have replaced. */
    if (result && zhandle_is_set(slot->tts_tid))
        result = zhandle_count(&view, tid.ip_posid, ZHANDLE_ENDED, &(bool){false}) ==
                 zhandle_number(slot->tts_tid);
    zview_close(&view);
    if (!result && ztuple_is_zheap(slot))
        ((ZTupleSlot *)slot)->origin.own_xmin_only = true;
    return result;
}

/* For WHERE CURRENT OF and currtid2(): follows the row's moves to where the snapshot sees it. */
static void tuple_get_latest_tid(TableScanDesc scan, ItemPointer tid)
{
    /* A cursor over an index-only scan has its TID straight from the entry. */
    ItemPointerData at = *tid = ztid_plain(*tid);
    ZTrail trail = {0};

    for (bool moved = true; moved;) {
        ZVersion version;
        ZView view;

        CHECK_FOR_INTERRUPTS();
        ztrail_step(&trail, scan->rs_rd, at);
        zfetch_open(&view, scan->rs_rd, at, InvalidBuffer);
        bool visible = zread_row(&view, at.ip_posid, scan->rs_snapshot, &version);

        if (visible) {
            *tid = at;
            zsaved_refresh(scan->rs_rd, at, zrow_image(version.row));
        }
        moved = !visible && zread_follow_move(&view, &at);
        zview_close(&view);
    }
}

void zfetch_callbacks(TableAmRoutine *routine)
{
    routine->tuple_fetch_row_version = tuple_fetch_row_version;
    routine->tuple_satisfies_snapshot = tuple_satisfies_snapshot;
    routine->tuple_get_latest_tid = tuple_get_latest_tid;
}
