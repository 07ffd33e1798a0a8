/*
 * Loading the rows of a B-tree scan's next entries into the processor's cache. Scattered rows cost
 * several waits for memory each, and so they wait together. Nothing is pinned or read from disk.
 */
#ifndef ZHEAP_INDEX_LOOKAHEAD_H
#define ZHEAP_INDEX_LOOKAHEAD_H

#include "compat.h"

#include "access/relscan.h"

/* Start with zeroes. */
typedef struct ZLookahead {
    BlockNumber leaf; /* of the last call */
    int item;         /* on that leaf */
    int left;         /* entries from there on that are loaded */
    bool is_backward;
} ZLookahead;

/* Call when the scan, of any kind of index, turns to another page of the table. */
extern void zlookahead_advance(ZLookahead *ahead, IndexScanDesc scan);

#endif
