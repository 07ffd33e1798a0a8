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
#define ZBLOCK_OVERFLOW 0x20 /* it has slots, not records */
#define ZBLOCK_SURVEYED 0x40 /* it was read after it was closed */
#define ZBLOCK_DAMAGED 0x80  /* it may have had aborted records, so the mark must wait */

typedef struct ZUndoBlock {
    ZXid newest;  /* a lower bound, until the block is clean */
    ZXid blocker; /* when last read, the oldest transaction to wait for, or else to roll back */
    dsa_pointer shares; /* its bytes by table; see worker/shares.h */
    int32 owner;        /* process number of the backend that appends to it, or -1 */
    uint8 flags;
} ZUndoBlock;

#define ZROLLBACKS_TRACKED 16

typedef struct ZRollbackProgress {
    ZXid xid; /* 0 if the entry is free */
    TimestampTz start_time;
    BlockNumber done_blocks;
} ZRollbackProgress;

/* How far the search for the aborted changes of damaged blocks has come. */
typedef struct ZSweep {
    ZXid covers; /* transactions below had ended when it began; 0 if there is no search */
    Oid relid;
    Oid file;
    BlockNumber block;
} ZSweep;

typedef struct ZUndoSpace {
    ZSharedKey key;

    /* Read by every access to a table, and written once a round. */
    pg_atomic_uint64 mark;
    pg_atomic_uint64 lost;
    pg_atomic_uint32 closings; /* of all open blocks at once; written under `lock` */
    pg_atomic_uint32 lists;    /* counts changes to the meta page's lists */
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

    ZRollbackProgress rollbacks[ZROLLBACKS_TRACKED];

    ZSweep sweep;                  /* under the discard lock instead */
    TimestampTz last_warning_time; /* not locked: a second warning does no harm */
} ZUndoSpace;

struct ZUndo;

/* Sets up the blocks from `old` on, if any, and records the new length. It is wal/'s to supply. */
extern void (*zspace_log_length)(struct ZUndo *undo, BlockNumber old, BlockNumber length);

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
extern BlockNumber zspace_allocate(struct ZUndo *undo, ZXid xid, uint32 *closings);

extern void zspace_close_all(ZUndoSpace *space);
/* A copy of the block's entry, with no flags if it is free or not there. */
extern ZUndoBlock zspace_entry(ZUndoSpace *space, BlockNumber block);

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

/* Returns what the entry was. */
extern ZUndoBlock zspace_free(ZUndoSpace *space, BlockNumber block);

/* Gives free blocks at the end back to the file system, keeping at least `keep` blocks. */
extern void zspace_shrink(struct ZUndo *undo, BlockNumber keep);

/* Returns and resets `high_water`. */
extern BlockNumber zspace_take_high_water(ZUndoSpace *space);

/* Waits until every backend that may have decided to pin a block by an older mark has done so. */
extern void zspace_wait_for_pins(void);

/* A list of ZSharedKey copies: all entries, or those that need a worker. */
extern List *zspace_list(bool needing_worker);
extern void zspace_remove(const ZSharedKey *key);

#endif
