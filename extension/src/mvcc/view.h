/*
 * A locked table page, with its transaction slots, those on overflow pages included.
 * A backend has one view at a time.
 */
#ifndef ZHEAP_VIEW_H
#define ZHEAP_VIEW_H

#include "mvcc/xid.h"
#include "undo/reader.h"

#include "utils/snapmgr.h"

typedef struct ZViewSlot {
    ZLink link;
    ZLink home; /* the overflow page that it is on; xid 0 for the table page */
    int index;  /* on that page */

    /* Taken once per page lock, because an abort needs no lock and can land at any moment. */
    ZXidStatus status;
} ZViewSlot;

typedef struct ZView {
    Relation rel;
    ZUndo *undo;
    Buffer buffer;
    BlockNumber block;
    Page page;
    ZXid mark;

    ZViewSlot *slots; /* the page's own first, then those of the first overflow page, and so on */
    int nslots;
    int nlocal;
    int nfirst_overflow; /* -1 if there is no overflow page */
    ZXid lost_overflow;  /* a bound on the slots that were discarded by force, or 0 */
    bool quiet;          /* every slot is frozen */
} ZView;

/* Locks a pinned buffer, and checks the page. A page that was never set up has no rows or slots. */
extern void zview_lock(ZView *view, Relation rel, ZUndo *undo, Buffer buffer, int mode);

/* Reads the slots again, forgetting their status. */
extern void zview_load(ZView *view);

static inline void zview_open(ZView *view, Relation rel, ZUndo *undo, BlockNumber block, int mode,
                              BufferAccessStrategy strategy)
{
    zview_lock(view, rel, undo, zbuffer_read(rel, block, strategy), mode);
}

static inline void zview_unlock(ZView *view)
{
    LockBuffer(view->buffer, BUFFER_LOCK_UNLOCK);
}

static inline void zview_close(ZView *view)
{
    UnlockReleaseBuffer(view->buffer);
}

/*
 * Asks about the undo file, not the table: the server takes a table created in this transaction to
 * concern nobody else, but a rewrite fills one with versions for other snapshots.
 */
static inline GlobalVisState *zview_horizon(ZView *view)
{
    return GlobalVisTestFor(view->undo->file);
}

static inline ZXidStatus zview_status(ZView *view, ZViewSlot *slot)
{
    if (slot->status == ZXID_UNKNOWN)
        slot->status = zxid_status(view->undo, slot->link.xid);
    return slot->status;
}

/* The row at a normal line pointer of the view's page, or of a copy of it. */
static inline ZRow zview_row_in(const ZView *view, Page page, OffsetNumber offset)
{
    if (unlikely(!zpage_row_is_sound(page, offset)))
        zheap_damaged(view->rel, view->block, "line pointer %u does not lead to a row", offset);
    return zpage_row(page, offset);
}

static inline ZRow zview_row(const ZView *view, OffsetNumber offset)
{
    return zview_row_in(view, view->page, offset);
}

#endif
