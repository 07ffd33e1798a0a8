/*
 * The critical sections that change pages, and the WAL records that they write.
 */
#include "wal/log.h"

#include "wal/standby.h"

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
    ZAssert(zcheck_in_critical_section() && zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(record->nbuffers < (int)lengthof(record->buffers) && len <= PG_UINT16_MAX);
    if (record->nbuffers == 0)
        XLogBeginInsert();
    record->buffers[record->nbuffers++] = buffer;
    XLogRegisterBuffer(id, buffer, flags);
    if (len > 0)
        XLogRegisterBufData(id, (char *)data, len);
}

static void add_for_decoding(const void *data, Size len)
{
    if (len > 0)
        XLogRegisterData((char *)data, len);
    XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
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
    ZAssert(zcheck_in_critical_section() && zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE));
    Record record = {0};

    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, flags, data, len);
    finish(&record, kind);
}

/*
 * An undo page's share of a record: its birth if new, then records as blobs, or 0 and an extension.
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
    ZAssert(zlock_holds_page(change->buffer, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(change->record != NULL ||
            (change->edit.op == ZOP_INSERT && change->edit.slot == ZEDIT_NO_SLOT));
    ZAssert(!BufferIsValid(change->overflow) ||
            (zlock_holds_page(change->overflow, BUFFER_LOCK_EXCLUSIVE) &&
             change->edit.slot == ZEDIT_NO_SLOT));
    ZAssert(!BufferIsValid(change->map) || zlock_holds_page(change->map, BUFFER_LOCK_EXCLUSIVE));
    Page page = BufferGetPage(change->buffer);
    ZWalSlot overflow_slot = {change->edit.link, change->overflow_index};
    char edit_header[ZWAL_EDIT_HEADER];
    char undo_header[4 * VARINT_MAX];
    bool decoded = change->padding.data != NULL;
    Record record = {0};

    zcritical_begin();

    zedit_apply(page, &change->edit);
    MarkBufferDirty(change->buffer);
    ZAssert(change->record == NULL || change->record->change == zpage_tail(page)->changes);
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
        add_buffer(&record, ZWAL_TABLE, change->buffer,
                   REGBUF_STANDARD | (decoded ? REGBUF_KEEP_DATA : 0), edit_header,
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
    if (decoded)
        add_for_decoding(change->padding.data, change->padding.len);
    /* A lock's holder may have written no WAL, and replay must learn that its xid is taken. */
    if ((change->edit.link.flags & ZLINK_PROXY) && record.nbuffers > 0)
        XLogRegisterData((char *)&change->edit.link.xid, sizeof(ZXid));
    finish(&record, decoded ? ZWAL_INSERT : ZWAL_EDIT);

    zcritical_end();
}

void zlog_run(Relation table, Buffer buffer, const char *edits, Size len, ZUndo *undo,
              const ZUndoRun *run)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE));
    Record record = {0};

    zcritical_begin();
    zwal_apply_edits(BufferGetPage(buffer), cursor_over(edits, len), run->link.block);
    MarkBufferDirty(buffer);
    ZAssert(run->last.change == zpage_tail(BufferGetPage(buffer))->changes);
    zundo_run_append(undo, run);
    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, edits, len);
    if (undo->kind == ZUNDO_LOGGED)
        add_buffer(&record, ZWAL_UNDO, run->buffer, REGBUF_STANDARD, run->blobs, run->len);
    finish(&record, ZWAL_EDIT);
    zcritical_end();
}

void zlog_init(Relation table, Buffer buffer, int nslots)
{
    ZAssert(PageGetMaxOffsetNumber(BufferGetPage(buffer)) == 0);
    Page page = BufferGetPage(buffer);
    ZWalInit init = {.nslots = nslots, .all_visible = PageIsAllVisible(page) != 0};

    zcritical_begin();
    zpage_init(page, nslots);
    if (init.all_visible)
        PageSetAllVisible(page);
    log_page_alone(table, buffer, ZWAL_INIT, REGBUF_WILL_INIT, &init, sizeof(init));
    zcritical_end();
}

void zlog_confirm(Relation table, Buffer buffer, OffsetNumber offset, bool succeeded, bool decoded)
{
    ZWalConfirm confirm = {offset, succeeded};
    TransactionId xid = GetCurrentTransactionId();
    Record record = {0};

    zcritical_begin();
    zpage_confirm(BufferGetPage(buffer), offset, succeeded, xid);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, &confirm, sizeof(confirm));
    if (decoded)
        add_for_decoding(&succeeded, sizeof(succeeded));
    finish(&record, ZWAL_CONFIRM);
    zcritical_end();
}

