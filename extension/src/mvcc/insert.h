/*
 * Finding room for new rows.
 */
#ifndef ZHEAP_MVCC_INSERT_H
#define ZHEAP_MVCC_INSERT_H

#include "mvcc/write.h"

/* The longest image that a page without transaction slots holds. */
#define ZIMAGE_MAX (ZPAGE_CAPACITY(0) - ZPAGE_NEED(0))

typedef struct ZInsert {
    const ZImage *images;
    ItemPointerData *tids; /* the result */
    int count;
    uint32 token; /* of a speculative insert; else 0 */
    bool skip_fsm;
    bool decoded; /* logical decoding reads the rows from their own records */
    bool frozen;  /* visible to all, and without undo */
    BufferAccessStrategy strategy;

    /* If set, the page to try first, free slot or not. InvalidBlockNumber means a new one. */
    const BlockNumber *block;
} ZInsert;

/* Hold no lock: it may extend the table. */
extern void zinsert(const ZWriter *writer, const ZInsert *insert);

/* Whether the locked page would take an image of this length, without being compacted. */
extern bool zinsert_would_fit(const ZWriter *writer, const ZView *view, Size len);

/* Inserts one row into an exclusively locked page if it has room, whatever the fillfactor. */
extern bool zinsert_here(const ZWriter *writer, ZView *view, ZImage image, ItemPointer tid);

#endif
