/*
 * Where each row of the table lies in its shadow. The map is in temporary files, so it takes the
 * same memory whatever the table's size.
 */
#ifndef ZHEAP_ONLINE_TID_MAP_H
#define ZHEAP_ONLINE_TID_MAP_H

#include "page/page.h"

typedef struct ZTidMap ZTidMap;

extern ZTidMap *zmap_create(void);
extern void zmap_free(ZTidMap *map);

/* It is fastest to finish with one block before turning to the next. */
extern void zmap_put(ZTidMap *map, BlockNumber block, OffsetNumber offset, ItemPointerData copy);

/* Removes a row that must be in the map, and returns its copy. */
extern ItemPointerData zmap_take(ZTidMap *map, BlockNumber block, OffsetNumber offset);

#endif