void zlog_prune(Relation table, Buffer buffer, Page result, const ZPrunePlan *plan,
                TransactionId conflict)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(zpage_tail(result)->changes == zpage_tail(BufferGetPage(buffer))->changes);
    Record record = {0};

    zcritical_begin();
    memcpy(BufferGetPage(buffer), result, BLCKSZ);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table)) {
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, plan,
                   offsetof(ZPrunePlan, steps) + plan->nsteps * sizeof(uint16));
        XLogRegisterData((char *)&conflict, sizeof(conflict));
    }
    finish(&record, ZWAL_PRUNE);
    zcritical_end();
}

void zlog_rollback(Relation table, Buffer buffer, Page result, const char *steps, Size len,
                   ZUndo *undo, Buffer overflow, ZWalSlot slot)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(BufferIsValid(overflow) ? zlock_holds_page(overflow, BUFFER_LOCK_EXCLUSIVE)
                                    : slot.index < zpage_nslots(result));
    Page page = BufferGetPage(buffer);
    ZWalSlot own = {slot.link, BufferIsValid(overflow) ? ZEDIT_NO_SLOT : slot.index};
    Record record = {0};

    zcritical_begin();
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
    zcritical_end();
}

void zlog_segment(Relation table, Buffer buffer, ZUndo *undo, Buffer overflow, ZWalSegment segment,
                  const ZLink *links, int count)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE) &&
            zlock_holds_page(overflow, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(segment.link.xid >= Max(segment.birth, links[0].xid));
    Page page = BufferGetPage(overflow);
    Record record = {0};

    zcritical_begin();
    if (segment.birth)
        zundo_page_init(page, ZUNDO_OVERFLOW, segment.birth);
    ZAssert(zoverflow_nlinks(page) == segment.link.recno * ZOVERFLOW_CELL);
    zoverflow_add(page, segment.link.xid, links, count);
    zpage_set_overflow(BufferGetPage(buffer), segment.link);
    MarkBufferDirty(overflow);
    MarkBufferDirty(buffer);

    if (RelationNeedsWAL(table))
        add_buffer(&record, ZWAL_TABLE, buffer, REGBUF_STANDARD, NULL, 0);
    if (undo->kind == ZUNDO_LOGGED) {
        add_buffer(&record, ZWAL_SLOTS, overflow,
                   segment.birth ? REGBUF_WILL_INIT : REGBUF_STANDARD, links,
                   count * sizeof(ZLink));
        XLogRegisterData((char *)&segment, sizeof(segment));
    }
    finish(&record, ZWAL_SEGMENT);
    zcritical_end();
}

void zlog_all_visible(Relation table, Buffer buffer)
{
    zcritical_begin();
    PageSetAllVisible(BufferGetPage(buffer));
    log_page_alone(table, buffer, ZWAL_VISIBLE, REGBUF_STANDARD, NULL, 0);
    zcritical_end();
}

void zlog_quarantine(Relation table, Buffer buffer)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE));
    zcritical_begin();
    zpage_tail(BufferGetPage(buffer))->flags |= ZPAGE_QUARANTINED;
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table))
        log_newpage_buffer(buffer, false);
    zcritical_end();
}

void zlog_wipe(ZUndo *undo, Buffer buffer, ZXid birth)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE) &&
            BufferGetBlockNumber(buffer) != ZUNDO_META_BLOCK);
    char data[VARINT_MAX];
    Record record = {0};

    zcritical_begin();
    zundo_page_init(BufferGetPage(buffer), ZUNDO_RECORDS, birth);
    MarkBufferDirty(buffer);
    if (undo->kind == ZUNDO_LOGGED)
        add_buffer(&record, ZWAL_UNDO, buffer, REGBUF_WILL_INIT, data,
                   varint_put(data, birth) - data);
    finish(&record, ZWAL_EDIT);
    zcritical_end();
}

