/*
 * Finding the backend's open undo page, and adding records to it.
 */
#include "undo/append.h"

#include "page/varint.h"
#include "undo/reader.h"

static inline bool tail_is_open(ZUndo *undo)
{
    return undo->tail_newest != 0 && undo->tail_newest >= zundo_mark(undo) &&
           (undo->space == NULL ||
            pg_atomic_read_u32(&undo->space->closings) == undo->tail_closings);
}

/*
 * Locks the page last appended to, if it is still ours and has room. A round may be about to free
 * it. But a round raises the mark, or closes all pages, before it reads them, and we check both
 * again under the page's lock. So either it finds our record, or we leave the page alone.
 */
static Buffer lock_tail(ZUndo *undo, Size need)
{
    if (!tail_is_open(undo))
        return InvalidBuffer;
    Buffer buffer = zundo_pin(undo, undo->tail_newest, undo->tail);

    if (!BufferIsValid(buffer))
        return InvalidBuffer;
    zlock_page(buffer, BUFFER_LOCK_EXCLUSIVE, ZRANK_UNDO_PAGE);
    Page page = BufferGetPage(buffer);

    if (tail_is_open(undo) && zundo_page_is(page, ZUNDO_RECORDS) &&
        zundo_tail(page)->birth == undo->tail_birth && zpage_gap(page) >= need &&
        zundo_nrecords(page) == undo->last_link.recno &&
        zundo_record_space(page, undo->last_link.recno) > sizeof(uint32))
        return buffer;
    zrelease_page(buffer);
    return InvalidBuffer;
}

static inline bool follows_last(const ZUndo *undo, const ZUndoRecord *record)
{
    return !record->first && zundo_is_last(undo, record->prev);
}

bool zundo_continues_insert(const ZUndo *undo, const ZUndoRecord *record)
{
    const ZUndoRecord *last = &undo->last;

    return record->op == ZOP_INSERT && follows_last(undo, record) && last->op == ZOP_INSERT &&
           !record->speculative && !last->speculative && record->xid == last->xid &&
           record->cid == last->cid && record->offset == last->offset + last->count &&
           record->past.xid == 0 && last->past.xid == 0;
}

static void encode(ZUndoAppend *append, const ZUndoRecord *record, int recno, int distance)
{
    append->link =
        (ZLink){.xid = record->xid, .block = BufferGetBlockNumber(append->buffer), .recno = recno};
    append->is_short = distance > 0;
    append->len = zundo_encode(record, distance, append->encoded);
}

bool zundo_prepare(ZUndo *undo, const ZUndoRecord *record, ZUndoAppend *append)
{
    ZAssert(zlock_holds_exclusive(ZRANK_TABLE_PAGE));
    ZAssert(record->payload_len + record->skip_len <= ZUNDO_MAX_PAYLOAD);
    append->buffer =
        lock_tail(undo, sizeof(uint16) + ZUNDO_MAX_HEADER + record->payload_len + record->skip_len);
    append->birth = 0;
    append->extend_to = 0;

    if (!BufferIsValid(append->buffer)) {
        /* Taking a new page closes the old one, whatever happens next. */
        undo->tail_newest = 0;
        return false;
    }

    int recno = zundo_nrecords(BufferGetPage(append->buffer)) + 1;

    if (zundo_continues_insert(undo, record)) {
        append->extend_to = undo->last.count + record->count;
        append->link = undo->last_link;
    } else {
        bool is_short = follows_last(undo, record) && zundo_can_follow(&undo->last, record);

        encode(append, record, recno, is_short ? recno - undo->last_full_recno : 0);
    }
    return true;
}

void zundo_prepare_first(const ZUndoRecord *record, Buffer new_page, ZXid birth,
                         ZUndoAppend *append)
{
    ZAssert(zlock_holds_page(new_page, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(birth != 0);
    append->buffer = new_page;
    append->birth = birth;
    encode(append, record, 1, 0);
}

void zundo_append(ZUndo *undo, const ZUndoRecord *record, const ZUndoAppend *append)
{
    ZAssert(zcheck_in_critical_section() &&
            zlock_holds_page(append->buffer, BUFFER_LOCK_EXCLUSIVE));
    Page page = BufferGetPage(append->buffer);
    ZUndoHead *kept = zundo_appended(undo, append->link);

    MarkBufferDirty(append->buffer);
    if (append->extend_to) {
        zundo_page_extend(page, append->link.recno, append->extend_to);
        undo->last.count = append->extend_to;
        if (zlink_equals(kept->link, append->link))
            kept->record.count = append->extend_to;
        return;
    }

    if (append->birth)
        zundo_page_init(page, ZUNDO_RECORDS, append->birth);
    zundo_page_append(page, append->encoded, append->len);

    ZAssert(zundo_nrecords(page) == append->link.recno);
    undo->tail = append->link.block;
    undo->tail_buffer = append->buffer;
    undo->tail_birth = zundo_tail(page)->birth;
    undo->tail_newest = zundo_tail(page)->newest;
    undo->temp_newest = Max(undo->temp_newest, undo->tail_newest);
    undo->last_link = append->link;
    undo->last = *record;
    undo->last.payload = NULL;
    undo->last.skip_len = 0;
    if (record->payload_len + record->skip_len == 0 && record->past.xid == 0) {
        *kept = (ZUndoHead){append->link, *record};
        kept->record.payload = "";
    }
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

bool zundo_run_add(ZUndoRun *run, const ZRunStep *step)
{
    ZAssert(zlock_holds_page(run->buffer, BUFFER_LOCK_EXCLUSIVE));
    ZAssert(step->op == ZOP_LOCK || run->last.has_change);
    ZAssert((step->past.xid == 0) == (run->last.past.xid == 0));
    static char encoded[ZUNDO_MAX_HEADER + ZUNDO_MAX_PAYLOAD];
    ZUndoRecord *record = &run->last;

    if (step->mode > record->strongest ||
        run->space + sizeof(uint16) + ZUNDO_MAX_HEADER + step->payload_len >
            zpage_gap(BufferGetPage(run->buffer)))
        return false;
    record->op = step->op;
    record->mode = step->mode;
    record->offset = step->offset;
    record->fresh = step->fresh;
    record->first = false;
    record->past = step->past;
    record->seal = step->seal;
    record->change++;
    record->prev = run->link;
    record->payload = step->payload;
    record->payload_len = step->payload_len;
    run->link.recno++;

    Size size = zundo_encode(record, run->link.recno - run->full_recno, encoded);

    run->len = blob_put(run->blobs + run->len, encoded, size) - run->blobs;
    run->space += size + sizeof(uint16);
    return true;
}

void zundo_run_append(ZUndo *undo, const ZUndoRun *run)
{
    ZAssert(zcheck_in_critical_section() && zlock_holds_page(run->buffer, BUFFER_LOCK_EXCLUSIVE));
    Page page = BufferGetPage(run->buffer);

    for (ZCursor in = cursor_over(run->blobs, run->len); cursor_more(&in);) {
        Size len;
        const char *encoded = cursor_blob(&in, &len);

        zundo_page_append(page, encoded, len);
    }
    MarkBufferDirty(run->buffer);
    ZAssert(zundo_nrecords(page) == run->link.recno);
    undo->last_link = run->link;
    undo->last = run->last;
    undo->last.payload = NULL;
}
