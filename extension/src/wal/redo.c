/*
 * Redo. Each page is rebuilt from its own share of the record alone, because the others may be
 * images, newer already, or gone. Pages are locked in the order of normal running (table page,
 * overflow page, undo page) and held to the end, so a standby's reader sees all or nothing.
 */
#include "shared/stop.h"
#include "undo/space.h"
#include "wal/records.h"

#include "access/xlogutils.h"
#include "storage/freespace.h"
#include "storage/procsignal.h"
#include "storage/reinit.h"

typedef struct Redo {
    XLogReaderState *record;
    Buffer buffers[ZWAL_VM + 1];
    Page changed[ZWAL_VM + 1];
} Redo;

static void expect(bool condition)
{
    if (!condition)
        ereport(PANIC, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("zheap WAL record does not suit its page"));
}

static bool starts_page(XLogReaderState *record, int id)
{
    return (XLogRecGetBlock(record, id)->flags & BKPBLOCK_WILL_INIT) != 0;
}

static BlockNumber block_of(XLogReaderState *record, int id)
{
    return XLogRecHasBlockRef(record, id) ? XLogRecGetBlock(record, id)->blkno : 0;
}

static ZCursor data_of(XLogReaderState *record, int id)
{
    Size len;
    const char *data = XLogRecGetBlockData(record, id, &len);

    return data ? cursor_over(data, len) : cursor_over("", 0);
}

static void take(ZCursor *in, void *to, Size len)
{
    Size present = len;
    const char *from = cursor_bytes(in, &present);

    expect(present == len);
    memcpy(to, from, len);
}

/* Locks the block, if the record has it. Returns the page if the record must be applied to it. */
static Page page_to_redo(Redo *redo, int id)
{
    XLogReaderState *record = redo->record;
    Buffer *buffer = &redo->buffers[id];

    if (!XLogRecHasBlockRef(record, id))
        return NULL;
    if (starts_page(record, id))
        *buffer = XLogInitBufferForRedo(record, id);
    else if (XLogReadBufferForRedoExtended(record, id,
                                           id == ZWAL_VM ? RBM_ZERO_ON_ERROR : RBM_NORMAL, false,
                                           buffer) != BLK_NEEDS_REDO)
        return NULL;
    return redo->changed[id] = BufferGetPage(*buffer);
}

static void release(Redo *redo, int id)
{
    if (redo->changed[id] != NULL) {
        PageSetLSN(redo->changed[id], redo->record->EndRecPtr);
        MarkBufferDirty(redo->buffers[id]);
    }
    if (BufferIsValid(redo->buffers[id]))
        UnlockReleaseBuffer(redo->buffers[id]);
    redo->changed[id] = NULL;
    redo->buffers[id] = InvalidBuffer;
}

static void redo_overflow_slot(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_SLOTS);

    if (page == NULL)
        return;
    ZCursor in = data_of(redo->record, ZWAL_SLOTS);

    while (cursor_more(&in)) {
        ZWalSlot slot;

        take(&in, &slot, sizeof(slot));
        zoverflow_set(page, (int)slot.index, slot.link);
    }
}

static void redo_undo(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_UNDO);

    if (page == NULL)
        return;
    ZCursor in = data_of(redo->record, ZWAL_UNDO);

    if (starts_page(redo->record, ZWAL_UNDO))
        zundo_page_init(page, ZUNDO_RECORDS, cursor_varint(&in));
    while (cursor_more(&in)) {
        Size len;
        const char *encoded = cursor_blob(&in, &len);

        if (len > 0) {
            expect(zpage_gap(page) >= len + sizeof(uint16));
            zundo_page_append(page, encoded, len);
        } else {
            int recno = (int)cursor_varint(&in);

            zundo_page_extend(page, recno, (int)cursor_varint(&in));
        }
    }
    expect(!in.bad);
}

static void redo_edit(Redo *redo)
{
    XLogReaderState *record = redo->record;
    Page page = page_to_redo(redo, ZWAL_TABLE);

    if (page != NULL) {
        zwal_apply_edits(page, data_of(record, ZWAL_TABLE), block_of(record, ZWAL_UNDO));
        if (XLogRecHasBlockRef(record, ZWAL_VM))
            PageClearAllVisible(page);
    }
    redo_overflow_slot(redo);
    redo_undo(redo);

    if ((page = page_to_redo(redo, ZWAL_VM)) != NULL) {
        if (PageIsNew(page))
            PageInit(page, BLCKSZ, 0);
        zwal_clear_vm_bits(page, block_of(record, ZWAL_TABLE));
    }
}

static void redo_init(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_TABLE);
    ZCursor in = data_of(redo->record, ZWAL_TABLE);
    ZWalInit init;

    take(&in, &init, sizeof(init));
    zpage_init(page, init.nslots);
    if (init.all_visible)
        PageSetAllVisible(page);
}

