/*
 * Indexes of dense tables. A TID bitmap refuses an offset above heap's limit, so a page goes into
 * the bitmap in parts, each under a block number of its own, far beyond the table's end.
 * The numbers keep the table's order: a scan that took rows in another could deadlock with others.
 */
#ifndef ZHEAP_INDEX_DENSE_H
#define ZHEAP_INDEX_DENSE_H

#include "page/page.h"

#include "nodes/execnodes.h"

#define ZDENSE_PARTS 4
#define ZDENSE_FIRST_PART ((BlockNumber)1 << 31)
#define ZDENSE_MAX_BLOCKS ((InvalidBlockNumber - ZDENSE_FIRST_PART) / ZDENSE_PARTS)

StaticAssertDecl(ZPAGE_MAX_ROWS <= ZDENSE_PARTS * ZPAGE_PLAIN_ROWS, "the parts cover a page");

/*
 * The table block that a bitmap's entry names. A table of `nblocks` when its scan began is either
 * too large to be scanned in parts, or too small to reach their numbers, by terabytes.
 */
static inline BlockNumber zdense_block_of(BlockNumber entry, BlockNumber nblocks)
{
    return entry >= ZDENSE_FIRST_PART && nblocks < ZDENSE_FIRST_PART / 2
               ? (entry - ZDENSE_FIRST_PART) / ZDENSE_PARTS
               : entry;
}

/* The page's offsets for those that a part lists; with a negative `count`, for the whole part. */
extern int zdense_part_offsets(BlockNumber entry, const OffsetNumber *listed, int count,
                               OffsetNumber *to);

/* As zbitmap_prepare_scan, for a dense table. `scans` are those of its indexes. */
extern void zdense_prepare_scan(BitmapHeapScanState *node, List *scans);

/* Refuses an index whose bitmap scans cannot be done that way. */
extern void zdense_check_index(Relation table, Relation index);

#endif
