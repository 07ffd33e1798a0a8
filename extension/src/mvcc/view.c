#include "mvcc/view.h"

#include "undo/meta.h"

#include "utils/memutils.h"

/* More slots than the server can have transactions, so a longer list is a loop. */
#define MAX_OVERFLOW_PAGES 1024

static ZViewSlot *workspace;
static int workspace_size;

static inline void add_slots(ZView *view, const ZLink *links, int count, ZLink home)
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
    for (int i = 0; i < count; i++, slot++) {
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
    BlockNumber pages = 0;

    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    while (link.xid != 0 && link.xid >= view->mark) {
        ZUndoFound found = zundo_lock_overflow(&reader, link, BUFFER_LOCK_SHARE);

        if (found == ZUNDO_DISCARDED)
            break;
        if (!zxid_is_plausible(link.xid) || ++pages > MAX_OVERFLOW_PAGES)
            zheap_damaged(view->rel, view->block, "its list of overflow slots is broken");
        /* A forced discard takes a list from its end, so nothing live lies beyond. */
        if (found == ZUNDO_LOST) {
            view->lost_overflow = link.xid;
            view->quiet = false;
            break;
        }

        Page page = reader.decoder.page;

        if (view->nfirst_overflow < 0)
            view->nfirst_overflow = zoverflow_nslots(page);
        add_slots(view, zoverflow_slots(page), zoverflow_nslots(page), link);
        link = *zoverflow_next(page);
    }
    zundo_reader_close(&reader);
}

void zview_load(ZView *view)
{
    view->mark = zundo_mark(view->undo);
    view->nslots = view->nlocal = 0;
    view->nfirst_overflow = -1;
    view->lost_overflow = 0;
    view->quiet = true;
    zmeta_check_quarantine(view->undo, view->rel, view->block);
    if (PageIsNew(view->page))
        return;

    ZPageTail *tail = zpage_tail(view->page);

    view->nlocal = zpage_nslots(view->page);
    add_slots(view, zpage_slots(view->page), view->nlocal, (ZLink){0});
    if (unlikely(tail->overflow_xid != 0))
        add_overflow(view, (ZLink){.xid = tail->overflow_xid, .block = tail->overflow_block});
}

void zview_lock(ZView *view, Relation rel, ZUndo *undo, Buffer buffer, int mode)
{
    view->rel = rel;
    view->undo = undo;
    view->buffer = buffer;
    view->block = BufferGetBlockNumber(buffer);
    view->page = BufferGetPage(buffer);
    LockBuffer(buffer, mode);

    const char *problem = zpage_problem(view->page);

    if (unlikely(problem != NULL))
        zheap_damaged(rel, view->block, "%s", problem);
    zview_load(view);
}
