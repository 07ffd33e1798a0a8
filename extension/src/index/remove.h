/*
 * Removing given dead entries from a B-tree by searching for them.
 *
 * As in VACUUM, a leaf changes only under a cleanup lock, in replay too. But only those leaves are
 * locked. So a scan that has read an entry before a split moved it may still have it afterwards.
 */
#ifndef ZHEAP_INDEX_REMOVE_H
#define ZHEAP_INDEX_REMOVE_H

#include "page/row.h"

typedef struct ZRemoval ZRemoval;

typedef struct ZRemovalHooks {
    void (*pause)(void *state); /* between leaves */
    void (*postpone)(void *state,
                     ItemPointerData row); /* its entry stays, as a scan is on its leaf */
    void *state;
} ZRemovalHooks;

/* The index is searchable, and the caller holds the table's ShareUpdateExclusiveLock. */
extern ZRemoval *zremoval_begin(Relation table, Relation index, int kilobytes);

/* Adds the entry of a row's version, if it has one. No entry may be added twice. */
extern void zremoval_add(ZRemoval *removal, ItemPointerData tid, ZImage image);

/* Returns how many it has removed. Adds the block numbers of the pages that it has deleted to
 * `emptied`. */
extern uint64 zremoval_finish(ZRemoval *removal, const ZRemovalHooks *hooks, StringInfo emptied);

#endif
