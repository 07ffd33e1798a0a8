#include "am/fetch.h"

#include "am/callbacks.h"
#include "am/change_batch.h"
#include "am/tag.h"
#include "mvcc/claim.h"
#include "mvcc/loss.h"
#include "mvcc/trail.h"

#include "access/relscan.h"
#include "access/xact.h"

typedef struct ZIndexFetch {
    IndexFetchTableData base;
    ZUndo *undo;
    Buffer buffer;
} ZIndexFetch;

static struct {
    Oid relid;
    ItemPointerData tid;
    FullTransactionId top;
    CommandId cid;
    bool refetched;
} dirty_hit;

static void note_lookup(Relation rel, ItemPointerData tid, Snapshot snapshot, bool found)
{
    dirty_hit.relid = InvalidOid;
    if (likely(snapshot->snapshot_type != SNAPSHOT_DIRTY) || !found)
        return;
    dirty_hit.relid = RelationGetRelid(rel);
    dirty_hit.tid = tid;
    dirty_hit.refetched = false;
    dirty_hit.top = GetTopFullTransactionIdIfAny();
    dirty_hit.cid = GetCurrentCommandId(false);
}

bool zfetch_take_dirty_hit(Relation rel, ItemPointerData tid)
{
    bool hit = dirty_hit.relid == RelationGetRelid(rel) &&
               ItemPointerEquals(&dirty_hit.tid, &tid) &&
               FullTransactionIdEquals(dirty_hit.top, GetTopFullTransactionIdIfAny()) &&
               dirty_hit.cid == GetCurrentCommandId(false);

    dirty_hit.relid = InvalidOid;
    return hit;
}

void zfetch_store(Relation rel, ItemPointerData tid, ZVersion version, TupleTableSlot *slot)
{
    zslot_store(slot, rel, zrow_image(version.row), tid,
                &(ZOrigin){.relid = RelationGetRelid(rel), .as_of = version.as_of});
}

static bool read_into(ZView *view, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot)
{
    ZVersion version;
    bool found = zread_row(view, tid.ip_posid, snapshot, &version);

    if (found)
        zslot_store(slot, view->rel, zrow_image(version.row), tid,
                    &(ZOrigin){.relid = RelationGetRelid(view->rel),
                               .as_of = version.as_of,
                               .scanned = true});
    /* Chunks of a TOASTed key are read between a dirty hit and its lock. */
    if (snapshot->snapshot_type != SNAPSHOT_TOAST)
        note_lookup(view->rel, tid, snapshot, found);
    return found;
}

static void open_row(ZView *view, Relation rel, ItemPointerData tid)
{
    ZUndo *undo = zundo_for(rel);

    zview_lock(view, rel, undo,
               zbuffer_reread(rel, ItemPointerGetBlockNumber(&tid), zbuffer_scanned),
               BUFFER_LOCK_SHARE);
}

bool zfetch_row(Relation rel, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot)
{
    ZView view;

    open_row(&view, rel, tid);
    bool found = read_into(&view, tid, snapshot, slot);

    zview_close(&view);
    return found;
}

static ZVersion latest_version(ZView *view, OffsetNumber offset)
{
    ZLens lens = zlens_latest(InvalidCommandId, offset);

    return zread_before(view, offset, zhistory_collect(view, &lens, NULL));
}

/*
 * The executor uses SnapshotAny to read back a version that it has seen before: the one that it
 * locked if the TID is tagged, and otherwise the one that the statement's snapshot sees. Queued
 * triggers may run under any snapshot, which is why their rows never change in place.
 */
