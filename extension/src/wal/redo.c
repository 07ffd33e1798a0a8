/*
 * Redo. Each page is rebuilt from its own share of the record alone, because the others may be
 * images, newer already, or gone. Pages are locked in the order of normal running (table page,
 * overflow page, undo page) and held to the end, so a standby's reader sees all or nothing.
 */
#include "wal/redo.h"

#include "shared/settling.h"
#include "shared/stop.h"
#include "shared/xid8.h"
#include "undo/space.h"
#include "wal/records.h"
#include "wal/standby.h"

#include "access/xlogutils.h"
#include "storage/freespace.h"
#include "storage/procarray.h"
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
    ZAssert(!BufferIsValid(redo->buffers[id]));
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

/* As the server does for the record's own xid. */
static void observe_lock_holder(XLogReaderState *record)
{
    ZXid holder;

    expect(XLogRecGetDataLen(record) == sizeof(holder));
    memcpy(&holder, XLogRecGetData(record), sizeof(holder));
    AdvanceNextFullTransactionIdPastXid((TransactionId)holder);
    if (standbyState >= STANDBY_INITIALIZED)
        RecordKnownAssignedTransactionIds((TransactionId)holder);
}

static void redo_edit(Redo *redo)
{
    XLogReaderState *record = redo->record;

    if (zwal_kind(record) == ZWAL_EDIT && XLogRecGetDataLen(record) > 0)
        observe_lock_holder(record);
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

            expect(!in.bad && zpage_roll_back(page, op, offset, count, payload, len));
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

    ZCursor in = data_of(record, ZWAL_TABLE);
    bool has_plan = cursor_more(&in);
    ZPrunePlan plan;

    take(&in, &plan, Min((Size)(in.end - in.at), sizeof(plan)));
    /* With a full-page image there is no telling what changes. */
    if (!has_plan || zprune_plan_has(&plan, ZPRUNE_SETTLE))
        zsettling_announce(compat_block_locator(XLogRecGetBlock(record, ZWAL_TABLE)).relNumber);

    Page page = page_to_redo(redo, ZWAL_TABLE);

    if (page != NULL) {
        PGAlignedBlock result;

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
    if (page != NULL)
        zpage_set_overflow(page, (ZLink){start.birth, block_of(redo->record, ZWAL_SLOTS)});
    page = page_to_redo(redo, ZWAL_SLOTS);
    zundo_page_init(page, ZUNDO_OVERFLOW, start.birth);
    zoverflow_add(page, start.birth, &start.next, 1);
}

static void redo_segment(Redo *redo)
{
    Page page = page_to_redo(redo, ZWAL_TABLE);
    ZWalSegment segment;

    memcpy(&segment, XLogRecGetData(redo->record), sizeof(segment));
    if (page != NULL)
        zpage_set_overflow(page, segment.link);
    if ((page = page_to_redo(redo, ZWAL_SLOTS)) == NULL)
        return;

    ZCursor in = data_of(redo->record, ZWAL_SLOTS);
    ZLink links[ZOVERFLOW_LINKS] = {0};
    int count = (int)Min((in.end - in.at) / sizeof(ZLink), lengthof(links));

    expect(count > 0);
    take(&in, links, count * sizeof(ZLink));
    if (segment.birth)
        zundo_page_init(page, ZUNDO_OVERFLOW, segment.birth);
    expect(zoverflow_nlinks(page) == segment.link.recno * ZOVERFLOW_CELL &&
           (links[0].flags + 1) * sizeof(ZLink) <= zpage_gap(page));
    zoverflow_add(page, segment.link.xid, links, count);
}

static void redo_meta(Redo *redo)
{
    XLogReaderState *record = redo->record;
    RelFileLocator file = compat_block_locator(XLogRecGetBlock(record, ZWAL_UNDO));
    ZXid mark;

    memcpy(&mark, XLogRecGetData(record), sizeof(mark));
    if (InHotStandby && zwal_kind(record) == ZWAL_META_CONFLICT)
        compat_resolve_conflict(zxid_as_conflict(mark - 1), file);
    else if (InHotStandby)
        zstandby_await_readers(file.dbOid, mark);
    expect(XLogRecGetDataLen(record) <= ZUNDO_CAPACITY);
    zundo_meta_restore(page_to_redo(redo, ZWAL_UNDO), XLogRecGetData(record),
                       XLogRecGetDataLen(record));
    release(redo, ZWAL_UNDO);
    pg_atomic_fetch_add_u32(&zheap_shmem->metas_replayed, 1);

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

static void redo_leaf(Redo *redo)
{
    (void)page_to_redo(redo, ZWAL_TABLE);
}

static void redo_cleanup(Redo *redo)
{
    ZCursor in = cursor_over(XLogRecGetData(redo->record), XLogRecGetDataLen(redo->record));
    ZWalCleanup cleanup;

    take(&in, &cleanup, sizeof(cleanup));
    zstandby_note(&cleanup);
    /* Nobody reads a rebuilt file yet, so that needs no wait. */
    if (InHotStandby && cleanup.rebuilt == 0)
        zstandby_shut_out(cleanup.database, cleanup.bound);
}

/* For the records that only logical decoding reads. */
static void redo_nothing(Redo *redo)
{
}

void zwal_redo(XLogReaderState *record)
{
    static void (*const handlers[ZWAL_KINDS])(Redo *) = {
        [ZWAL_NUMBER(ZWAL_EDIT)] = redo_edit,          [ZWAL_NUMBER(ZWAL_INIT)] = redo_init,
        [ZWAL_NUMBER(ZWAL_ROLLBACK)] = redo_rollback,  [ZWAL_NUMBER(ZWAL_PRUNE)] = redo_prune,
        [ZWAL_NUMBER(ZWAL_CONFIRM)] = redo_confirm,    [ZWAL_NUMBER(ZWAL_OVERFLOW)] = redo_overflow,
        [ZWAL_NUMBER(ZWAL_META_CONFLICT)] = redo_meta, [ZWAL_NUMBER(ZWAL_LOGICAL)] = redo_nothing,
        [ZWAL_NUMBER(ZWAL_VISIBLE)] = redo_visible,    [ZWAL_NUMBER(ZWAL_META)] = redo_meta,
        [ZWAL_NUMBER(ZWAL_CHUNK)] = redo_nothing,      [ZWAL_NUMBER(ZWAL_CLEANUP)] = redo_cleanup,
        [ZWAL_NUMBER(ZWAL_SEGMENT)] = redo_segment,    [ZWAL_NUMBER(ZWAL_INSERT)] = redo_edit,
        [ZWAL_NUMBER(ZWAL_LEAF)] = redo_leaf,
    };
    uint8 kind = zwal_kind(record);
    Redo redo = {.record = record};

    if (handlers[ZWAL_NUMBER(kind)] == NULL)
        ereport(PANIC, errmsg("zheap WAL record of unknown kind 0x%02x", kind),
                errhint("Install the release of zheap that wrote this WAL, or a later one."));
    handlers[ZWAL_NUMBER(kind)](&redo);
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
