/*
 * A set of a table's blocks in a fixed amount of memory. Blocks whose numbers are `size` apart
 * share a bit, so the set may hold blocks that were never added.
 */
#ifndef ZHEAP_ONLINE_BLOCK_SET_H
#define ZHEAP_ONLINE_BLOCK_SET_H

#include "check.h"

#include "port/pg_bitutils.h"

typedef struct ZBlockSet {
    uint64 size; /* in bits: a multiple of 64 */
    uint64 count;
    uint64 *words;
} ZBlockSet;

/* It is exact until the table has doubled, if `max_bytes` allow that. */
static inline ZBlockSet zblocks_create(BlockNumber nblocks, Size max_bytes)
{
    Size words = Min((Size)nblocks / 32 + 16, max_bytes / sizeof(uint64));

    return (ZBlockSet){
        .size = (uint64)words * 64,
        .words = palloc_extended(words * sizeof(uint64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO)};
}

static inline void zblocks_add(ZBlockSet *set, BlockNumber block)
{
    uint64 bit = block % set->size;
    uint64 mask = UINT64CONST(1) << (bit % 64);

    set->count += (set->words[bit / 64] & mask) == 0;
    set->words[bit / 64] |= mask;
}

/* Removes all the blocks of a bit that is set. */
static inline void zblocks_clear(ZBlockSet *set, uint64 bit)
{
    ZAssert(set->words[bit / 64] & (UINT64CONST(1) << (bit % 64)));
    set->words[bit / 64] &= ~(UINT64CONST(1) << (bit % 64));
    set->count--;
}

/* The first bit from `bit` on that is set, or else the set's size. */
static inline uint64 zblocks_next(const ZBlockSet *set, uint64 bit)
{
    for (; bit < set->size; bit += 64 - bit % 64) {
        uint64 rest = set->words[bit / 64] >> (bit % 64);

        if (rest != 0)
            return bit + pg_rightmost_one_pos64(rest);
    }
    return set->size;
}

#endif
