/*
 * Counting how often a file's line pointers are freed. While the count stands, a TID goes on naming
 * the same row.
 */
#ifndef ZHEAP_SHARED_FREED_H
#define ZHEAP_SHARED_FREED_H

#include "shared/shmem.h"

static inline pg_atomic_uint64 *zfreed_counter(Relation rel)
{
    return &zheap_shmem->freed[zshmem_file_bucket(rel->rd_locator.relNumber)];
}

/* Call before they are freed, with their page or table locked exclusively. Replay does not. */
static inline void zfreed_announce(Relation rel)
{
    pg_atomic_fetch_add_u64(zfreed_counter(rel), 1);
}

static inline uint64 zfreed_count(Relation rel)
{
    return pg_atomic_read_u64(zfreed_counter(rel));
}

#endif
