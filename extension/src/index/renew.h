/*
 * The index entries of a row that is updated in place. The executor would write to all indexes or
 * to none, so we write to those whose entry changes. These run users' code, so hold no page's lock.
 */
#ifndef ZHEAP_INDEX_RENEW_H
#define ZHEAP_INDEX_RENEW_H

#include "row/update.h"

#include "nodes/execnodes.h"

/* A table as the executor has it, with at least the indexes open that use an update's keys. */
typedef struct ZIndexes {
    ResultRelInfo *table;
    EState *estate;
} ZIndexes;

/*
 * Leaves in the update's keys only the columns of indexes whose entry changes. If one of those is
 * not versioned, the row must move. `old` is a copy of its image.
 */
extern void zrenew_narrow(ZIndexes indexes, ZUpdate *update, ZImage old);

/* For an update that has got a generation. */
extern void zrenew_insert(ZIndexes indexes, const ZWriter *writer, const ZUpdate *update,
                          ItemPointerData tid);

/* For one that has moved because of an index: counts that against the column and the index. */
extern void zrenew_blame(ZIndexes indexes, const ZWriter *writer, const ZUpdate *update);

#endif
