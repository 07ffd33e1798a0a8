/*
 * Pinning a page that is likely to be in shared buffers.
 */
#ifndef ZHEAP_SHARED_REREAD_H
#define ZHEAP_SHARED_REREAD_H

#include "shared/damage.h"

/*
 * As zbuffer_read, sparing the buffer table where it can. `hint` is tried first. Give none that
 * other backends use as well, unless it is pinned already: checking it takes the buffer's spinlock.
 */
extern Buffer zbuffer_reread(Relation rel, BlockNumber block, Buffer hint);

/*
 * Reads the block, but keeps `pinned` if it is that block of `rel` already. It may be
 * InvalidBuffer.
 */
static inline Buffer zbuffer_switch(Buffer pinned, Relation rel, BlockNumber block, Buffer hint)
{
    if (BufferIsValid(pinned)) {
        if (BufferGetBlockNumber(pinned) == block)
            return pinned;
        ReleaseBuffer(pinned);
    }
    return zbuffer_reread(rel, block, hint);
}

#endif
