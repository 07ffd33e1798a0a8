/*
 * Counting and taking back the current transaction's changes to a row.
 */
#include "row/handle.h"

/* The last update with a handle. It counts only until we write anything else, or abort it. */
static struct {
    Oid relid; /* invalid while the update is being made */
    ZLink link;
    int number;
    ZRow rows[2]; /* old and new */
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

ZVersion zhandle_read(ZView *view, ItemPointerData handle, TransactionId *ended_by)
{
    OffsetNumber offset = ztid_plain(handle).ip_posid;
    int number = zhandle_number(handle);
    int later =
        number == ZHANDLE_ENDED ? 0 : zhandle_count(view, offset, INT_MAX, &(bool){false}) - number;

    if (later < 0)
        zheap_damaged(view->rel, view->block, "row %u lacks an update of this transaction", offset);
    ZHistory *history = borrow_own(view, offset);
    ZVersion version = zread_start(history);

    *ended_by = InvalidTransactionId;
    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        if (is_own(event, ZOP_INSERT) || (is_own(event, ZOP_UPDATE) && later-- == 0))
            break;
        zread_take_back(&version, history, event);
        if (event->status == ZXID_MINE)
            *ended_by = (TransactionId)event->xid;
    }
    zhistory_give_back(history);
    return version;
}

static void keep_row(int which, ZImage image)
{
    ZAssert(ZROW_STATE_SIZE + image.len <= BLCKSZ);
    char *copy = kept.copies[which].data;

    store_u16(copy, 0);
    memcpy(copy + ZROW_STATE_SIZE, image.data, image.len);
    kept.rows[which] = (ZRow){copy, ZROW_STATE_SIZE + image.len};
}

void zhandle_keep_old(int number, ZImage image)
{
    kept.relid = InvalidOid;
    kept.number = number;
    keep_row(0, image);
}

void zhandle_keep_new(const ZView *view, ZImage image)
{
    ZAssert(view->undo->last.op == ZOP_UPDATE && view->undo->last.block == view->block);
    kept.relid = RelationGetRelid(view->rel);
    kept.link = view->undo->last_link;
    keep_row(1, image);
}

bool zhandle_recall(Relation rel, ItemPointerData handle, ZVersion *version,
                    TransactionId *ended_by)
{
    int number = zhandle_number(handle);

    if (kept.relid != RelationGetRelid(rel) || number == ZHANDLE_ENDED ||
        (number != kept.number && number != kept.number + 1))
        return false;
    const ZUndo *undo = zundo_for(rel);
    const ZUndoRecord *update = &undo->last;
    bool is_old = number == kept.number;

    if (!zundo_is_last(undo, kept.link) || !zxid_is_mine(update->xid) ||
        update->file != rel->rd_locator.relNumber ||
        update->block != ItemPointerGetBlockNumberNoCheck(&handle) ||
        update->offset != ztid_plain(handle).ip_posid)
        return false;
    *version = (ZVersion){kept.rows[!is_old], update->change - is_old};
    *ended_by = is_old ? (TransactionId)update->xid : InvalidTransactionId;
    return true;
}
