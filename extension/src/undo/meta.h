/*
 * The meta page, as a backend reads and changes it. wal/log.h writes it.
 */
#ifndef ZHEAP_UNDO_META_H
#define ZHEAP_UNDO_META_H

#include "undo/store.h"

/* Reads the page into `undo->meta`. It takes the page's lock, so hold none of a later rank. */
extern const ZUndoMeta *zmeta_read(ZUndo *undo);

/* For a store that was opened on a standby: reads the page if replay may have changed it. */
extern void zmeta_follow_replay(ZUndo *undo);

/* Like zmeta_read, but leaves the page locked exclusively, for zlog_meta or for release. */
extern Buffer zmeta_lock(ZUndo *undo);

/* The mark as it is now, on a standby too. */
static inline ZXid zmeta_current_mark(ZUndo *undo)
{
    return undo->space ? zundo_mark(undo) : zmeta_read(undo)->mark;
}

/* The page's lists, at least as new as any mark that the backend has seen. */
static inline const ZUndoMeta *zmeta_lists(ZUndo *undo)
{
    pg_read_barrier();
    if (undo->space && unlikely(pg_atomic_read_u32(&undo->space->lists) != undo->lists_seen))
        zmeta_read(undo);
    return &undo->meta;
}

extern bool zmeta_is_quarantined(const ZUndoMeta *meta, Oid tablespace, Oid file,
                                 BlockNumber block);
extern void zmeta_refuse_quarantined(const ZUndoMeta *meta, Relation table, BlockNumber block);

/* Call after reading the mark, before trusting it for a table page. */
static inline void zmeta_check_quarantine(ZUndo *undo, Relation table, BlockNumber block)
{
    if (unlikely(zmeta_lists(undo)->nranges > 0))
        zmeta_refuse_quarantined(&undo->meta, table, block);
}

/* The functions that change `meta` are for use between zmeta_lock and zlog_meta. */

/* Returns false if the list is full. */
extern bool zmeta_add_quarantine(ZUndoMeta *meta, Oid tablespace, Oid file, BlockNumber block);

extern void zmeta_add_fence(ZUndoMeta *meta, Oid relid, ZXid bound);

/* The table's fence, or 0. */
extern ZXid zmeta_fence_of(const ZUndoMeta *meta, Oid relid);

/* Also drops the fences that no longer matter. */
extern void zmeta_raise_mark(ZUndoMeta *meta, ZXid mark);

#endif
