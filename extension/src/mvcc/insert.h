/*
 * Finding room for new rows.
 */
#ifndef ZHEAP_INSERT_H
#define ZHEAP_INSERT_H

#include "mvcc/write.h"

/* The longest image that a page without transaction slots holds. */
#define ZIMAGE_MAX (ZPAGE_CAPACITY(0) - ZPAGE_NEED(0))

typedef struct ZInsert {
    const ZImage *images;
    ItemPointerData *tids; /* the result */
    int count;
    uint32 token; /* of a speculative insert; else 0 */
    bool skip_fsm;
    BufferAccessStrategy strategy;
    ZWrite by; /* the author, if not the current transaction */
} ZInsert;

extern void zinsert(const ZWriter *writer, const ZInsert *insert);

/* Inserts one row into a locked page if it has room, whatever the fillfactor. */
extern bool zinsert_here(const ZWriter *writer, ZView *view, ZImage image, ItemPointer tid);

#endif
