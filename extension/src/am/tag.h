/*
 * The executor believes that a TID names one version; here it names a row. So a successful lock
 * returns its TID with a tag, which the executor hands to exactly the calls that mean "the version
 * that I locked". An untagged TID means the version that the statement's snapshot sees.
 */
#ifndef ZHEAP_TAG_H
#define ZHEAP_TAG_H

#include "compat.h"

#define ZTAG_BIT 0x4000

/* The marker for a row moved to another partition has the bit too, and a higher one. */
static inline bool ztag_is_set(ItemPointerData tid)
{
    return (tid.ip_posid & 0xc000) == ZTAG_BIT;
}

static inline ItemPointerData ztag_add(ItemPointerData tid)
{
    tid.ip_posid |= ZTAG_BIT;
    return tid;
}

static inline ItemPointerData ztag_strip(ItemPointerData tid)
{
    if (ztag_is_set(tid))
        tid.ip_posid &= ~ZTAG_BIT;
    return tid;
}

#endif
