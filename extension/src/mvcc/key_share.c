/*
 * Taking unwritten locks, judging who still holds them, and writing them.
 */
#include "mvcc/key_share.h"

#include "mvcc/rollback.h"

bool zkey_share_is_mine(ZLockedRow row)
{
    ZUnwritten locks[ZUNWRITTEN_PER_ROW];

    for (int i = zunwritten_read(row, locks) - 1; i >= 0; i--)
        if (zxid_is_mine(locks[i].xid))
            return true;
    return false;
}

bool zkey_share_take(const ZWriter *writer, ZView *view, OffsetNumber offset)
{
    ZAssert(zview_is_writable(view) && !zrow_is_deleted(zview_row(view, offset)));
    ZUnwritten lock = {zkey_share_row(view, offset), writer->xid, writer->top,
                       zpage_tail(view->page)->changes + 1};

    return zkey_share_is_mine(lock.row) || zunwritten_add(&lock);
}

bool zkey_share_find_other(ZView *view, OffsetNumber offset, ZEvent *found)
{
    ZAssert(zview_is_writable(view));
    ZUnwritten locks[ZUNWRITTEN_PER_ROW];
    int count = zunwritten_read(zkey_share_row(view, offset), locks);

    for (const ZUnwritten *lock = locks; lock < locks + count; lock++) {
        if (zxid_status(view->undo, lock->xid) != ZXID_RUNNING)
            continue;
        *found = (ZEvent){.xid = lock->xid,
                          .top = lock->top,
                          .change = lock->change,
                          .offset = offset,
                          .count = 1,
                          .op = ZOP_LOCK,
                          .mode = LockTupleKeyShare,
                          .status = ZXID_RUNNING};
        return true;
    }
    return false;
}

void zkey_share_write(const ZWriter *writer, ZView *view, OffsetNumber offset, ZXid xid, ZXid top)
{
    /* The statuses of the slots must be known before the holder's is; see choose_slot. */
    zrollback_batch(view);
    if (zxid_is_open(zxid_status(writer->undo, xid)))
        zwrite(writer, view,
               &(ZWrite){.op = ZOP_LOCK,
                         .mode = LockTupleKeyShare,
                         .offset = offset,
                         .author = ZAUTHOR_LOCKER,
                         .xid = xid,
                         .top = top});
}

void zkey_share_write_all(const ZWriter *writer, ZView *view, OffsetNumber offset)
{
    ZAssert(zview_is_writable(view));
    ZUnwritten locks[ZUNWRITTEN_PER_ROW];
    int count = zunwritten_read(zkey_share_row(view, offset), locks);

    for (int i = 0; i < count; i++)
        zkey_share_write(writer, view, offset, locks[i].xid, locks[i].top);
    /* Only now, as a write may fail. */
    for (int i = 0; i < count; i++)
        zunwritten_remove(locks[i].row, locks[i].top);
}
