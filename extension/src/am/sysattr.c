#include "am/sysattr.h"

#include "mvcc/history.h"

#include "access/commit_ts.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"

static bool find_in_history(ZView *view, OffsetNumber offset, uint64 as_of, ZEvent *found)
{
    ZLens lens = zlens_retained(offset);
    ZHistory *history = zhistory_collect(view, &lens, NULL);

    for (ZEvent *event = history->events; event < history->events + history->count; event++) {
        if (event->change <= as_of && event->status != ZXID_ABORTED &&
            (event->op == ZOP_INSERT || event->op == ZOP_UPDATE)) {
            *found = *event;
            /* A lost change may have come between, but not after one that is still open. */
            return !history->lost || event->status != ZXID_COMMITTED;
        }
    }
    return false;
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

    Relation rel = relation_open(origin->relid, NoLock);
    ZOwnQuery own = {.offset = ItemPointerGetOffsetNumber(&tid), .upto = origin->as_of};
    ZView view;

    zview_open(&view, rel, zundo_for(rel), ItemPointerGetBlockNumber(&tid), BUFFER_LOCK_SHARE,
               NULL);
    bool known = zpage_has_row(view.page, own.offset) &&
                 (own_only ? zhistory_find_own(&view, &own, found)
                           : find_in_history(&view, own.offset, origin->as_of, found));

    zview_close(&view);
    relation_close(rel, NoLock);
    return known;
}

TransactionId zsysattr_own_xmin(const ZOrigin *origin, ItemPointerData tid)
{
    ZEvent birth;

    return find_birth(origin, tid, true, &birth) ? (TransactionId)birth.xid : FrozenTransactionId;
}

Datum zsysattr_get(const ZOrigin *origin, ItemPointerData tid, int attnum)
{
    ZEvent birth;

    if (attnum == MaxTransactionIdAttributeNumber && OidIsValid(origin->relid))
        return TransactionIdGetDatum(origin->xmax);
    if (attnum == MinTransactionIdAttributeNumber && OidIsValid(origin->relid) &&
        origin->own_xmin_only)
        return TransactionIdGetDatum(zsysattr_own_xmin(origin, tid));

    /* From 18, logical apply asks, to look up who else changed the row. Frozen means nobody known.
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
                errhint("For optimistic locking, use a version column."));
    return attnum == MinTransactionIdAttributeNumber
               ? TransactionIdGetDatum((TransactionId)birth.xid)
               : CommandIdGetDatum(birth.cid);
}
