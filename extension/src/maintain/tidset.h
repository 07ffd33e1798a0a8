/*
 * A set of rows, kept as a bitmap for each page. It is filled and read in the order of the pages,
 * and asked about any TID in constant time.
 */
#ifndef ZHEAP_MAINTAIN_TIDSET_H
#define ZHEAP_MAINTAIN_TIDSET_H

#include "page/rowset.h"

typedef struct ZTidSet ZTidSet;

/* Goes through the pages. Start with zeroes. */
typedef struct ZTidCursor {
    BlockNumber block; /* invalid after the last */
    ZRowBits rows;     /* they may all have been removed */
    int position;
} ZTidCursor;

extern ZTidSet *ztidset_create(void);

/* The page must come after all so far. */
extern void ztidset_add(ZTidSet *set, BlockNumber block, const ZRowSet *rows);
extern void ztidset_remove(ZTidSet *set, ItemPointerData tid);
extern bool ztidset_has(ZTidSet *set, ItemPointerData tid);

/* Returns false after the last page. */
extern bool ztidset_next(const ZTidSet *set, ZTidCursor *cursor);

/* The most memory that it takes, even while it grows next. */
extern Size ztidset_size(const ZTidSet *set);

#endif
