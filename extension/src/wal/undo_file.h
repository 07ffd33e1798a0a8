/*
 * Taking new pages of an undo file, and changing its length. The length is in the meta page, and
 * every new block is logged, so that a block of zeroes can be told for damage.
 */
#ifndef ZHEAP_WAL_UNDO_FILE_H
#define ZHEAP_WAL_UNDO_FILE_H

#include "undo/store.h"

/*
 * Returns a free page, locked exclusively but not set up. `xid` must be of the current transaction.
 * The file may have to grow, so hold no page of undo records.
 */
extern Buffer zundo_new_page(ZUndo *undo, ZXid xid, ZUndoPageKind kind);

/* Extends the file until it has at least `length` blocks. */
extern void zundo_grow(ZUndo *undo, BlockNumber length);

/* Cuts free blocks off the end, but keeps at least `keep`. Hold the discard lock. */
extern void zundo_shrink(ZUndo *undo, BlockNumber keep);

#endif
