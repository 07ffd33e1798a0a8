/*
 * Following links into undo. The caller holds the lock of the table page that they start from.
 */
#ifndef ZHEAP_UNDO_READER_H
#define ZHEAP_UNDO_READER_H

#include "shared/damage.h"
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
        UnlockReleaseBuffer(reader->buffer);
    reader->buffer = InvalidBuffer;
}

/* Whether `link` leads to the record that this backend appended last. */
static inline bool zundo_is_last(ZUndo *undo, ZLink link)
{
    return link.xid == undo->last_link.xid && link.block == undo->last_link.block &&
           link.recno == undo->last_link.recno;
}

/*
 * The record must have a change number less than `below`, which keeps a damaged chain from looping.
 * Its payload is valid until the next call.
 */
extern ZUndoFound zundo_read(ZUndoReader *reader, ZLink link, uint64 below, ZUndoRecord *record);

/* Locks the overflow page that `link` leads to, unless it is discarded. */
extern ZUndoFound zundo_lock_overflow(ZUndoReader *reader, ZLink link, int mode);

#endif
