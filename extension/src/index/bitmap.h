/*
 * Filling a TID bitmap from an index of a zheap table. The server's bitmaps refuse an offset above
 * heap's limit, so an index whose entries may have a generation is read entry by entry instead.
 */
#ifndef ZHEAP_INDEX_BITMAP_H
#define ZHEAP_INDEX_BITMAP_H

#include "check.h"

#include "nodes/execnodes.h"

/* Call before a bitmap scan of a zheap table first runs. */
extern void zbitmap_prepare_scan(BitmapHeapScanState *node);

#endif
