/*
 * Finding the change that made a version: in its trailer, by the table's baseline, or in undo.
 */
#include "row/sysattr.h"

#include "mvcc/history.h"
#include "mvcc/own.h"
#include "mvcc/xmin.h"

#include "access/commit_ts.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"

static bool find_in_history(ZView *view, OffsetNumber offset, uint64 as_of, ZEvent *found)
{
    ZLens lens = zlens_retained(offset);

    lens.lets_go = true;
    while (zpage_has_row(view->page, offset)) {
        ZHistory *history = zhistory_borrow(view, &lens);
        const ZEvent *event;

        do
            event = zhistory_next(history);
        while (event != NULL &&
               (event->change > as_of || event->status == ZXID_ABORTED || event->op > ZOP_UPDATE));
        /* A lost change may have come between, but not after one that is still open. */
        bool known = event != NULL && (!history->walk.lost || event->status != ZXID_COMMITTED);

        if (known)
            *found = *event;
        if (zhistory_give_back(history))
            return known;
    }
    return false;
}

/* A queued trigger may read a row that we have deleted or moved since. */
static bool find_own_birth(ZView *view, OffsetNumber offset, uint64 as_of, ZEvent *found)
{
    ZOwnQuery own = {.offset = offset, .upto = as_of};

    if (!zown_find(view, &own, found))
        return false;
    own.upto = found->change - 1;
    return found->op <= ZOP_UPDATE || zown_find(view, &own, found);
}

void zsysattr_learn_owner(ZOrigin *origin, ZView *view, OffsetNumber offset)
{
    ZEvent birth;

    origin->is_foreign = !find_own_birth(view, offset, origin->as_of, &birth);
    if (!origin->is_foreign)
        zsysattr_set_birth(origin, &birth);
}

static void open_page(ZView *view, const ZOrigin *origin, ItemPointerData tid)
{
    ZAssert(zlock_holds_none());
    Relation rel = relation_open(origin->relid, NoLock);

    zview_open(view, rel, zundo_for(rel), ItemPointerGetBlockNumber(&tid), BUFFER_LOCK_SHARE, NULL);
}

static void close_page(ZView *view)
{
    Relation rel = view->rel;

    zview_close(view);
    relation_close(rel, NoLock);
}

/* Finds the change that made the version. */
static bool find_birth(const ZOrigin *origin, ItemPointerData tid, bool own_only, ZEvent *found)
{
    if (!OidIsValid(origin->relid))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot retrieve a system column in this context"));
    if (TransactionIdIsValid(origin->xmin)) {
        *found = (ZEvent){.xid = origin->xmin, .cid = origin->cid};
        return true;
    }

    OffsetNumber offset = ItemPointerGetOffsetNumber(&tid);
    ZView view;

    open_page(&view, origin, tid);
    bool known = zpage_has_row(view.page, offset) &&
                 (own_only ? find_own_birth(&view, offset, origin->as_of, found)
                           : find_in_history(&view, offset, origin->as_of, found));

    close_page(&view);
    return known;
}

/* RETURNING's old row is fetched before the update that ends it. */
static TransactionId find_xmax(const ZOrigin *origin, ItemPointerData tid)
{
    bool is_just_written = TransactionIdIsValid(origin->xmin) && origin->as_of == 0;

    if (TransactionIdIsValid(origin->xmax) || origin->scanned || is_just_written)
        return origin->xmax;
    ZOwnQuery own = {.offset = tid.ip_posid, .after = origin->as_of, .upto = UINT64_MAX};
    ZView view;
    ZEvent end;

    open_page(&view, origin, tid);
    bool has_ended = zpage_has_row(view.page, own.offset) && zown_find(&view, &own, &end);

    close_page(&view);
    return has_ended ? (TransactionId)end.xid : InvalidTransactionId;
}

TransactionId zsysattr_own_xmin(const ZOrigin *origin, ItemPointerData tid)
{
    ZEvent birth;

    return !origin->is_foreign && find_birth(origin, tid, true, &birth) ? (TransactionId)birth.xid
                                                                        : FrozenTransactionId;
}

/*
 * A transaction from before the baseline may have changed the row, or be about to, and keep no
 * xid. Its version will report the baseline, so this one must not. Returns that transaction, or 0.
 */
static ZXid find_early_writer(ZView *view, OffsetNumber offset, uint64 as_of, ZXid baseline)
{
    ZLens lens = zlens_retained(offset);
    ZXid writer = 0;

    lens.locks = ZLOCKS_HELD;
    ZHistory *history = zhistory_borrow(view, &lens);

    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        bool follows = event->op == ZOP_LOCK
                           ? event->status == ZXID_RUNNING && event->mode >= LockTupleNoKeyExclusive
                           : event->change > as_of && event->status != ZXID_ABORTED;

        if (follows && event->xid < baseline && event->status != ZXID_MINE)
            writer = event->xid;
    }
    zhistory_give_back(history);
    return writer;
}

