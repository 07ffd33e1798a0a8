/*
 * A list of live rows that have dead index entries. Once a row has no others but those of its last
 * generation, it stops being stale.
 */
#ifndef ZHEAP_MAINTAIN_STALE_H
#define ZHEAP_MAINTAIN_STALE_H

#include "mvcc/view.h"
#include "page/rowset.h"

typedef struct ZStaleRow {
    ItemPointerData tid;
    uint8 generation;
    bool is_burnt;
    bool settles;                        /* no snapshot needs an earlier generation */
    uint8 lowest[FLEXIBLE_ARRAY_MEMBER]; /* to keep, for each index */
} ZStaleRow;

typedef struct ZStaleRows ZStaleRows;

/* It grows in the current memory context. Other functions count indexes as in this array. */
extern ZStaleRows *zstale_create(Relation *indexes, int nindexes);

/* The most memory that it takes, even while it grows next. */
extern Size zstale_size(const ZStaleRows *list);

/*
 * Adds the rows of a locked page, which comes after all so far, and returns how many. A standby's
 * snapshots that miss `*conflict` may need their entries; this may raise it.
 */
extern int zstale_add_page(ZStaleRows *list, ZView *view, bool by_mark, ZXid *conflict);

/* NULL after the last. */
extern ZStaleRow *zstale_row(const ZStaleRows *list, int number);

/* NULL if the list does not have it. */
extern ZStaleRow *zstale_find(const ZStaleRows *list, ItemPointerData tid);

extern bool zstale_has_entries(const ZStaleRows *list, int index);
extern bool zstale_is_dead(const ZStaleRows *list, int index, ItemPointerData entry);

/* Whether the row settles, now that its entries are gone. Its page is locked. */
extern bool zstale_may_settle(const ZStaleRow *row, ZView *view);

#endif
