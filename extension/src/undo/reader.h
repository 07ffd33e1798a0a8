/*
 * Following links into undo.
 *
 * While the table page that a link came from is locked, a discarded record is one that everyone
 * sees. Afterwards it may also be one that was rolled back.
 */
#ifndef ZHEAP_UNDO_READER_H
#define ZHEAP_UNDO_READER_H

#include "shared/reread.h"
#include "undo/overflow.h"
#include "undo/store.h"

typedef enum ZUndoFound {
    ZUNDO_FOUND,
    ZUNDO_DISCARDED, /* the mark has passed it, so the chain ends here */
    ZUNDO_LOST       /* discarded by force */
} ZUndoFound;

/* Keeps the last undo page share-locked, because chains tend to stay on one. */
typedef struct ZUndoReader {
    ZUndo *undo;
    Relation table;
    BlockNumber table_block;
    Buffer buffer;
    ZUndoDecoder decoder;
} ZUndoReader;

/* By this process, since it started. */
extern uint64 zundo_records_read;

static inline void zundo_reader_open(ZUndoReader *reader, ZUndo *undo, Relation table,
                                     BlockNumber table_block)
{
    reader->undo = undo;
    reader->table = table;
    reader->table_block = table_block;
    reader->buffer = InvalidBuffer;
}

static inline void zundo_reader_close(ZUndoReader *reader)
{
    if (BufferIsValid(reader->buffer))
        zrelease_page(reader->buffer);
    reader->buffer = InvalidBuffer;
}

static inline bool zlink_equals(ZLink a, ZLink b)
{
    return a.xid == b.xid && a.block == b.block && a.recno == b.recno;
}

/* Whether `link` leads to the record that this backend appended last. */
static inline bool zundo_is_last(const ZUndo *undo, ZLink link)
{
    return zlink_equals(link, undo->last_link);
}

/* For a record without a skip. What it says of its transaction never changes. */
static inline void zundo_remember(ZUndo *undo, ZLink link, const ZUndoRecord *record)
{
    ZAssert(record->skip_len == 0);
    ZUndoHead *head = &undo->heads[link.xid % lengthof(undo->heads)];

    *head = (ZUndoHead){link, *record};
    head->record.payload = NULL;
}

/* The record without its payload, if this backend has just written or remembered it; or NULL. */
static inline const ZUndoRecord *zundo_recall(const ZUndo *undo, ZLink link)
{
    const ZUndoHead *head = &undo->heads[link.xid % lengthof(undo->heads)];

    if (zundo_is_last(undo, link))
        return &undo->last;
    return zlink_equals(link, head->link) ? &head->record : NULL;
}

static inline ZUndoHead *zundo_appended(ZUndo *undo, ZLink link)
{
    return &undo->appended[link.recno % lengthof(undo->appended)];
}

/*
 * The record must have a change number less than `below`, which keeps a damaged chain from looping.
 * Its payload and skip are valid until the next call.
 */
extern ZUndoFound zundo_read(ZUndoReader *reader, ZLink link, uint64 below, ZUndoRecord *record);

/* Moves `record`, the last one read, back through a run; see zundo_decode_alike. */
static inline bool zundo_read_alike(ZUndoReader *reader, ZUndoRecord *record)
{
    if (!zundo_decode_alike(&reader->decoder, record))
        return false;
    zundo_records_read++;
    return true;
}

/* Locks the overflow page that `link` leads to, unless it is discarded. */
extern ZUndoFound zundo_lock_overflow(ZUndoReader *reader, ZLink link, int mode);

#endif
