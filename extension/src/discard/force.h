/*
 * The forced discard: freeing undo that snapshots may still need.
 */
#ifndef ZHEAP_DISCARD_FORCE_H
#define ZHEAP_DISCARD_FORCE_H

#include "undo/store.h"

/*
 * Frees up to `wanted` blocks, oldest first, but not the newest `spared` of those that it could.
 * Hold the discard lock of each store.
 */
extern BlockNumber zforce_discard(ZUndo **stores, int nstores, BlockNumber wanted,
                                  BlockNumber spared, bool by_user);

#endif
