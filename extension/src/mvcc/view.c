/*
 * Locking a table page, and reading its slots and those of its overflow segments.
 */
#include "mvcc/view.h"

#include "shared/stop.h"
#include "undo/meta.h"

#include "utils/memutils.h"

/* More slots than the server can have transactions, so a longer list is a loop. */
#define MAX_SEGMENTS 1024

static ZViewSlot *workspace;
static int workspace_size;

static inline void add_slots(ZView *view, const ZLink *links, int first, int count, ZLink home)
{
    if (unlikely(view->nslots + count > workspace_size)) {
        int size = view->nslots + count + ZOVERFLOW_SLOTS;

        workspace = workspace ? repalloc(workspace, size * sizeof(ZViewSlot))
                              : MemoryContextAlloc(TopMemoryContext, size * sizeof(ZViewSlot));
        workspace_size = size;
    }
    /* In locals, because the compiler must assume that a store to a slot changes the view. */
    ZViewSlot *slot = workspace + view->nslots;
    ZXid mark = view->mark;

    view->slots = workspace;
    view->nslots += count;
    for (int i = first; i < first + count; i++, slot++) {
        slot->link = links[i];
        slot->home = home;
        slot->index = i;
        if (links[i].xid == 0 || links[i].xid < mark) {
            slot->status = ZXID_FROZEN;
        } else if (unlikely(!zxid_is_assigned(links[i].xid))) {
            zheap_damaged(view->rel, view->block, "slot %d names a transaction that never began",
                          (int)(slot - workspace) + 1);
        } else {
            slot->status = (links[i].flags & ZLINK_COMMITTED) ? ZXID_COMMITTED : ZXID_UNKNOWN;
            view->quiet = false;
        }
    }
}

/*
 * A link's xid is at or above the top-level xid of every slot from there on. So once it is below
 * the mark, the rest of the list no longer matters, and its pages are free without being unlinked.
 */
static void add_overflow(ZView *view, ZLink link)
{
    ZUndoReader reader;
    int segments = 0;

    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    while (link.xid != 0 && link.xid >= view->mark) {
        ZUndoFound found = zundo_lock_overflow(&reader, link, BUFFER_LOCK_SHARE);

        if (found == ZUNDO_DISCARDED)
            break;
        if (!zxid_is_plausible(link.xid) || ++segments > MAX_SEGMENTS)
            zheap_damaged(view->rel, view->block, "its list of overflow slots is broken");
        /* A forced discard takes a list from its end, so nothing live lies beyond. */
        if (found == ZUNDO_LOST) {
            view->lost_overflow = link.xid;
            view->quiet = false;
            break;
        }

        Page page = reader.decoder.page;
        ZSegment segment;

        if (!zoverflow_segment(page, link.recno, &segment))
            zheap_damaged(view->rel, view->block, "its list of overflow slots is broken");
        if (segments == 1)
            view->segment = segment;
        add_slots(view, zoverflow_slots(page), segment.first, segment.count, link);
        link = segment.next;
    }
    zundo_reader_close(&reader);
}

void zview_load(ZView *view)
{
    ZAssert(zview_is_locked(view));
    if (unlikely(view->undo->space == NULL) && view->undo->kind == ZUNDO_LOGGED)
        zmeta_follow_replay(view->undo);
    view->mark = zundo_mark(view->undo);
    view->nslots = view->nlocal = 0;
    view->segment.capacity = view->segment.count = 0;
    view->lost_overflow = 0;
    view->quiet = true;
    zmeta_check_quarantine(view->undo, view->rel, view->block);
    if (PageIsNew(view->page))
        return;

    view->nlocal = zpage_nslots(view->page);
    add_slots(view, zpage_slots(view->page), 0, view->nlocal, (ZLink){0});
    if (unlikely(zpage_tail(view->page)->overflow_xid != 0))
        add_overflow(view, zpage_overflow(view->page));
}

void zview_lock(ZView *view, Relation rel, ZUndo *undo, Buffer buffer, int mode)
{
    ZAssert(undo != NULL && BufferIsValid(buffer));
    view->rel = rel;
    view->undo = undo;
    view->buffer = buffer;
    view->block = BufferGetBlockNumber(buffer);
    view->page = BufferGetPage(buffer);
    view->mode = mode;
    view->has_lent_history = view->is_copy = view->is_stale = view->keeps_lock = false;
    zpage_prefetch_ends(view->page);
    zlock_page(buffer, mode, ZRANK_TABLE_PAGE);

    const char *problem = zpage_problem(view->page);

    if (unlikely(problem != NULL))
        zheap_damaged(rel, view->block, "%s", problem);
    zview_load(view);
}

/* A transaction that ends later may have changed the page again, so the copy takes it as open. */
static void switch_to_copy(ZView *view, Page copy)
{
    ZAssert(zview_is_locked(view));
    for (int i = 0; i < view->nslots; i++)
        zview_status(view, &view->slots[i]);
    view->page = memcpy(copy, view->page, BLCKSZ);
    view->is_copy = true;
}

void zview_let_go(ZView *view)
{
    static PGAlignedBlock copy;

    ZAssert(!view->keeps_lock);
    switch_to_copy(view, copy.data);
    zunlock_page(view->buffer);
    zstop("let-go");
}

void zview_take_back(ZView *view)
{
    ZAssert(view->is_copy && !view->has_lent_history);
    zview_lock(view, view->rel, view->undo, view->buffer, view->mode);
}

void zview_yield(ZView *view)
{
    zview_unlock(view);
    CHECK_FOR_INTERRUPTS();
    zview_lock(view, view->rel, view->undo, view->buffer, view->mode);
}

void zview_close_to_copy(ZView *view, Page copy)
{
    Size size = view->nslots * sizeof(ZViewSlot);

    switch_to_copy(view, copy);
    view->slots = size > 0 ? memcpy(palloc(size), view->slots, size) : NULL;
    zview_close(view);
    view->buffer = InvalidBuffer;
}

int zview_count_rows(const ZView *view)
{
    int rows = 0;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(view->page);
         offset++)
        rows += zpage_has_row(view->page, offset) && !zrow_is_deleted(zview_row(view, offset));
    return rows;
}