void zlog_meta(ZUndo *undo, Buffer buffer)
{
    ZAssert(zlock_holds_page(buffer, BUFFER_LOCK_EXCLUSIVE) &&
            BufferGetBlockNumber(buffer) == ZUNDO_META_BLOCK);
    ZAssert(undo->meta.mark >= zundo_mark(undo));
    const ZUndoMeta *meta = &undo->meta;
    Page page = BufferGetPage(buffer);
    bool has_lists = meta->nfences + meta->nranges + meta->nxmin_tables > 0 ||
                     zundo_used(page) > offsetof(ZUndoMeta, fences);
    Record record = {0};

    zcritical_begin();
    zundo_meta_write(page, meta);
    MarkBufferDirty(buffer);
    if (undo->kind == ZUNDO_LOGGED) {
        add_buffer(&record, ZWAL_UNDO, buffer, REGBUF_WILL_INIT, NULL, 0);
        XLogRegisterData(PageGetContents(page), zundo_used(page));
    }
    undo->space->meta_lsn = finish(&record, ZWAL_META);
    undo->space->meta_written = true;
    /* Hints that no WAL covers rely on the commits below the mark, which may be asynchronous. */
    if (meta->mark > zundo_mark(undo))
        XLogFlush(undo->space->meta_lsn);
    /* This is a barrier too, so whoever sees the mark sees the lists. */
    if (has_lists)
        pg_atomic_fetch_add_u32(&undo->space->lists, 1);
    pg_atomic_write_u64(&undo->space->mark, meta->mark);
    pg_atomic_write_u64(&undo->space->lost, meta->lost);
    zcritical_end();
    zrelease_page(buffer);
}

void zlog_wipe_block(ZUndo *undo, BlockNumber block)
{
    Buffer buffer = zlock_blank_page(undo->file, block, ZRANK_UNDO_PAGE);

    zlog_wipe(undo, buffer, 0);
    zrelease_page(buffer);
}

static inline bool has_standby_info(const ZUndo *undo)
{
    return undo->kind == ZUNDO_LOGGED && XLogStandbyInfoActive();
}

/* A promoted server may still have snapshots from its time as a standby. */
static void log_cleanup(ZWalCleanup cleanup)
{
    zstandby_note(&cleanup);
    XLogBeginInsert();
    XLogRegisterData((char *)&cleanup, sizeof(cleanup));
    XLogInsert(ZHEAP_RMGR_ID, ZWAL_CLEANUP);
}

void zlog_cleanup(ZUndo *undo, ZXid bound)
{
    if (!has_standby_info(undo) || bound <= pg_atomic_read_u64(&undo->space->cleanup_logged))
        return;
    log_cleanup((ZWalCleanup){bound, MyDatabaseId});
    pg_atomic_monotonic_advance_u64(&undo->space->cleanup_logged, bound);
}

void zlog_rebuild(ZUndo *undo, Relation rebuilt, Relation through, ZXid bound)
{
    if ((bound != 0 || through != NULL) && has_standby_info(undo))
        log_cleanup((ZWalCleanup){bound, MyDatabaseId, zstandby_key(rebuilt),
                                  through ? zstandby_key(through) : 0});
}

void zlog_leaf(Buffer leaf)
{
    zcritical_begin();
    MarkBufferDirty(leaf);
    XLogBeginInsert();
    XLogRegisterBuffer(ZWAL_TABLE, leaf, REGBUF_STANDARD);
    finish(&(Record){1, {leaf}}, ZWAL_LEAF);
    zcritical_end();
}

static void log_tuples(uint8 kind, Relation table, ZOp op, HeapTuple old_tuple, HeapTuple new_tuple)
{
    ZAssert(zlock_holds_none() && XLogLogicalInfoActive());
    ZAssert(TransactionIdIsValid(GetCurrentTransactionIdIfAny()));
    ZWalLogical header = {
        .locator = table->rd_locator,
        .op = op,
        .old_len = old_tuple ? old_tuple->t_len : 0,
        .new_len = new_tuple ? new_tuple->t_len : 0,
    };

    if ((uint64)header.old_len + header.new_len > ZWAL_MAX_TUPLES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the old row is too large for logical decoding of table \"%s\"",
                       RelationGetRelationName(table)),
                errhint("Give the table a replica identity without its long values."));
    XLogBeginInsert();
    XLogRegisterData((char *)&header, sizeof(header));
    if (old_tuple)
        XLogRegisterData((char *)old_tuple->t_data, header.old_len);
    if (new_tuple)
        XLogRegisterData((char *)new_tuple->t_data, header.new_len);
    XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
    XLogInsert(ZHEAP_RMGR_ID, kind);
}

void zlog_logical(Relation table, ZOp op, HeapTuple old_tuple, HeapTuple new_tuple)
{
    log_tuples(ZWAL_LOGICAL, table, op, old_tuple, new_tuple);
}

void zlog_chunk(Relation toast, HeapTuple chunk)
{
    log_tuples(ZWAL_CHUNK, toast, ZOP_INSERT, NULL, chunk);
}
