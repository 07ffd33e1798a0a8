/*
 * A hash table of fixed size, and the list of what this transaction has put there.
 */
#include "shared/unwritten.h"

#include "common/hashfn.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#define BUCKETS 1024

/* So that a bulk load leaves room for others. */
#define MOST_OWN 256

typedef struct Bucket {
    slock_t mutex;
    int count;
    ZUnwritten locks[ZUNWRITTEN_PER_ROW];
} pg_attribute_aligned(PG_CACHE_LINE_SIZE) Bucket;

static Bucket *buckets;

static struct {
    ZXid top;
    bool is_closed;
    int count;
    ZLockedRow rows[MOST_OWN];
} own;

Size zunwritten_size(void)
{
    return BUCKETS * sizeof(Bucket);
}

void zunwritten_attach(void)
{
    bool found;

    buckets = ShmemInitStruct("zheap unwritten locks", zunwritten_size(), &found);
    for (int i = 0; i < BUCKETS && !found; i++) {
        SpinLockInit(&buckets[i].mutex);
        buckets[i].count = 0;
    }
}

/* A page's rows have neighbouring buckets, which a bulk delete reads in order. */
static inline Bucket *bucket_of(ZLockedRow row)
{
    return &buckets[(murmurhash32(murmurhash32(row.relid) + row.block) + row.offset) % BUCKETS];
}

static inline bool is_on(const ZUnwritten *lock, ZLockedRow row)
{
    return memcmp(&lock->row, &row, sizeof(row)) == 0;
}

bool zunwritten_add(const ZUnwritten *lock)
{
    ZAssert(own.count == 0 || own.top == lock->top);
    Bucket *bucket = bucket_of(lock->row);

    if (own.is_closed || own.count == MOST_OWN)
        return false;
    SpinLockAcquire(&bucket->mutex);
    bool has_room = bucket->count < ZUNWRITTEN_PER_ROW;

    if (has_room)
        bucket->locks[bucket->count++] = *lock;
    SpinLockRelease(&bucket->mutex);
    if (has_room) {
        own.top = lock->top;
        own.rows[own.count++] = lock->row;
    }
    return has_room;
}

int zunwritten_read(ZLockedRow row, ZUnwritten locks[ZUNWRITTEN_PER_ROW])
{
    Bucket *bucket = bucket_of(row);
    int count = 0;

    /* The page's lock has made any of this row's visible, and they keep the count above 0. */
    if (likely(*(volatile int *)&bucket->count == 0))
        return 0;
    SpinLockAcquire(&bucket->mutex);
    for (int i = 0; i < bucket->count; i++)
        if (is_on(&bucket->locks[i], row))
            locks[count++] = bucket->locks[i];
    SpinLockRelease(&bucket->mutex);
    return count;
}

void zunwritten_remove(ZLockedRow row, ZXid top)
{
    Bucket *bucket = bucket_of(row);
    int kept = 0;

    SpinLockAcquire(&bucket->mutex);
    for (int i = 0; i < bucket->count; i++)
        if (bucket->locks[i].top != top || !is_on(&bucket->locks[i], row))
            bucket->locks[kept++] = bucket->locks[i];
    bucket->count = kept;
    SpinLockRelease(&bucket->mutex);
}

int zunwritten_close(const ZLockedRow **rows)
{
    own.is_closed = true;
    *rows = own.rows;
    return own.count;
}

void zunwritten_end_transaction(void)
{
    while (own.count > 0)
        zunwritten_remove(own.rows[--own.count], own.top);
    own.is_closed = false;
}
