/*
 * Memory for one call of a callback. Some are called for every row in a context that lasts for the
 * whole statement. The usual row needs none, so the context is made on demand.
 */
#ifndef ZHEAP_ROW_SCRATCH_H
#define ZHEAP_ROW_SCRATCH_H

#include "compat.h"

#include "utils/memutils.h"

typedef struct ZScratch {
    MemoryContext own;
    MemoryContext caller;
} ZScratch;

static inline void zscratch_enter(ZScratch *scratch)
{
    if (scratch->own != NULL)
        return;
    scratch->own = AllocSetContextCreate(CurrentMemoryContext, "zheap row", ALLOCSET_DEFAULT_SIZES);
    scratch->caller = MemoryContextSwitchTo(scratch->own);
}

static inline void zscratch_leave(ZScratch *scratch)
{
    if (scratch->own == NULL)
        return;
    MemoryContextSwitchTo(scratch->caller);
    MemoryContextDelete(scratch->own);
    scratch->own = NULL;
}

#endif
