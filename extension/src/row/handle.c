/*
 * Counting and taking back the current transaction's changes to a row.
 */
#include "row/handle.h"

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
