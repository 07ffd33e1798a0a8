/*
 * A locked table page, with its transaction slots, those in overflow segments included. The slots
 * are in memory that all views share, which the lock order allows: one table page at a time.
 *
 * Long work goes on with a copy of the page instead, and leaves the page unlocked.
 */
#ifndef ZHEAP_MVCC_VIEW_H
#define ZHEAP_MVCC_VIEW_H

#include "mvcc/xid.h"
#include "undo/reader.h"

#include "utils/snapmgr.h"

typedef struct ZViewSlot {
    ZLink link;
    ZLink home; /* the overflow segment that it is in; xid 0 for the table page */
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

    ZViewSlot *slots; /* the page's own first, then those of the first segment, and so on */
    int nslots;
    int nlocal;
    ZSegment segment;   /* the first; of capacity 0 if there is none */
    ZXid lost_overflow; /* a bound on the slots that were discarded by force, or 0 */
    bool quiet;         /* every slot is frozen */
    bool has_lent_history;

    int mode;     /* of the lock */
    bool is_copy; /* `page` is one, and nothing is locked */

    /*
     * The copy has aborted changes that have since been rolled back and discarded, so what was read
     * from it may be wrong.
     */
    bool is_stale;
    bool keeps_lock; /* long work must not let go of the page */
} ZView;

#define zview_is_locked(view) zlock_holds_page((view)->buffer, BUFFER_LOCK_SHARE)
#define zview_is_readable(view) ((view)->is_copy || zview_is_locked(view))
#define zview_is_writable(view) zlock_holds_page((view)->buffer, BUFFER_LOCK_EXCLUSIVE)

/* Locks a pinned buffer, and checks the page. A page that was never set up has no rows or slots. */
extern void zview_lock(ZView *view, Relation rel, ZUndo *undo, Buffer buffer, int mode);

/* Reads the slots again, forgetting their status. */
extern void zview_load(ZView *view);

static inline void zview_open(ZView *view, Relation rel, ZUndo *undo, BlockNumber block, int mode,
                              BufferAccessStrategy strategy)
{
    zview_lock(view, rel, undo, zbuffer_read(rel, block, strategy), mode);
}

/*
 * Unlocks the page, and goes on with a copy. That lasts until the next call, and the slots until
 * any page is locked.
 */
extern void zview_let_go(ZView *view);

/* Locks the page again. */
extern void zview_take_back(ZView *view);

/* Lets others have the page for a moment, and takes interrupts. */
extern void zview_yield(ZView *view);

/* Closes the view, and goes on with `copy`. The slots are palloc'd. */
extern void zview_close_to_copy(ZView *view, Page copy);

static inline void zview_unlock(ZView *view)
{
    ZAssert(!view->has_lent_history);
    zunlock_page(view->buffer);
}

static inline void zview_close(ZView *view)
{
    ZAssert(!view->has_lent_history);
    zrelease_page(view->buffer);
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
    ZAssert(zview_is_readable(view) && slot >= view->slots && slot < view->slots + view->nslots);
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
    ZAssert(zview_is_readable(view) && zpage_has_row(view->page, offset));
    return zview_row_in(view, view->page, offset);
}

/* The rows whose newest version is no deletion, whether or not that has committed. */
extern int zview_count_rows(const ZView *view);

#endif
