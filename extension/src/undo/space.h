/*
 * Which blocks of an undo file are in use. This lives in shared memory only: after a restart every
 * block counts as used until a round of discard has read it.
 */
#ifndef ZHEAP_UNDO_SPACE_H
#define ZHEAP_UNDO_SPACE_H

#include "shared/shmem.h"
#include "undo/format.h"

#define ZBLOCK_USED 0x01
#define ZBLOCK_CLOSED 0x02   /* it will not change again */
#define ZBLOCK_CLEAN 0x04    /* closed, and every record is committed or rolled back */
#define ZBLOCK_ROLLBACK 0x08 /* it has aborted records that are still on their table pages */
#define ZBLOCK_FREES 0x10    /* it has records whose discard frees space in a table */

typedef struct ZUndoBlock {
    ZXid newest;  /* a lower bound, until the block is clean */
    ZXid blocker; /* the oldest transaction that was running when the block was last read */
    int32 owner;  /* process number of the backend that appends to it, or -1 */
    uint8 flags;
} ZUndoBlock;

/* Events of a database, counted in its logged store. */
typedef enum ZUndoCounter {
    ZUNDO_COUNT_FORCED,
    ZUNDO_COUNT_SNAPSHOT_ERRORS,
    ZUNDO_COUNT_LIMIT_ERRORS,
    ZUNDO_COUNT_END
} ZUndoCounter;

typedef struct ZUndoSpace {
    ZSharedKey key;

    /* Read by every access to a table, and written once a round. */
    pg_atomic_uint64 mark;
    pg_atomic_uint64 lost;
    pg_atomic_uint32 closings; /* of all open blocks at once; written under `lock` */
    XLogRecPtr meta_lsn;
    char padding[PG_CACHE_LINE_SIZE];

    LWLock file_lock; /* for changing the file's length; taken before `lock` */
    LWLock lock;      /* for all that follows */
    bool loaded;
    bool wants_worker; /* even with no block in use */
    BlockNumber nblocks;
    BlockNumber nused;
    BlockNumber first_free; /* no block below is free */
    BlockNumber high_water; /* above the highest block allocated since it was last reset */
    BlockNumber capacity;
    dsa_pointer blocks; /* ZUndoBlock[capacity] */
    dsa_pointer open;   /* BlockNumber[MaxBackends]: each backend's latest block */

    uint64 written_blocks;
    uint64 discarded_blocks;
    uint64 events[ZUNDO_COUNT_END];
    TimestampTz last_discard_time;
    TimestampTz last_warning_time; /* not locked: a second warning does no harm */
    TimestampTz reset_time;
} ZUndoSpace;

/* Finds or makes the entry for an undo file. `meta` is what its meta page says. */
extern ZUndoSpace *zspace_attach(Relation file, const ZUndoMeta *meta);

/* The caller holds `lock`. */
static inline ZUndoBlock *zspace_blocks(ZUndoSpace *space)
{
    return dsa_get_address(zshmem_area(), space->blocks);
}

/*
 * Takes the lowest free block, which stays in use while `xid` is at or above the mark. A block
 * for records, asked for with `closings`, closes the backend's previous one, and is open while
 * `closings` keeps the value given.
 */
extern BlockNumber zspace_allocate(ZUndoSpace *space, Relation file, ZXid xid, uint32 *closings);

extern void zspace_close_all(ZUndoSpace *space);
extern bool zspace_is_used(ZUndoSpace *space, BlockNumber block);

typedef struct ZSpaceScan {
    ZUndoSpace *space;
    uint8 without; /* pass over blocks with these flags... */
    ZXid below;    /* ...and, if this is set, those whose newest xid is not below it */
    BlockNumber block;
    ZUndoBlock entry; /* a copy */
} ZSpaceScan;

/* Moves to the next used block. Returns false at the end of the file. */
extern bool zspace_next(ZSpaceScan *scan);

/* Stores what reading a block showed. */
extern void zspace_update(ZUndoSpace *space, BlockNumber block, const ZUndoBlock *seen);

extern void zspace_free(ZUndoSpace *space, BlockNumber block);

/* Gives free blocks at the end back to the file system, keeping at least `keep` blocks. */
extern void zspace_shrink(ZUndoSpace *space, Relation file, BlockNumber keep);

extern void zspace_reset_counters(ZUndoSpace *space);

/* Returns and resets `high_water`. */
extern BlockNumber zspace_take_high_water(ZUndoSpace *space);

/* Waits until every backend that may have decided to pin a block by an older mark has done so. */
extern void zspace_wait_for_pins(void);

/* A list of ZSharedKey copies: all entries, or those that need a worker. */
extern List *zspace_list(bool needing_worker);
extern void zspace_remove(const ZSharedKey *key);

#endif
