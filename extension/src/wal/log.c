#include "wal/log.h"

#include "undo/meta.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xloginsert.h"

/* The buffers of the record under construction, which get its LSN. */
typedef struct Record {
    int nbuffers;
    Buffer buffers[ZWAL_VM + 1];
} Record;

static void add_buffer(Record *record, int id, Buffer buffer, int flags, const void *data, Size len)
{
    if (record->nbuffers == 0)
        XLogBeginInsert();
    record->buffers[record->nbuffers++] = buffer;
    XLogRegisterBuffer(id, buffer, flags);
    if (len > 0)
        XLogRegisterBufData(id, (char *)data, len);
}

static XLogRecPtr finish(const Record *record, uint8 kind)
{
    if (record->nbuffers == 0)
        return InvalidXLogRecPtr;
    XLogRecPtr lsn = XLogInsert(ZHEAP_RMGR_ID, kind);

    for (int i = 0; i < record->nbuffers; i++)
        PageSetLSN(BufferGetPage(record->buffers[i]), lsn);
    return lsn;
}

static void log_page_alone(Relation table, Buffer buffer, uint8 kind, int flags, const void *data,
                           Size len)
{
    Record record = {0};

    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, flags, data, len);
    finish(&record, kind);
}

/* An undo page's share of a record: its birth if new, then records as blobs, or 0 and an extension.
 */
static void add_undo(Record *record, const ZUndoAppend *append, char *header)
{
    char *at = append->birth ? varint_put(header, append->birth) : header;

    if (append->extend_to)
        at = varint_put(varint_put(varint_put(at, 0), append->link.recno), append->extend_to);
    else
        at = varint_put(at, append->len);
    add_buffer(record, ZWAL_UNDO, append->buffer,
               append->birth ? REGBUF_WILL_INIT : REGBUF_STANDARD, header, at - header);
    if (!append->extend_to)
        XLogRegisterBufData(ZWAL_UNDO, unconstify(char *, &append->encoded[0]), append->len);
}

void zlog_edit(const ZLoggedEdit *change)
{
    Page page = BufferGetPage(change->buffer);
    ZWalSlot overflow_slot = {change->edit.link, change->overflow_index};
    char edit_header[ZWAL_EDIT_HEADER];
    char undo_header[4 * VARINT_MAX];
    Record record = {0};

    START_CRIT_SECTION();

    zedit_apply(page, &change->edit);
    MarkBufferDirty(change->buffer);
    if (change->record)
        zundo_append(change->undo, change->record, change->append);
    if (BufferIsValid(change->overflow)) {
        zoverflow_set(BufferGetPage(change->overflow), change->overflow_index, change->edit.link);
        MarkBufferDirty(change->overflow);
    }
    if (BufferIsValid(change->map)) {
        PageClearAllVisible(page);
        zwal_clear_vm_bits(BufferGetPage(change->map), BufferGetBlockNumber(change->buffer));
        MarkBufferDirty(change->map);
    }

    if (RelationNeedsWAL(change->table)) {
        add_buffer(&record, ZWAL_TABLE, change->buffer, REGBUF_STANDARD, edit_header,
                   zwal_encode_edit(&change->edit, edit_header));
        if (change->edit.len > 0)
            XLogRegisterBufData(ZWAL_TABLE, unconstify(char *, change->edit.data),
                                change->edit.len);
        if (BufferIsValid(change->map))
            add_buffer(&record, ZWAL_VM, change->map, 0, NULL, 0);
    }
    /* Undo is shared, so it is logged even for a new table that skips WAL. */
    if (change->record && change->undo->kind == ZUNDO_LOGGED) {
        add_undo(&record, change->append, undo_header);
        if (BufferIsValid(change->overflow))
            add_buffer(&record, ZWAL_SLOTS, change->overflow, REGBUF_STANDARD, &overflow_slot,
                       sizeof(overflow_slot));
    }
    finish(&record, ZWAL_EDIT);

    END_CRIT_SECTION();
}

