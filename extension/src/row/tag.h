/*
 * What a TID may carry in the six bits of its offset that no line pointer needs. The server
 * believes that a TID names one version; here it names a row, and these bits pick the version.
 *
 * - The tag says "the version that I locked". A successful lock returns its TID with it, and the
 *   executor hands that to exactly the calls that mean that version. An untagged TID means the one
 *   that the statement's snapshot sees.
 * - A handle says "the version after so many updates by this transaction", for a queued trigger.
 * - The TID in an index entry has the generation of the index's columns.
 *
 * A row that an expression can read has none of them.
 */
#ifndef ZHEAP_ROW_TAG_H
#define ZHEAP_ROW_TAG_H

#include "check.h"

#define ZTID_SHIFT 10
#define ZTAG_BIT 0x4000
#define ZHANDLE_BIT 0x8000
#define ZHANDLE_ENDED 31 /* the version that we have deleted or moved */
#define ZHANDLE_LAST 30

/* The marker for a row moved to another partition has the bit too, and a higher one. */
static inline bool ztag_is_set(ItemPointerData tid)
{
    return (tid.ip_posid & 0xc000) == ZTAG_BIT;
}

static inline ItemPointerData ztag_add(ItemPointerData tid)
{
    ZAssert(tid.ip_posid < ZTAG_BIT);
    tid.ip_posid |= ZTAG_BIT;
    return tid;
}

/* The server's own test asserts a valid TID, which a row has not got before it is written. */
static inline bool ztid_is_partition_marker(ItemPointerData tid)
{
    return tid.ip_posid == MovedPartitionsOffsetNumber &&
           ItemPointerGetBlockNumberNoCheck(&tid) == MovedPartitionsBlockNumber;
}

/* The row's plain TID, whatever this one carries. */
static inline ItemPointerData ztid_plain(ItemPointerData tid)
{
    if (!ztid_is_partition_marker(tid))
        tid.ip_posid &= (1 << ZTID_SHIFT) - 1;
    return tid;
}

/* For qsort and bsearch, of TIDs or of structures that begin with one. */
static inline int ztid_compare(const void *a, const void *b)
{
    return ItemPointerCompare(unconstify(void *, a), unconstify(void *, b));
}

static inline bool zhandle_is_set(ItemPointerData tid)
{
    return (tid.ip_posid & ZHANDLE_BIT) && !ztid_is_partition_marker(tid);
}

static inline int zhandle_number(ItemPointerData handle)
{
    return handle.ip_posid >> ZTID_SHIFT & ZHANDLE_ENDED;
}

static inline ItemPointerData zhandle_of(ItemPointerData tid, int number)
{
    ZAssert(tid.ip_posid >> ZTID_SHIFT == 0 && number <= ZHANDLE_ENDED);
    tid.ip_posid |= ZHANDLE_BIT | number << ZTID_SHIFT;
    return tid;
}

static inline int zentry_generation(ItemPointerData entry)
{
    return entry.ip_posid >> ZTID_SHIFT;
}

static inline ItemPointerData zentry_of(ItemPointerData tid, int generation)
{
    ZAssert(tid.ip_posid >> ZTID_SHIFT == 0);
    tid.ip_posid |= generation << ZTID_SHIFT;
    return tid;
}

#endif
