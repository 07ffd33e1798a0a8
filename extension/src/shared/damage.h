/*
 * Reading pages that may be damaged, and saying so.
 */
#ifndef ZHEAP_SHARED_DAMAGE_H
#define ZHEAP_SHARED_DAMAGE_H

#include "shared/locks.h"

extern void zheap_damaged(Relation rel, BlockNumber block, const char *detail, ...)
    pg_attribute_printf(3, 4) __attribute__((noreturn));

/* Where the server refuses a page, it names only the file. This adds the relation, and counts. */
extern Buffer zbuffer_read(Relation rel, BlockNumber block, BufferAccessStrategy strategy);

/*
 * The same, sparing the buffer table if `hint` still holds the block. Give no hint that other
 * backends use as well, unless it is pinned already: checking it takes the buffer's spinlock.
 */
extern Buffer zbuffer_reread(Relation rel, BlockNumber block, Buffer hint);

extern Buffer zbuffer_next(Relation rel, ReadStream *stream, void **data);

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

/* The two halves of zbuffer_copy. The first takes no page's lock, and the second needs no file. */
extern Buffer zbuffer_pin_or_copy(Relation rel, BlockNumber block, PGIOAlignedBlock *copy);
extern void zbuffer_finish_copy(Buffer pinned, PGIOAlignedBlock *copy);

/* Copies a page, whatever state it is in, without bringing it into shared buffers. Hold no lock. */
static inline void zbuffer_copy(Relation rel, BlockNumber block, PGIOAlignedBlock *copy)
{
    zbuffer_finish_copy(zbuffer_pin_or_copy(rel, block, copy), copy);
}

#endif