static void redo_rollback(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_TABLE);

    if (page != NULL) {
        ZCursor in = data_of(redo->record, ZWAL_TABLE);
        ZWalSlot slot;

        take(&in, &slot, sizeof(slot));
        while (cursor_more(&in)) {
            ZOp op = cursor_varint(&in);
            OffsetNumber offset = cursor_varint(&in);
            int count = (int)cursor_varint(&in);
            Size len;
            const char *payload = cursor_blob(&in, &len);

            expect(!in.bad && zpage_revert(page, op, offset, count, payload, len));
        }
        if (slot.index != ZEDIT_NO_SLOT)
            zpage_slots(page)[slot.index] = slot.link;
    }
    redo_overflow_slot(redo);
}

static void redo_prune(Redo *redo)
{
    XLogReaderState *record = redo->record;
    TransactionId conflict;

    memcpy(&conflict, XLogRecGetData(record), sizeof(conflict));
    if (InHotStandby)
        compat_resolve_conflict(conflict,
                                compat_block_locator(XLogRecGetBlock(record, ZWAL_TABLE)));

    Page page = page_to_redo(redo, ZWAL_TABLE);

    if (page != NULL) {
        ZCursor in = data_of(record, ZWAL_TABLE);
        ZPrunePlan plan;
        PGAlignedBlock result;

        take(&in, &plan, Min((Size)(in.end - in.at), sizeof(plan)));
        expect(zpage_compact(page, &plan, result.data));
        memcpy(page, result.data, BLCKSZ);
    }

    /* The free space map is not logged, and a promoted standby should not start without it. */
    Buffer buffer = redo->buffers[ZWAL_TABLE];

    if (BufferIsValid(buffer)) {
        Size space = zpage_free_space(BufferGetPage(buffer), 0);

        release(redo, ZWAL_TABLE);
        XLogRecordPageWithFreeSpace(compat_block_locator(XLogRecGetBlock(record, ZWAL_TABLE)),
                                    block_of(record, ZWAL_TABLE), space);
    }
}

static void redo_confirm(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_TABLE);

    if (page != NULL) {
        ZCursor in = data_of(redo->record, ZWAL_TABLE);
        ZWalConfirm confirm;

        take(&in, &confirm, sizeof(confirm));
        expect(zpage_has_row(page, confirm.offset));
        zpage_confirm(page, confirm.offset, confirm.succeeded, XLogRecGetXid(redo->record));
    }
}

static void redo_overflow(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_TABLE);
    ZWalOverflow start;

    memcpy(&start, XLogRecGetData(redo->record), sizeof(start));
    if (page != NULL) {
        zpage_tail(page)->overflow_xid = start.birth;
        zpage_tail(page)->overflow_block = block_of(redo->record, ZWAL_SLOTS);
    }
    zoverflow_init(page_to_redo(redo, ZWAL_SLOTS), start.birth, start.next);
}

static void redo_meta(Redo *redo)
{
    XLogReaderState *record = redo->record;
    ZXid mark;

    memcpy(&mark, XLogRecGetData(record), sizeof(mark));
    if (InHotStandby) {
        TransactionId newest_frozen = (TransactionId)mark;

        TransactionIdRetreat(newest_frozen);
        compat_resolve_conflict(newest_frozen,
                                compat_block_locator(XLogRecGetBlock(record, ZWAL_UNDO)));
    }
    expect(XLogRecGetDataLen(record) <= ZUNDO_CAPACITY);
    zundo_meta_restore(page_to_redo(redo, ZWAL_UNDO), XLogRecGetData(record),
                       XLogRecGetDataLen(record));
    release(redo, ZWAL_UNDO);

    /* A record that shrinks the file may follow. */
    if (InHotStandby)
        zspace_wait_for_pins();
}

static void redo_visible(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_TABLE);

    if (page != NULL)
        PageSetAllVisible(page);
}

void zwal_redo(XLogReaderState *record)
{
    static void (*const handlers[])(Redo *) = {redo_edit,  redo_init,    redo_rollback,
                                               redo_prune, redo_confirm, redo_overflow,
                                               redo_meta,  NULL,         redo_visible};
    uint8 kind = XLogRecGetInfo(record) & ~XLR_INFO_MASK;
    Redo redo = {.record = record};

    if (kind == ZWAL_LOGICAL)
        return;
    if ((Size)(kind >> 4) >= lengthof(handlers))
        ereport(PANIC, errmsg("zheap WAL record of unknown kind 0x%02x", kind),
                errhint("Install the release of zheap that wrote this WAL, or a later one."));
    handlers[kind >> 4](&redo);

    for (int id = 0; id <= ZWAL_VM; id++)
        release(&redo, id);
    zstop("redo");
    if (kind == ZWAL_ROLLBACK || kind == ZWAL_META)
        zstop(kind == ZWAL_META ? "redo-mark" : "redo-rollback");
}

/*
 * The catalog calls unlogged undo permanent, so WAL may have created its main fork. The server is
 * about to make that from the init fork, and would fail on finding it there.
 */
void zwal_end_redo(void)
{
    ResetUnloggedRelations(UNLOGGED_RELATION_CLEANUP);
    /* Nobody may go on writing to the removed file. */
    WaitForProcSignalBarrier(EmitProcSignalBarrier(PROCSIGNAL_BARRIER_SMGRRELEASE));
}
