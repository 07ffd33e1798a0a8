/*
 * Counting and taking back the current transaction's changes to a row.
 */
#include "row/handle.h"

/* The last update with a handle. It counts only until we write anything else, or abort it. */
static struct {
    Oid relid; /* invalid while the update is being made */
    ZLink link;
    int number;
    ZImage images[2]; /* old and new */
    PGAlignedBlock copies[2];
} kept;

static ZHistory *borrow_own(ZView *view, OffsetNumber offset)
{
    ZLens lens = zlens_latest(FirstCommandId, offset);

    return zhistory_borrow(view, &lens);
}

static inline bool is_own(const ZEvent *event, ZOp op)
{
    return event->status == ZXID_MINE && event->op == op;
}

int zhandle_count(ZView *view, OffsetNumber offset, int most, bool *inserted)
{
    ZHistory *history = borrow_own(view, offset);
    int count = 0;

    *inserted = false;
    for (const ZEvent *event;
         count < most && !*inserted && (event = zhistory_next(history)) != NULL;) {
        count += is_own(event, ZOP_UPDATE);
        *inserted = is_own(event, ZOP_INSERT);
    }
    zhistory_give_back(history);
    return count;
}

ZImage zhandle_read(ZView *view, ItemPointerData handle, ZOrigin *origin)
{
    OffsetNumber offset = ztid_plain(handle).ip_posid;
    int number = zhandle_number(handle);
    int later =
        number == ZHANDLE_ENDED ? 0 : zhandle_count(view, offset, INT_MAX, &(bool){false}) - number;

    if (later < 0)
        zheap_damaged(view->rel, view->block, "row %u lacks an update of this transaction", offset);
    ZHistory *history = borrow_own(view, offset);
    ZVersion version = zread_start(history);

    *origin = (ZOrigin){.relid = RelationGetRelid(view->rel), .own_xmin_only = true};
    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        if (is_own(event, ZOP_INSERT) || (is_own(event, ZOP_UPDATE) && later-- == 0)) {
            zsysattr_set_birth(origin, event);
            break;
        }
        zread_take_back(&version, history, event);
        if (event->status == ZXID_MINE)
            origin->xmax = (TransactionId)event->xid;
    }
    zhistory_give_back(history);
    origin->as_of = version.as_of;
    origin->is_foreign = !TransactionIdIsValid(origin->xmin);
    return zrow_image(version.row);
}

static void keep_image(int which, ZImage image)
{
    ZAssert(image.len <= BLCKSZ);
    kept.images[which] =
        (ZImage){memcpy(kept.copies[which].data, image.data, image.len), image.len};
}

void zhandle_keep_old(int number, ZImage image)
{
    kept.relid = InvalidOid;
    kept.number = number;
    keep_image(0, image);
}

void zhandle_keep_new(const ZView *view, ZImage image)
{
    ZAssert(view->undo->last.op == ZOP_UPDATE && view->undo->last.block == view->block);
    kept.relid = RelationGetRelid(view->rel);
    kept.link = view->undo->last_link;
    keep_image(1, image);
}

ZImage zhandle_recall(Relation rel, ItemPointerData handle, ZOrigin *origin)
{
    int number = zhandle_number(handle);
    bool is_new = number == kept.number + 1;

    if (kept.relid != RelationGetRelid(rel) || (number != kept.number && !is_new))
        return (ZImage){0};
    ZAssert(number != ZHANDLE_ENDED);
    const ZUndo *undo = zundo_for(rel);
    const ZUndoRecord *update = &undo->last;

    if (!zundo_is_last(undo, kept.link) || !zxid_is_mine(update->xid) ||
        update->file != rel->rd_locator.relNumber ||
        update->block != ItemPointerGetBlockNumberNoCheck(&handle) ||
        update->offset != ztid_plain(handle).ip_posid)
        return (ZImage){0};
    *origin = (ZOrigin){.relid = kept.relid, .as_of = update->change, .own_xmin_only = true};
    if (is_new) {
        origin->xmin = (TransactionId)update->xid;
        origin->cid = update->cid;
    } else {
        origin->as_of--;
        origin->xmax = (TransactionId)update->xid;
        origin->is_foreign = update->fresh;
    }
    return kept.images[is_new];
}
