/*
 * Sets of the rows of one page, as bitmaps by line pointer.
 */
#ifndef ZHEAP_PAGE_ROWSET_H
#define ZHEAP_PAGE_ROWSET_H

#include "page/page.h"

#define ZROWSET_BYTES (ZPAGE_MAX_ROWS / 8 + 1)

typedef struct ZRowSet {
    uint8 bytes[ZROWSET_BYTES];
} ZRowSet;

/* A set without its leading and trailing bytes of zeroes. It points into someone else's memory. */
typedef struct ZRowBits {
    const uint8 *bytes;
    int first; /* the byte of the whole set at which these begin */
    int count;
} ZRowBits;

static inline void zrowset_add(ZRowSet *set, OffsetNumber offset, int count)
{
    ZAssert(offset + count <= ZPAGE_MAX_ROWS + 1);
    for (; count > 0; count--, offset++)
        set->bytes[offset / 8] |= 1 << (offset % 8);
}

static inline void zrowset_remove(ZRowSet *set, OffsetNumber offset)
{
    ZAssert(offset <= ZPAGE_MAX_ROWS);
    set->bytes[offset / 8] &= ~(1 << (offset % 8));
}

static inline bool zrowset_has(const ZRowSet *set, OffsetNumber offset)
{
    return offset <= ZPAGE_MAX_ROWS && (set->bytes[offset / 8] >> (offset % 8) & 1);
}

static inline void zrowset_add_bits(ZRowSet *set, ZRowBits bits)
{
    for (int i = 0; i < bits.count; i++)
        set->bytes[bits.first + i] |= bits.bytes[i];
}

static inline ZRowBits zrowset_bits(const ZRowSet *set)
{
    int first = 0;
    int end = ZROWSET_BYTES;

    while (end > 0 && set->bytes[end - 1] == 0)
        end--;
    while (first < end && set->bytes[first] == 0)
        first++;
    return (ZRowBits){set->bytes + first, first, end - first};
}

static inline bool zrowbits_has(ZRowBits bits, OffsetNumber offset)
{
    int byte = offset / 8 - bits.first;

    return byte >= 0 && byte < bits.count && (bits.bytes[byte] >> (offset % 8) & 1);
}

static inline bool zrowbits_meet(ZRowBits bits, const ZRowSet *set)
{
    for (int i = 0; i < bits.count; i++)
        if (bits.bytes[i] & set->bytes[bits.first + i])
            return true;
    return false;
}

#endif