static void fetch_known_version(ZView *view, ItemPointerData tid, bool tagged, TupleTableSlot *slot)
{
    OffsetNumber offset = tid.ip_posid;
    Snapshot active = ActiveSnapshotSet() ? GetActiveSnapshot() : NULL;
    ZLens lens = active && active->snapshot_type == SNAPSHOT_MVCC && !tagged
                     ? zlens_snapshot(active, offset)
                     : zlens_latest(active ? active->curcid : InvalidCommandId, offset);
    ZHistory *history = zhistory_collect(view, &lens, NULL);
    ZEvent newest = history->count > 0 ? history->events[0] : (ZEvent){0};
    bool own = newest.status == ZXID_MINE;
    ZVersion version = zread_before(view, offset, history);

    if (zrow_is_deleted(version.row)) {
        version = latest_version(view, offset);
    } else if (own && (newest.op == ZOP_DELETE || newest.op == ZOP_MOVE) &&
               ztable_trigger_need(view->rel) == ZTRIGGERS_ALL_ROWS) {
        version = zread_newest(view, offset);
        version.as_of = newest.change - 1;
    }

    zslot_store(slot, view->rel, zrow_image(version.row), tid,
                &(ZOrigin){.relid = RelationGetRelid(view->rel),
                           .as_of = version.as_of,
                           .xmax = own && newest.op != ZOP_INSERT ? (TransactionId)newest.xid : 0,
                           .own_xmin_only = own &&
                                            (newest.op == ZOP_UPDATE || newest.op == ZOP_MOVE) &&
                                            view->rel->trigdesc != NULL});
}

/*
 * Under SERIALIZABLE, recent servers read an upsert's conflicting row once more, for the predicate
 * lock, between the dirty hit and the row lock. That one read must not end the hit.
 */
static bool fetch_by_snapshot(Relation rel, ItemPointer tid, Snapshot snapshot,
                              TupleTableSlot *slot)
{
    bool keeps_hit = IsolationIsSerializable() && snapshot->snapshot_type == SNAPSHOT_MVCC &&
                     dirty_hit.relid == RelationGetRelid(rel) && !dirty_hit.refetched &&
                     ItemPointerEquals(&dirty_hit.tid, tid);
    bool found = zfetch_row(rel, *tid, snapshot, slot);

    if (keeps_hit) {
        dirty_hit.relid = RelationGetRelid(rel);
        dirty_hit.refetched = true;
    }
    return found;
}

static bool tuple_fetch_row_version(Relation rel, ItemPointer tid, Snapshot snapshot,
                                    TupleTableSlot *slot)
{
    /* Under any other snapshot the TID is a user's, and with the tag's bit it names no row. */
    if (snapshot->snapshot_type != SNAPSHOT_ANY)
        return fetch_by_snapshot(rel, tid, snapshot, slot);

    ItemPointerData plain = ztag_strip(*tid);
    ZView view;

    const ZChangeBatch *batch = zchange_batch_for(rel, *tid);

    dirty_hit.relid = InvalidOid;
    if (batch != NULL) {
        zchange_batch_store_row(batch, slot);
        return true;
    }
    open_row(&view, rel, plain);
    bool found = zpage_has_row(view.page, plain.ip_posid);

    if (found)
        fetch_known_version(&view, plain, ztag_is_set(*tid), slot);
    zview_close(&view);
    return found;
}

/* Whether the snapshot sees the change that made the newest committed or own version. */
static bool sees_newest(ZView *view, OffsetNumber offset, Snapshot snapshot)
{
    ZLens lens = zlens_snapshot(snapshot, offset);

    lens.cid = InvalidCommandId;
    lens.exact = true;
    ZHistory *history = zhistory_collect(view, &lens, NULL);

    for (ZEvent *event = history->events; event < history->events + history->count; event++)
        if (event->op == ZOP_INSERT || (event->op == ZOP_UPDATE && event->status == ZXID_COMMITTED))
            return false;
    return !zrow_is_deleted(zread_before(view, offset, history).row);
}

static bool tuple_satisfies_snapshot(Relation rel, TupleTableSlot *slot, Snapshot snapshot)
{
    ItemPointerData tid = ztag_strip(slot->tts_tid);
    ZVersion version;
    ZView view;

    open_row(&view, rel, tid);
    bool result =
        snapshot->snapshot_type == SNAPSHOT_MVCC
            ? zpage_has_row(view.page, tid.ip_posid) && sees_newest(&view, tid.ip_posid, snapshot)
            : zread_row(&view, tid.ip_posid, snapshot, &version);

    zview_close(&view);
    if (!result && slot->tts_ops == &zheap_slot_ops)
        ((ZTupleSlot *)slot)->origin.own_xmin_only = true;
    return result;
}

