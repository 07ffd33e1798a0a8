/*
 * Overflow pages, which hold more slots for table pages.
 *
 * Such a page is an array of links, cut into segments. A segment belongs to one table page. Its
 * first link leads to that page's next segment, and the others are slots. A link to a segment has
 * the segment's cell as its record number.
 */
#ifndef ZHEAP_UNDO_OVERFLOW_H
#define ZHEAP_UNDO_OVERFLOW_H

#include "undo/format.h"

#define ZOVERFLOW_LINKS ((int)(ZUNDO_CAPACITY / sizeof(ZLink)))
#define ZOVERFLOW_SLOTS (ZOVERFLOW_LINKS - 1)

/* A segment begins at a multiple of so many links. */
#define ZOVERFLOW_CELL 4

StaticAssertDecl(ZOVERFLOW_LINKS / ZOVERFLOW_CELL <= 0xff >> ZPAGE_CELL_SHIFT, "cells in the tail");

typedef struct ZSegment {
    ZLink next;
    int first;    /* its first slot, counting from the page's second link */
    int capacity; /* in slots */
    int count;    /* up to the last slot that has had an occupant */
} ZSegment;

static inline int zoverflow_nlinks(Page page)
{
    return (int)(zundo_used(page) / sizeof(ZLink));
}

static inline ZLink *zoverflow_slots(Page page)
{
    return (ZLink *)PageGetContents(page) + 1;
}

/* Whether the page is the one that `link` was made for. A later use of the block is born higher. */
static inline bool zoverflow_is_at(Page page, ZLink link)
{
    return zundo_page_is(page, ZUNDO_OVERFLOW) && zundo_tail(page)->birth <= link.xid;
}

/* Returns false if no segment can begin at the cell. */
extern bool zoverflow_segment(Page page, int cell, ZSegment *segment);

/* Steps to the page's next segment; start with one of zeroes. Returns false after the last. */
extern bool zoverflow_next_segment(Page page, ZSegment *segment);

/*
 * Adds a segment, of which `links` are the first `count`. The first one's flags give the capacity;
 * with 0, as in format 1, the segment grows as its slots are set.
 */
extern void zoverflow_add(Page page, ZXid xid, const ZLink *links, int count);

extern void zoverflow_set(Page page, int index, ZLink link);

#endif
