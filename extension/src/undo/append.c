#include "undo/append.h"

#include "page/varint.h"
#include "undo/reader.h"

#include "access/xact.h"

static inline bool tail_is_open(ZUndo *undo)
{
    return undo->tail_newest != 0 && undo->tail_newest >= zundo_mark(undo) &&
           (undo->space == NULL ||
            pg_atomic_read_u32(&undo->space->closings) == undo->tail_closings);
}

/*
 * Locks the page last appended to, if it is still ours and has room. Whoever raises the mark or
 * closes all pages reads them afterwards, so either they see this record, or we see what they did.
 */
static Buffer lock_tail(ZUndo *undo, Size need)
{
    if (!tail_is_open(undo))
        return InvalidBuffer;
    Buffer buffer = zundo_pin(undo, undo->tail_newest, undo->tail);

    if (!BufferIsValid(buffer))
        return InvalidBuffer;
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    Page page = BufferGetPage(buffer);

    if (tail_is_open(undo) && zundo_page_is(page, ZUNDO_RECORDS) &&
        zundo_tail(page)->birth == undo->tail_birth && zpage_gap(page) >= need &&
        zundo_nrecords(page) == undo->last_link.recno &&
        zundo_record_space(page, undo->last_link.recno) > sizeof(uint32))
        return buffer;
    UnlockReleaseBuffer(buffer);
    return InvalidBuffer;
}

static bool continues_insert(const ZUndoRecord *last, const ZUndoRecord *record)
{
    return record->op == ZOP_INSERT && last->op == ZOP_INSERT && !record->speculative &&
           !last->speculative && record->xid == last->xid && record->cid == last->cid &&
           record->offset == last->offset + last->count;
}

void zundo_prepare(ZUndo *undo, const ZUndoRecord *record, ZUndoAppend *append)
{
    Assert(record->payload_len <= ZUNDO_MAX_PAYLOAD);
    append->buffer = lock_tail(undo, sizeof(uint16) + ZUNDO_MAX_HEADER + record->payload_len);
    append->birth = 0;
    append->extend_to = 0;
    append->is_short = false;

    int recno = 1;

    if (BufferIsValid(append->buffer)) {
        bool follows = !record->first && zundo_is_last(undo, record->prev);

        if (follows && continues_insert(&undo->last, record)) {
            append->extend_to = undo->last.count + record->count;
            append->link = undo->last_link;
            return;
        }
        recno = zundo_nrecords(BufferGetPage(append->buffer)) + 1;
        append->is_short = follows && zundo_can_follow(&undo->last, record);
    } else {
        append->birth = U64FromFullTransactionId(GetCurrentFullTransactionId());
        /* Allocation closes the old page, whatever happens next. */
        undo->tail_newest = 0;
        append->buffer = zundo_new_page(undo, append->birth, ZUNDO_RECORDS);
    }
    append->link =
        (ZLink){.xid = record->xid, .block = BufferGetBlockNumber(append->buffer), .recno = recno};
    append->len =
        zundo_encode(record, append->is_short ? recno - undo->last_full_recno : 0, append->encoded);
}

void zundo_append(ZUndo *undo, const ZUndoRecord *record, const ZUndoAppend *append)
{
    Page page = BufferGetPage(append->buffer);

    MarkBufferDirty(append->buffer);
    if (append->extend_to) {
        zundo_page_extend(page, append->link.recno, append->extend_to);
        undo->last.count = append->extend_to;
        return;
    }

    if (append->birth)
        zundo_page_init(page, ZUNDO_RECORDS, append->birth);
    zundo_page_append(page, append->encoded, append->len);

    undo->tail = append->link.block;
    undo->tail_buffer = append->buffer;
    undo->tail_birth = zundo_tail(page)->birth;
    undo->tail_newest = zundo_tail(page)->newest;
    undo->temp_newest = Max(undo->temp_newest, undo->tail_newest);
    undo->last_link = append->link;
    undo->last = *record;
    undo->last.payload = NULL;
    if (!append->is_short)
        undo->last_full_recno = append->link.recno;
}

bool zundo_run_begin(ZUndo *undo, ZUndoRun *run)
{
    run->buffer = lock_tail(undo, 0);
    run->full_recno = undo->last_full_recno;
    run->last = undo->last;
    run->link = undo->last_link;
    run->space = run->len = 0;
    return BufferIsValid(run->buffer);
}

bool zundo_run_add(ZUndoRun *run, OffsetNumber offset, bool fresh, const char *payload, Size len)
{
    static char encoded[ZUNDO_MAX_HEADER + ZUNDO_MAX_PAYLOAD];
    ZUndoRecord *record = &run->last;

    if (run->space + sizeof(uint16) + ZUNDO_MAX_HEADER + len >
        zpage_gap(BufferGetPage(run->buffer)))
        return false;
    record->offset = offset;
    record->fresh = fresh;
    record->first = false;
    record->change++;
    record->prev = run->link;
    record->payload = payload;
    record->payload_len = len;
    run->link.recno++;

    Size size = zundo_encode(record, run->link.recno - run->full_recno, encoded);

    run->len = blob_put(run->blobs + run->len, encoded, size) - run->blobs;
    run->space += size + sizeof(uint16);
    return true;
}

void zundo_run_append(ZUndo *undo, const ZUndoRun *run)
{
    Page page = BufferGetPage(run->buffer);

    for (ZCursor in = cursor_over(run->blobs, run->len); cursor_more(&in);) {
        Size len;
        const char *encoded = cursor_blob(&in, &len);

        zundo_page_append(page, encoded, len);
    }
    MarkBufferDirty(run->buffer);
    undo->last_link = run->link;
    undo->last = run->last;
    undo->last.payload = NULL;
}
