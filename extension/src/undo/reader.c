#include "undo/reader.h"

void zheap_damaged(Relation table, BlockNumber block, const char *detail, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, detail);
    vsnprintf(text, sizeof(text), detail, arguments);
    va_end(arguments);
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("block %u of relation \"%s\" is damaged: %s", block,
                   RelationGetRelationName(table), text));
    pg_unreachable();
}

static bool lock_block(ZUndoReader *reader, ZLink link, int mode)
{
    zundo_reader_close(reader);
    reader->buffer = zundo_pin(reader->undo, link.xid, link.block);
    if (!BufferIsValid(reader->buffer))
        return false;
    LockBuffer(reader->buffer, mode);
    reader->decoder.page = BufferGetPage(reader->buffer);
    reader->decoder.block = link.block;
    reader->decoder.base_recno = 0;
    return true;
}

/* The link led to something else than it promised. Only a discard may explain that. */
static ZUndoFound explain_absence(ZUndoReader *reader, ZLink link)
{
    ZUndo *undo = reader->undo;

    zundo_reader_close(reader);
    if (link.xid < zundo_current_mark(undo))
        return ZUNDO_DISCARDED;
    if (link.xid < (undo->space ? pg_atomic_read_u64(&undo->space->lost) : undo->meta.lost))
        return ZUNDO_LOST;
    zheap_damaged(reader->table, reader->table_block,
                  "it leads to transaction " UINT64_FORMAT
                  " in block %u of relation \"zheap.%s\", which is not there or is damaged",
                  link.xid, link.block, RelationGetRelationName(undo->file));
}

ZUndoFound zundo_read(ZUndoReader *reader, ZLink link, uint64 below, ZUndoRecord *record)
{
    if (!BufferIsValid(reader->buffer) || reader->decoder.block != link.block) {
        if (!lock_block(reader, link, BUFFER_LOCK_SHARE) ||
            !zundo_page_is(reader->decoder.page, ZUNDO_RECORDS))
            return explain_absence(reader, link);
    }
    if (likely(zundo_decode(&reader->decoder, link.recno, record) && record->xid == link.xid &&
               record->block == reader->table_block && record->change < below))
        return ZUNDO_FOUND;
    return explain_absence(reader, link);
}

ZUndoFound zundo_lock_overflow(ZUndoReader *reader, ZLink link, int mode)
{
    if (lock_block(reader, link, mode)) {
        Page page = reader->decoder.page;

        /* A later use of the block is born above every xid of this one. */
        if (zundo_page_is(page, ZUNDO_OVERFLOW) && zundo_tail(page)->birth <= link.xid &&
            zundo_tail(page)->newest >= zundo_mark(reader->undo) && zoverflow_nslots(page) >= 0)
            return ZUNDO_FOUND;
    }
    return explain_absence(reader, link);
}