void zlog_run(Relation table, Buffer buffer, const char *edits, Size len, ZUndo *undo,
              const ZUndoRun *run)
{
    Record record = {0};

    START_CRIT_SECTION();
    zwal_apply_edits(BufferGetPage(buffer), cursor_over(edits, len), run->link.block);
    MarkBufferDirty(buffer);
    zundo_run_append(undo, run);
    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, edits, len);
    if (undo->kind == ZUNDO_LOGGED)
        add_buffer(&record, ZWAL_UNDO, run->buffer, REGBUF_STANDARD, run->blobs, run->len);
    finish(&record, ZWAL_EDIT);
    END_CRIT_SECTION();
}

void zlog_init(Relation table, Buffer buffer, int nslots)
{
    Page page = BufferGetPage(buffer);
    ZWalInit init = {.nslots = nslots, .all_visible = PageIsAllVisible(page) != 0};

    START_CRIT_SECTION();
    zpage_init(page, nslots);
    if (init.all_visible)
        PageSetAllVisible(page);
    log_page_alone(table, buffer, ZWAL_INIT, REGBUF_WILL_INIT, &init, sizeof(init));
    END_CRIT_SECTION();
}

void zlog_confirm(Relation table, Buffer buffer, OffsetNumber offset, bool succeeded)
{
    ZWalConfirm confirm = {offset, succeeded};
    TransactionId xid = GetCurrentTransactionId();

    START_CRIT_SECTION();
    zpage_confirm(BufferGetPage(buffer), offset, succeeded, xid);
    log_page_alone(table, buffer, ZWAL_CONFIRM, REGBUF_STANDARD, &confirm, sizeof(confirm));
    END_CRIT_SECTION();
}

void zlog_prune(Relation table, Buffer buffer, Page result, const ZPrunePlan *plan,
                TransactionId conflict)
{
    Record record = {0};

    START_CRIT_SECTION();
    memcpy(BufferGetPage(buffer), result, BLCKSZ);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table)) {
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, plan,
                   offsetof(ZPrunePlan, steps) + plan->nsteps * sizeof(uint16));
        XLogRegisterData((char *)&conflict, sizeof(conflict));
    }
    finish(&record, ZWAL_PRUNE);
    END_CRIT_SECTION();
}

void zlog_rollback(Relation table, Buffer buffer, Page result, const char *steps, Size len,
                   ZUndo *undo, Buffer overflow, ZWalSlot slot)
{
    Page page = BufferGetPage(buffer);
    ZWalSlot own = {slot.link, BufferIsValid(overflow) ? ZEDIT_NO_SLOT : slot.index};
    Record record = {0};

    START_CRIT_SECTION();
    memcpy(page, result, BLCKSZ);
    MarkBufferDirty(buffer);
    if (BufferIsValid(overflow)) {
        zoverflow_set(BufferGetPage(overflow), (int)slot.index, slot.link);
        MarkBufferDirty(overflow);
    } else {
        zpage_slots(page)[slot.index] = slot.link;
    }

    if (RelationNeedsWAL(table)) {
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, &own, sizeof(own));
        if (len > 0)
            XLogRegisterBufData(ZWAL_TABLE, unconstify(char *, steps), len);
    }
    if (BufferIsValid(overflow) && undo->kind == ZUNDO_LOGGED)
        add_buffer(&record, ZWAL_SLOTS, overflow, REGBUF_STANDARD, &slot, sizeof(slot));
    finish(&record, ZWAL_ROLLBACK);
    END_CRIT_SECTION();
}

void zlog_overflow(Relation table, Buffer buffer, ZUndo *undo, Buffer overflow, ZWalOverflow start)
{
    ZPageTail *tail = zpage_tail(BufferGetPage(buffer));
    Record record = {0};

    START_CRIT_SECTION();
    zoverflow_init(BufferGetPage(overflow), start.birth, start.next);
    tail->overflow_xid = start.birth;
    tail->overflow_block = BufferGetBlockNumber(overflow);
    MarkBufferDirty(overflow);
    MarkBufferDirty(buffer);

    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, NULL, 0);
    if (undo->kind == ZUNDO_LOGGED) {
        add_buffer(&record, ZWAL_SLOTS, overflow, REGBUF_WILL_INIT, NULL, 0);
        XLogRegisterData((char *)&start, sizeof(start));
    }
    finish(&record, ZWAL_OVERFLOW);
    END_CRIT_SECTION();
}

