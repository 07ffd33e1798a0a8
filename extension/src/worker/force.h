/*
 * The forced discard: freeing undo that snapshots may still need.
 */
#ifndef ZHEAP_FORCE_H
#define ZHEAP_FORCE_H

#include "undo/store.h"

/* Frees up to `wanted` blocks, oldest first. Hold the discard lock of each store. */
extern BlockNumber zforce_discard(ZUndo **stores, int nstores, BlockNumber wanted, bool by_user);

#endif
