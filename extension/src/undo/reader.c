/*
 * Reading the record or overflow page that a link leads to, or explaining its absence.
 */
#include "undo/reader.h"

#include "shared/xid8.h"
#include "undo/meta.h"

#include "access/xact.h"

uint64 zundo_records_read;

static bool lock_block(ZUndoReader *reader, ZLink link, int mode, ZRank rank)
{
    zundo_reader_close(reader);
    reader->buffer = zundo_pin(reader->undo, link.xid, link.block);
    if (!BufferIsValid(reader->buffer))
        return false;
    zlock_page(reader->buffer, mode, rank);
    reader->decoder.page = BufferGetPage(reader->buffer);
    reader->decoder.block = link.block;
    reader->decoder.base_recno = 0;
    return true;
}

/* The link led to something else than it promised. Only a discard may explain that. */
static ZUndoFound explain_absence(ZUndoReader *reader, ZLink link, bool may_be_lost)
{
    ZUndo *undo = reader->undo;

    zundo_reader_close(reader);
    if (link.xid < zmeta_current_mark(undo)) {
        zmeta_check_quarantine(undo, reader->table, reader->table_block);
        return ZUNDO_DISCARDED;
    }
    if (may_be_lost &&
        link.xid < (undo->space ? pg_atomic_read_u64(&undo->space->lost) : undo->meta.lost))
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

/* Only a running transaction's records are sure not to have been discarded. */
static inline const ZUndoRecord *recall_own(ZUndo *undo, ZLink link)
{
    const ZUndoHead *own = zundo_appended(undo, link);

    return link.xid != 0 && zlink_equals(link, own->link) &&
                   own->record.top == U64FromFullTransactionId(GetTopFullTransactionIdIfAny())
               ? &own->record
               : NULL;
}

ZUndoFound zundo_read(ZUndoReader *reader, ZLink link, uint64 below, ZUndoRecord *record)
{
    const ZUndoRecord *own = recall_own(reader->undo, link);

    zundo_records_read++;
    if (own != NULL && own->block == reader->table_block && own->change < below) {
        *record = *own;
        return ZUNDO_FOUND;
    }
    if (!BufferIsValid(reader->buffer) || reader->decoder.block != link.block) {
        if (!lock_block(reader, link, BUFFER_LOCK_SHARE, ZRANK_UNDO_PAGE) ||
            !zundo_page_is(reader->decoder.page, ZUNDO_RECORDS))
            return explain_absence(reader, link, true);
    }
    if (likely(zundo_decode(&reader->decoder, link.recno, record) && record->xid == link.xid &&
               record->block == reader->table_block && record->change < below &&
               can_follow(record->prev) && can_follow(record->occupant) &&
               (record->past.xid == 0 ||
                (zxid_is_assigned(record->past.xid) && zxid_is_assigned(record->past.top)))))
        return ZUNDO_FOUND;
    return explain_absence(reader, link, true);
}

ZUndoFound zundo_lock_overflow(ZUndoReader *reader, ZLink link, int mode)
{
    ZAssert(zlock_holds(ZRANK_TABLE_PAGE) && link.xid != 0);
    bool may_be_lost = true;

    if (lock_block(reader, link, mode, ZRANK_OVERFLOW_PAGE)) {
        Page page = reader->decoder.page;

        if (zoverflow_is_at(page, link) && zundo_tail(page)->newest >= zundo_mark(reader->undo))
            return ZUNDO_FOUND;
        /* Lost slots count as committed, and a forced discard leaves a sound page. */
        may_be_lost = zundo_page_is(page, ZUNDO_OVERFLOW) || zundo_page_is(page, ZUNDO_RECORDS);
    }
    return explain_absence(reader, link, may_be_lost);
}
