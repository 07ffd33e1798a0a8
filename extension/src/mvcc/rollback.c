#include "mvcc/rollback.h"

#include "shared/stop.h"
#include "wal/log.h"

/* A WAL record's data for one block must stay below 64 kB. */
#define STEPS_PER_RECORD 16384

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

/* Works on a copy of the page, so that damage is found before anything has changed. Returns
 * the change number reached. */
static uint64 roll_back_batch(ZView *view, ZViewSlot *slot, uint64 below)
{
    static char steps[STEPS_PER_RECORD + ZWAL_EDIT_HEADER + BLCKSZ];
    char *end = steps;
    PGAlignedBlock result;
    ZUndoReader reader;
    ZUndoRecord record = {.change = below};

    memcpy(result.data, view->page, BLCKSZ);
    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    while (zview_status(view, slot) == ZXID_ABORTED && end - steps < STEPS_PER_RECORD) {
        ZUndoFound found = zundo_read(&reader, slot->link, record.change, &record);

        /* Only a lock, written for a transaction just as it ended, can be passed by the mark. */
        if (found == ZUNDO_DISCARDED && (slot->link.flags & ZLINK_PROXY)) {
            slot->link = (ZLink){0};
            slot->status = ZXID_FROZEN;
            break;
        }
        if (found != ZUNDO_FOUND || !zpage_revert(result.data, record.op, record.offset,
                                                  record.count, record.payload, record.payload_len))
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
        slot->link = record.prev.xid ? record.prev : (ZLink){0};
    }
    zundo_reader_close(&reader);
    log_batch(view, slot, result.data, steps, end - steps);
    zstop("rollback");
    return record.change;
}

bool zrollback_page(ZView *view)
{
    bool changed = false;

    for (ZViewSlot *slot = view->slots; slot < view->slots + view->nslots; slot++) {
        for (uint64 below = UINT64_MAX; zview_status(view, slot) == ZXID_ABORTED; changed = true)
            below = roll_back_batch(view, slot, below);
    }
    return changed;
}
