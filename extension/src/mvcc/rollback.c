/*
 * Reverting the aborted records at the head of each slot's chain.
 */
#include "mvcc/rollback.h"

#include "mvcc/own.h"
#include "shared/stop.h"
#include "wal/log.h"

/* A WAL record's data for one block must stay below 64 kB. */
#define STEPS_PER_RECORD 16384

/* Enough for a command that has changed a whole page. */
#define BATCH_RECORDS 512

static void log_batch(ZView *view, ZViewSlot *slot, Page result, const char *steps, Size len)
{
    ZUndoReader home;

    zundo_reader_open(&home, view->undo, view->rel, view->block);
    /* The aborted record keeps the mark from passing the overflow page. */
    if (slot->home.xid != 0 &&
        zundo_lock_overflow(&home, slot->home, BUFFER_LOCK_EXCLUSIVE) != ZUNDO_FOUND)
        return;
    zlog_rollback(view->rel, view->buffer, result, steps, len, view->undo, home.buffer,
                  (ZWalSlot){slot->link, slot->index});
    zundo_reader_close(&home);
}

/*
 * Works on a copy of the page, so that damage is found before anything has changed. Returns the
 * top-level transaction.
 */
static ZXid roll_back_slot(ZView *view, ZViewSlot *slot)
{
    ZAssert(slot->status == ZXID_ABORTED);
    static char steps[STEPS_PER_RECORD + ZWAL_EDIT_HEADER + BLCKSZ];
    char *end = steps;
    PGAlignedBlock result;
    ZUndoReader reader;
    ZUndoRecord record = {.change = UINT64_MAX};
    const ZLink vacated = {.block = (uint32)view->mark, .flags = ZLINK_VACATED};

    memcpy(result.data, view->page, BLCKSZ);
    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    for (int count = 0; zview_status(view, slot) == ZXID_ABORTED; count++) {
        ZUndoFound found = zundo_read(&reader, slot->link, record.change, &record);

        /*
         * The mark waits for aborted records, with one exception: a proxy lock that was written
         * just as its transaction ended. That needs no reverting.
         */
        if (found == ZUNDO_DISCARDED && (slot->link.flags & ZLINK_PROXY)) {
            slot->link = vacated;
            slot->status = ZXID_FROZEN;
            break;
        }
        /* The record after a batch is read too, so that a damaged chain cannot lead in a circle. */
        if (found == ZUNDO_FOUND && (count == BATCH_RECORDS || end - steps >= STEPS_PER_RECORD))
            break;
        if (found != ZUNDO_FOUND ||
            !zpage_roll_back(result.data, record.op, record.offset, record.count, record.payload,
                             record.payload_len))
            zheap_damaged(view->rel, view->block,
                          "its rows do not match the undo of aborted transaction " UINT64_FORMAT,
                          slot->link.xid);
        if (record.op != ZOP_LOCK)
            end = zwal_put_revert(end, &record);

        if (record.prev.xid == 0 || record.prev.xid < view->mark)
            slot->status = ZXID_FROZEN;
        else if (record.first)
            slot->status = ZXID_COMMITTED;
        else if (record.prev.xid != record.xid)
            slot->status = ZXID_UNKNOWN;
        record.prev.flags = record.first ? ZLINK_COMMITTED : slot->link.flags;
        slot->link = record.prev.xid ? record.prev : vacated;
    }
    zundo_reader_close(&reader);
    ZAssert(end <= steps + sizeof(steps));
    log_batch(view, slot, result.data, steps, end - steps);
    zstop("rollback");
    return record.top;
}

/* Sets `*own_left` if aborted records of the current transaction remain. */
static ZRollbackResult roll_back_slots(ZView *view, bool *own_left)
{
    ZAssert(zview_is_writable(view));
    ZRollbackResult result = ZROLLBACK_NONE;

    *own_left = false;
    for (ZViewSlot *slot = view->slots; slot < view->slots + view->nslots; slot++) {
        if (zview_status(view, slot) != ZXID_ABORTED)
            continue;
        ZXid top = roll_back_slot(view, slot);
        bool left = zview_status(view, slot) == ZXID_ABORTED;

        *own_left |= left && zxid_is_mine(top);
        result = Max(result, left ? ZROLLBACK_PARTLY : ZROLLBACK_ALL);
    }
    return result;
}

ZRollbackResult zrollback_batch(ZView *view)
{
    return roll_back_slots(view, &(bool){false});
}

bool zrollback_for_write(ZView *view)
{
    bool own_left;
    bool changed = roll_back_slots(view, &own_left) != ZROLLBACK_NONE;

    while (own_left)
        roll_back_slots(view, &own_left);
    return changed;
}

void zrollback_own(ZView *view)
{
    bool own_left = zown_had_subabort() && zown_may_be_on(view);

    while (own_left) {
        roll_back_slots(view, &own_left);
        if (own_left)
            zview_yield(view);
    }
}

void zrollback_page(ZView *view)
{
    while (zrollback_batch(view) == ZROLLBACK_PARTLY)
        zview_yield(view);
}
