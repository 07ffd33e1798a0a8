/*
 * The array of guesses, in which each file has a place that follows from its number.
 */
#include "shared/buffer_map.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "storage/shmem.h"

static pg_atomic_uint32 *entries;
static uint32 mask;

static uint32 count_entries(void)
{
    return pg_nextpower2_32(NBuffers);
}

Size zbuffer_map_size(void)
{
    return CACHELINEALIGN(count_entries() * sizeof(*entries));
}

void zbuffer_map_attach(void)
{
    bool found;

    entries = ShmemInitStruct("zheap buffer map", zbuffer_map_size(), &found);
    mask = count_entries() - 1;
    for (uint32 i = 0; i <= mask && !found; i++)
        pg_atomic_init_u32(&entries[i], InvalidBuffer);
}

/* A copy of a database has the same file numbers. */
static inline pg_atomic_uint32 *entry_of(Relation rel, BlockNumber block)
{
    uint32 start = murmurhash32(hash_combine(MyDatabaseId, rel->rd_locator.relNumber));

    return &entries[(start + block) & mask];
}

Buffer zbuffer_guess(Relation rel, BlockNumber block)
{
    return (Buffer)pg_atomic_read_u32(entry_of(rel, block));
}

void zbuffer_map_set(Relation rel, BlockNumber block, Buffer buffer)
{
    ZAssert(!BufferIsLocal(buffer));
    pg_atomic_write_u32(entry_of(rel, block), buffer);
}
