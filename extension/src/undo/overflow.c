/*
 * Reading and changing the segments of an overflow page. Nothing here locks or logs.
 */
#include "undo/overflow.h"

static bool segment_at(Page page, int start, ZSegment *segment)
{
    int room = zoverflow_nlinks(page) - start - 1;

    if (room < 0)
        return false;
    const ZLink *slots = zoverflow_slots(page) + start;
    ZLink next = slots[-1];
    int count = next.flags == 0 ? room : next.flags;

    if (count > room || (next.flags == 0 && start != 0))
        return false;
    *segment = (ZSegment){.next = {next.xid, next.block, next.recno}, start, count};
    while (count > 0 && slots[count - 1].xid == 0)
        count--;
    segment->count = count;
    return true;
}

bool zoverflow_segment(Page page, int cell, ZSegment *segment)
{
    return segment_at(page, cell * ZOVERFLOW_CELL, segment);
}

bool zoverflow_next_segment(Page page, ZSegment *segment)
{
    int start = segment->capacity == 0 ? 0 : segment->first + segment->capacity + 1;

    return segment_at(page, start, segment) && segment->capacity > 0;
}

void zoverflow_add(Page page, ZXid xid, const ZLink *links, int count)
{
    PageHeader header = (PageHeader)page;
    Size size = (links[0].flags + 1) * sizeof(ZLink);

    ZAssert(zoverflow_nlinks(page) % ZOVERFLOW_CELL == 0 && size <= zpage_gap(page));
    ZAssert(count >= 1 && count <= links[0].flags + 1);
    memset(page + header->pd_lower, 0, size);
    memcpy(page + header->pd_lower, links, count * sizeof(ZLink));
    header->pd_lower += size;
    zundo_tail(page)->newest = Max(zundo_tail(page)->newest, xid);
}

void zoverflow_set(Page page, int index, ZLink link)
{
    ZAssert(index < zoverflow_nlinks(page) && index < ZOVERFLOW_SLOTS);
    if (index == zoverflow_nlinks(page) - 1)
        ((PageHeader)page)->pd_lower += sizeof(ZLink);
    zoverflow_slots(page)[index] = link;
    zundo_tail(page)->newest = Max(zundo_tail(page)->newest, link.xid);
}