/* For a version without a stored xmin. Invalid if the table has no baseline. */
static TransactionId baseline_xmin(const ZOrigin *origin, ItemPointerData tid)
{
    Relation rel = relation_open(origin->relid, NoLock);
    ZUndo *undo = zundo_for(rel);
    ZXid baseline = zxmin_baseline(undo, origin->relid);
    TransactionId xmin = (TransactionId)baseline;
    OffsetNumber offset = ItemPointerGetOffsetNumber(&tid);

    if (baseline >= zxid_widen(TransactionXmin)) {
        ZView view;
        ZEvent birth;
        ZXid writer;

        zview_open(&view, rel, undo, ItemPointerGetBlockNumber(&tid), BUFFER_LOCK_SHARE, NULL);
        bool has_row = zpage_has_row(view.page, offset);

        if (has_row && find_own_birth(&view, offset, origin->as_of, &birth))
            xmin = (TransactionId)birth.xid;
        /* Half a circle away, so that it matches no version that anyone will write. */
        else if (has_row &&
                 (writer = find_early_writer(&view, offset, origin->as_of, baseline)) != 0)
            xmin = Max((TransactionId)writer ^ ((TransactionId)1 << 31), FirstNormalTransactionId);
        zview_close(&view);
    }
    relation_close(rel, NoLock);
    return xmin;
}

/* Invalid if only undo can know. */
static TransactionId lasting_xmin(const ZOrigin *origin, ItemPointerData tid)
{
    if (!OidIsValid(origin->relid))
        return InvalidTransactionId;
    if (TransactionIdIsValid(origin->xmin))
        return origin->xmin;
    return TransactionIdIsValid(origin->stored_xmin) ? origin->stored_xmin
                                                     : baseline_xmin(origin, tid);
}

static TransactionId header_xmin(const ZOrigin *origin, ItemPointerData tid)
{
    TransactionId xmin = lasting_xmin(origin, tid);

    return TransactionIdIsValid(xmin) ? xmin : zsysattr_own_xmin(origin, tid);
}

void zsysattr_fill_header(ZOrigin origin, ItemPointerData tid, HeapTupleHeader header)
{
    ZEvent birth;

    origin.is_foreign = origin.is_foreign || !find_birth(&origin, tid, true, &birth);
    if (!origin.is_foreign)
        zsysattr_set_birth(&origin, &birth);
    /* Recent servers flag a new tuple as having a composite type in these same bytes. */
    header->t_infomask &= ~HEAP_XACT_MASK;
    HeapTupleHeaderSetXmin(header, header_xmin(&origin, tid));
    HeapTupleHeaderSetXmax(header, origin.xmax);
    HeapTupleHeaderSetCmin(header, origin.cid);
}

/* For a reader that the plan's list of columns does not show, such as a policy. */
static bool start_keeping(Oid relid)
{
    Relation rel = relation_open(relid, NoLock);
    bool can = zxmin_can_start(rel);

    if (can)
        zxmin_keep(rel);
    relation_close(rel, NoLock);
    return can;
}

Datum zsysattr_get(const ZOrigin *origin, ItemPointerData tid, int attnum)
{
    ZEvent birth;

    if (attnum == MaxTransactionIdAttributeNumber && OidIsValid(origin->relid))
        return TransactionIdGetDatum(find_xmax(origin, tid));
    if (attnum == MinTransactionIdAttributeNumber && OidIsValid(origin->relid) &&
        origin->own_xmin_only)
        return TransactionIdGetDatum(header_xmin(origin, tid));

    if (attnum == MinTransactionIdAttributeNumber) {
        TransactionId xmin = lasting_xmin(origin, tid);

        if (!TransactionIdIsValid(xmin) && origin->scanned && start_keeping(origin->relid))
            xmin = lasting_xmin(origin, tid);
        if (TransactionIdIsValid(xmin))
            return TransactionIdGetDatum(xmin);
    }

    /*
     * From 18, logical apply asks, to look up who else changed the row. Frozen means nobody known.
     */
    if (attnum == MinTransactionIdAttributeNumber && IsLogicalWorker() && !origin->scanned)
        return TransactionIdGetDatum(track_commit_timestamp &&
                                             find_birth(origin, tid, false, &birth)
                                         ? (TransactionId)birth.xid
                                         : FrozenTransactionId);

    if (!find_birth(origin, tid, false, &birth))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s of a row in zheap table \"%s\" is no longer known",
                       NameStr(SystemAttributeDefinition((AttrNumber)attnum)->attname),
                       get_rel_name(origin->relid)),
                errdetail("zheap forgets who wrote a row once every snapshot can see it."),
                attnum == MinTransactionIdAttributeNumber
                    ? errhint("Set the table's option keep_xmin.")
                    : 0);
    return attnum == MinTransactionIdAttributeNumber
               ? TransactionIdGetDatum((TransactionId)birth.xid)
               : CommandIdGetDatum(birth.cid);
}
