#include "undo/reader.h"

#include "shared/xid8.h"
#include "undo/meta.h"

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
    if (link.xid < zmeta_current_mark(undo)) {
        zmeta_check_quarantine(undo, reader->table, reader->table_block);
        return ZUNDO_DISCARDED;
    }
    if (link.xid < (undo->space ? pg_atomic_read_u64(&undo->space->lost) : undo->meta.lost))
        return ZUNDO_LOST;
    zheap_damaged(reader->table, reader->table_block,
                  "it leads to transaction " UINT64_FORMAT
                  " in block %u of relation \"zheap.%s\", which is not there or is damaged",
                  link.xid, link.block, RelationGetRelationName(undo->file));
}

static inline bool can_follow(ZLink link)
{
    return link.xid == 0 || zxid_is_assigned(link.xid);
}

ZUndoFound zundo_read(ZUndoReader *reader, ZLink link, uint64 below, ZUndoRecord *record)
{
    if (!BufferIsValid(reader->buffer) || reader->decoder.block != link.block) {
        if (!lock_block(reader, link, BUFFER_LOCK_SHARE) ||
            !zundo_page_is(reader->decoder.page, ZUNDO_RECORDS))
            return explain_absence(reader, link);
    }
    if (likely(zundo_decode(&reader->decoder, link.recno, record) && record->xid == link.xid &&
               record->block == reader->table_block && record->change < below &&
               can_follow(record->prev) && can_follow(record->occupant)))
        return ZUNDO_FOUND;
    return explain_absence(reader, link);
}

ZUndoFound zundo_lock_overflow(ZUndoReader *reader, ZLink link, int mode)
{
    if (lock_block(reader, link, mode)) {
        Page page = reader->decoder.page;

        if (zoverflow_is_at(page, link) && zundo_tail(page)->newest >= zundo_mark(reader->undo))
            return ZUNDO_FOUND;
    }
    return explain_absence(reader, link);
}
