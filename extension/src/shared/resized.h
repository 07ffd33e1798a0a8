/*
 * Counting how often a table's file has grown or been cut, so that the planner need not ask the
 * kernel for its length each time. The count trails the file, so it serves estimates only.
 */
#ifndef ZHEAP_SHARED_RESIZED_H
#define ZHEAP_SHARED_RESIZED_H

#include "shared/shmem.h"

static inline pg_atomic_uint64 *zresized_counter(Relation rel)
{
    return &zheap_shmem->resized[zshmem_file_bucket(rel->rd_locator.relNumber)];
}

/* Call afterwards. Replay does not. */
static inline void zresized_announce(Relation rel)
{
    pg_atomic_fetch_add_u64(zresized_counter(rel), 1);
}

#endif