void zlog_all_visible(Relation table, Buffer buffer)
{
    START_CRIT_SECTION();
    PageSetAllVisible(BufferGetPage(buffer));
    log_page_alone(table, buffer, ZWAL_VISIBLE, REGBUF_STANDARD, NULL, 0);
    END_CRIT_SECTION();
}

void zlog_quarantine(Relation table, Buffer buffer)
{
    START_CRIT_SECTION();
    zpage_tail(BufferGetPage(buffer))->flags |= ZPAGE_QUARANTINED;
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table))
        log_newpage_buffer(buffer, false);
    END_CRIT_SECTION();
}

void zlog_wipe(ZUndo *undo, Buffer buffer, ZXid birth)
{
    char data[VARINT_MAX];
    Record record = {0};

    START_CRIT_SECTION();
    zundo_page_init(BufferGetPage(buffer), ZUNDO_RECORDS, birth);
    MarkBufferDirty(buffer);
    if (undo->kind == ZUNDO_LOGGED)
        add_buffer(&record, ZWAL_UNDO, buffer, REGBUF_WILL_INIT, data,
                   varint_put(data, birth) - data);
    finish(&record, ZWAL_EDIT);
    END_CRIT_SECTION();
}

void zlog_meta(ZUndo *undo, Buffer buffer)
{
    const ZUndoMeta *meta = &undo->meta;
    Page page = BufferGetPage(buffer);
    bool has_lists =
        meta->nstamps + meta->nranges > 0 || zundo_used(page) > offsetof(ZUndoMeta, stamps);
    Record record = {0};

    START_CRIT_SECTION();
    zundo_meta_write(page, meta);
    MarkBufferDirty(buffer);
    if (undo->kind == ZUNDO_LOGGED) {
        add_buffer(&record, ZWAL_UNDO, buffer, REGBUF_WILL_INIT, NULL, 0);
        XLogRegisterData(PageGetContents(page), zundo_used(page));
    }
    undo->space->meta_lsn = finish(&record, ZWAL_META);
    /* This is a barrier too, so whoever sees the mark sees the lists. */
    if (has_lists)
        pg_atomic_fetch_add_u32(&undo->space->lists, 1);
    pg_atomic_write_u64(&undo->space->mark, meta->mark);
    pg_atomic_write_u64(&undo->space->lost, meta->lost);
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
}

void zlog_wipe_block(ZUndo *undo, BlockNumber block)
{
    Buffer buffer = ReadBufferExtended(undo->file, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, NULL);

    zlog_wipe(undo, buffer, 0);
    UnlockReleaseBuffer(buffer);
}

void zlog_length(ZUndo *undo, BlockNumber old, BlockNumber length)
{
    for (BlockNumber block = Max(old, 1); block < length; block++)
        zlog_wipe_block(undo, block);
    Buffer buffer = zmeta_lock(undo);

    undo->meta.length = length;
    zlog_meta(undo, buffer);
}

void zlog_logical(Relation table, ZOp op, HeapTuple old_tuple, HeapTuple new_tuple)
{
    ZWalLogical header = {
        .locator = table->rd_locator,
        .op = op,
        .old_len = old_tuple ? old_tuple->t_len : 0,
        .new_len = new_tuple ? new_tuple->t_len : 0,
    };

    XLogBeginInsert();
    XLogRegisterData((char *)&header, sizeof(header));
    if (old_tuple)
        XLogRegisterData((char *)old_tuple->t_data, header.old_len);
    if (new_tuple)
        XLogRegisterData((char *)new_tuple->t_data, header.new_len);
    XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
    XLogInsert(ZHEAP_RMGR_ID, ZWAL_LOGICAL);
}
