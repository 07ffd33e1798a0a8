/*
 * The key log's rings. Each is cut into chunks that no record crosses, so that a reader who has
 * fallen behind can find the start of one.
 */
#include "shared/key_log.h"

#include "storage/shmem.h"

#define CHUNK_SIZE ((uint64)32 * 1024)
#define RING_SIZE (32 * CHUNK_SIZE)

typedef struct Ring {
    LWLockPadded lock;
    uint64 end; /* counts all bytes ever written */
    char data[RING_SIZE];
} Ring;

static Ring *rings;

Size zkey_log_size(void)
{
    return CACHELINEALIGN(ZKEY_LOG_RINGS * sizeof(Ring));
}

void zkey_log_attach(int tranche)
{
    bool found;

    rings = ShmemInitStruct("zheap key log", zkey_log_size(), &found);
    for (int i = 0; i < ZKEY_LOG_RINGS && !found; i++) {
        LWLockInitialize(&rings[i].lock.lock, tranche);
        rings[i].end = 0;
    }
}

static inline uint64 left_in_chunk(uint64 position)
{
    return CHUNK_SIZE - position % CHUNK_SIZE;
}

static inline Size space_of(const ZKeyRecord *record)
{
    return INTALIGN(sizeof(ZKeyRecord) + record->len);
}

void zkey_log_add(Relation rel, BlockNumber block, OffsetNumber offset, ZRow row)
{
    ZAssert(!zcheck_in_critical_section());
    if (!zkey_log_covers(rel))
        return;
    Ring *ring = &rings[zkey_log_ring(RelationGetRelid(rel))];
    ZImage image = zrow_image(row);
    ZKeyRecord record = {MyDatabaseId, RelationGetRelid(rel), rel->rd_locator.relNumber,
                         .state = zrow_state(row), .len = image.len};

    ItemPointerSet(&record.tid, block, offset);
    LWLockAcquire(&ring->lock.lock, LW_EXCLUSIVE);
    /* A chunk ends with an invalid database, for which there is always room. */
    if (space_of(&record) + sizeof(Oid) > left_in_chunk(ring->end)) {
        memset(ring->data + ring->end % RING_SIZE, 0, sizeof(Oid));
        ring->end += left_in_chunk(ring->end);
    }
    char *to = ring->data + ring->end % RING_SIZE;

    memcpy(to, &record, sizeof(record));
    memcpy(to + sizeof(record), image.data, image.len);
    ring->end += space_of(&record);
    LWLockRelease(&ring->lock.lock);
}

static void visit_chunk(const char *at, const char *end, ZKeyVisitor visit)
{
    while (at < end && OidIsValid(((const ZKeyRecord *)at)->database)) {
        const ZKeyRecord *record = (const ZKeyRecord *)at;

        if (record->database == MyDatabaseId)
            visit(record, (ZImage){at + sizeof(*record), record->len});
        at += space_of(record);
    }
}

void zkey_log_read(int number, ZKeyVisitor visit, void (*on_loss)(int ring))
{
    static uint64 positions[ZKEY_LOG_RINGS];
    static bool is_interrupted[ZKEY_LOG_RINGS];
    static uint32 copy[CHUNK_SIZE / sizeof(uint32)];
    Ring *ring = &rings[number];
    uint64 *position = &positions[number];

    /* No more than a ring's worth, however fast others write. */
    for (uint64 chunks = 0; chunks <= RING_SIZE / CHUNK_SIZE; chunks++) {
        LWLockAcquire(&ring->lock.lock, LW_SHARED);
        uint64 chunk_end = ring->end + left_in_chunk(ring->end);
        uint64 start = Max(*position, Max(chunk_end, RING_SIZE) - RING_SIZE);
        Size len = Min(ring->end - start, left_in_chunk(start));
        bool is_last = start + len == ring->end;

        memcpy(copy, ring->data + start % RING_SIZE, len);
        LWLockRelease(&ring->lock.lock);

        if (start > *position || is_interrupted[number])
            on_loss(number);
        *position = start + len;
        is_interrupted[number] = true;
        visit_chunk((char *)copy, (char *)copy + len, visit);
        is_interrupted[number] = false;
        if (is_last)
            break;
    }
}