static bool find_move(ZView *view, ItemPointer tid)
{
    ZLens lens = zlens_retained(tid->ip_posid);

    if (!zpage_has_row(view->page, lens.offset) || !zrow_is_deleted(zview_row(view, lens.offset)))
        return false;
    ZHistory *history = zhistory_collect(view, &lens, NULL);

    if (history->lost && (history->count == 0 || history->events[0].op < ZOP_DELETE))
        zloss_too_old(view->undo, view->rel);
    if (history->count == 0 || history->events[0].op != ZOP_MOVE ||
        history->events[0].status == ZXID_ABORTED)
        return false;
    *tid = zevent_moved_to(history, &history->events[0]);
    return !ItemPointerIndicatesMovedPartitions(tid);
}

/* For WHERE CURRENT OF: follows the row's moves to where the snapshot sees it. */
static void tuple_get_latest_tid(TableScanDesc scan, ItemPointer tid)
{
    ItemPointerData at = *tid = ztag_strip(*tid);
    ZTrail trail = {0};

    for (bool moved = true; moved;) {
        ZVersion version;
        ZView view;

        CHECK_FOR_INTERRUPTS();
        ztrail_step(&trail, scan->rs_rd, at);
        open_row(&view, scan->rs_rd, at);
        bool visible = zread_row(&view, at.ip_posid, scan->rs_snapshot, &version);

        if (visible)
            *tid = at;
        moved = !visible && find_move(&view, &at);
        zview_close(&view);
    }
}

static IndexFetchTableData *index_fetch_begin(Relation rel)
{
    ZIndexFetch *fetch = palloc(sizeof(ZIndexFetch));

    *fetch = (ZIndexFetch){.base.rel = rel, .undo = zundo_for(rel)};
    /* The index may have no entry that would bring us the scan's own snapshot. */
    zloss_check_table(fetch->undo, rel, ActiveSnapshotSet() ? GetActiveSnapshot() : NULL);
    return &fetch->base;
}

static void index_fetch_reset(IndexFetchTableData *base)
{
    ZIndexFetch *fetch = (ZIndexFetch *)base;

    if (BufferIsValid(fetch->buffer))
        ReleaseBuffer(fetch->buffer);
    fetch->buffer = zbuffer_scanned = InvalidBuffer;
}

static void index_fetch_end(IndexFetchTableData *base)
{
    index_fetch_reset(base);
    pfree(base);
}

static bool index_fetch_tuple(IndexFetchTableData *base, ItemPointer tid, Snapshot snapshot,
                              TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
    ZIndexFetch *fetch = (ZIndexFetch *)base;
    ZView view;

    fetch->buffer =
        zbuffer_switch(fetch->buffer, base->rel, ItemPointerGetBlockNumber(tid), InvalidBuffer);
    zbuffer_scanned = fetch->buffer;
    zview_lock(&view, base->rel, fetch->undo, fetch->buffer, BUFFER_LOCK_SHARE);
    bool found = read_into(&view, *tid, snapshot, slot);

    *call_again = false;
    if (all_dead)
        *all_dead = !found && zread_is_dead(&view, tid->ip_posid, zview_horizon(&view), NULL);
    zview_unlock(&view);
    return found;
}

void zfetch_callbacks(TableAmRoutine *routine)
{
    routine->tuple_fetch_row_version = tuple_fetch_row_version;
    routine->tuple_satisfies_snapshot = tuple_satisfies_snapshot;
    routine->tuple_get_latest_tid = tuple_get_latest_tid;
    routine->index_fetch_begin = index_fetch_begin;
    routine->index_fetch_reset = index_fetch_reset;
    routine->index_fetch_end = index_fetch_end;
    routine->index_fetch_tuple = index_fetch_tuple;
}
