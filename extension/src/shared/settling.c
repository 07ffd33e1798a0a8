/*
 * A clock that ticks with each announcement, and its time at the last one for each file.
 */
#include "shared/settling.h"

#include "shared/sessions.h"
#include "shared/shmem.h"

static pg_atomic_uint64 *last_of(Oid file)
{
    return &zheap_shmem->settled[zshmem_file_bucket(file)];
}

void zsettling_announce(Oid file)
{
    uint64 now = pg_atomic_add_fetch_u64(&zheap_shmem->settling_clock, 1);

    pg_atomic_monotonic_advance_u64(last_of(file), now);
}

void zsettling_watch(void)
{
    if (zsession_watching_since() == 0)
        zsession_watch_from(pg_atomic_read_u64(&zheap_shmem->settling_clock));
    pg_read_barrier();
}

bool zsettling_has_happened(Oid file)
{
    return pg_atomic_read_u64(last_of(file)) > zsession_watching_since();
}
