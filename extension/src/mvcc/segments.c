/*
 * A full segment is copied to one of twice its size. Only when it fills an overflow page does a new
 * one go in front of it. So lists are short, and lead only to pages that nobody shares.
 */
#include "mvcc/segments.h"

#include "shared/stop.h"
#include "wal/log.h"
#include "wal/undo_file.h"

/* Locks the page that this backend added its last segment to, if it is still there and has room. */
static Buffer lock_open_page(ZUndo *undo, int nlinks)
{
    ZLink open = undo->segments;
    Buffer buffer = open.xid != 0 ? zundo_pin(undo, open.xid, open.block) : InvalidBuffer;

    if (!BufferIsValid(buffer))
        return InvalidBuffer;
    zlock_page(buffer, BUFFER_LOCK_EXCLUSIVE, ZRANK_OVERFLOW_PAGE);
    Page page = BufferGetPage(buffer);

    /* A round raises the mark before it reads a page to free it, so one of us sees the other. */
    if (zoverflow_is_at(page, open) && zundo_tail(page)->newest >= zundo_mark(undo) &&
        zoverflow_nlinks(page) % ZOVERFLOW_CELL == 0 && zpage_gap(page) >= nlinks * sizeof(ZLink))
        return buffer;
    zrelease_page(buffer);
    return InvalidBuffer;
}

/* Fills in the new segment's links, and returns how many are used. */
static int first_links(const ZView *view, ZLink *links)
{
    const ZSegment *full = &view->segment;
    bool copies = full->capacity > 0 && full->count < ZOVERFLOW_SLOTS;
    int count = 1 + (copies ? full->count : 0);
    int size = ZOVERFLOW_CELL;

    if (copies)
        links[0] = full->next;
    else
        links[0] = full->capacity > 0 || view->lost_overflow != 0 ? zpage_overflow(view->page)
                                                                  : (ZLink){0};
    for (int i = 1; i < count; i++)
        links[i] = view->slots[view->nlocal + i - 1].link;
    while (size <= count)
        size *= 2;
    links[0].flags = Min(size, ZOVERFLOW_LINKS) - 1;
    return count;
}

void zsegments_grow(ZView *view, ZXid xid)
{
    ZAssert(zview_is_writable(view) && view->segment.count == view->segment.capacity);
    ZUndo *undo = view->undo;
    ZLink links[ZOVERFLOW_LINKS];
    int count = first_links(view, links);
    ZWalSegment segment = {.link.xid = Max(xid, zpage_tail(view->page)->overflow_xid)};
    Buffer buffer = lock_open_page(undo, links[0].flags + 1);

    if (BufferIsValid(buffer)) {
        Page page = BufferGetPage(buffer);

        segment.link.xid = Max(segment.link.xid, zundo_tail(page)->birth);
        segment.link.recno = zoverflow_nlinks(page) / ZOVERFLOW_CELL;
    } else {
        buffer = zundo_new_page(undo, segment.link.xid, ZUNDO_OVERFLOW);
        /* If the block's last use was lost, links to it remain. A higher birth disowns them. */
        if (undo->space)
            segment.link.xid = Max(segment.link.xid, pg_atomic_read_u64(&undo->space->lost));
        segment.birth = segment.link.xid;
    }
    segment.link.block = BufferGetBlockNumber(buffer);
    zlog_segment(view->rel, view->buffer, undo, buffer, segment, links, count);
    undo->segments = segment.link;
    zstop("overflow");
    zrelease_page(buffer);
}
