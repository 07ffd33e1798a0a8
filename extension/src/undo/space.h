/*
 * Which blocks of an undo file are in use. This lives in shared memory only: after a restart every
 * block counts as used until a round of discard has read it.
 */
#ifndef ZHEAP_UNDO_SPACE_H
#define ZHEAP_UNDO_SPACE_H

#include "shared/locks.h"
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

#define ZHOLD_SAMPLES 32

/* The recent past of the horizon, which the mark follows while standbys are attached. */
typedef struct ZStandbyHold {
    bool has_begun; /* since the server started */
    int count;
    struct {
        TimestampTz time;
        ZXid horizon;
    } samples[ZHOLD_SAMPLES]; /* newest first */
} ZStandbyHold;

typedef struct ZUndoSpace {
    ZSharedKey key;

    /* Read by every access to a table, and written once a round. */
    pg_atomic_uint64 mark;
    pg_atomic_uint64 lost;
    pg_atomic_uint32 closings; /* of all open blocks at once; written under `lock` */
    pg_atomic_uint32 lists;    /* counts changes to the meta page's lists */
    XLogRecPtr meta_lsn;
    bool meta_written;               /* since the server started */
    pg_atomic_uint64 standby_floor;  /* the mark stays at or below this for standbys; 0 if not */
    pg_atomic_uint64 pruned_lsn;     /* compaction has relied on asynchronous commits up to here */
    pg_atomic_uint64 cleanup_logged; /* the highest bound that zlog_cleanup has logged */
    char padding[PG_CACHE_LINE_SIZE];

    LWLock file_lock; /* for changing the file's length; taken before `lock` */
    LWLock lock;      /* for all that follows */
    bool loaded;
    bool wants_worker; /* even with no block in use */
    BlockNumber nblocks;
    BlockNumber nused;
    BlockNumber nclean;
    BlockNumber first_free; /* no block below is free */
    BlockNumber high_water; /* above the highest block allocated since it was last reset */
    BlockNumber capacity;
    dsa_pointer blocks; /* ZUndoBlock[capacity] */
    dsa_pointer open;   /* BlockNumber[MaxBackends]: each backend's latest block */

    ZRollbackProgress rollbacks[ZROLLBACKS_TRACKED];

    /* Under the discard lock instead. */
    ZXid unswept; /* undo of xids up to this may be missing without a trace; 0 if none is */
    ZSweep sweep;
    ZStandbyHold hold;
    bool has_noted_tables; /* for purge, since the server started */

    /* Not locked: a second warning or an early visit does no harm. */
    TimestampTz last_warning_time;
    TimestampTz last_visit_time; /* of a worker */
    BlockNumber used_after_visit;
} ZUndoSpace;

/* Finds or makes the entry for an undo file. It is of no use until it is `loaded`. */
extern ZUndoSpace *zspace_attach(Relation file);

/* Fills the entry from the meta page, unless someone else has. `emptied` asks for a sweep. */
extern void zspace_load(ZUndoSpace *space, Relation file, const ZUndoMeta *meta, bool emptied);

/* The caller holds `lock`. */
static inline ZUndoBlock *zspace_blocks(ZUndoSpace *space)
{
    return dsa_get_address(zshmem_area(), space->blocks);
}

/*
 * Takes the lowest free block, or returns InvalidBlockNumber. The block stays in use while `xid` is
 * at or above the mark. Ask for a block of records with `closings`: that closes the backend's last
 * one, and the new one is open for as long as the space's `closings` keeps the value stored there.
 */
extern BlockNumber zspace_take_free(ZUndoSpace *space, ZXid xid, uint32 *closings);

/* These follow a change of the file's length. Hold `file_lock`. */
extern void zspace_add_blocks(ZUndoSpace *space, BlockNumber count);
extern void zspace_drop_free_end(ZUndoSpace *space, BlockNumber keep);

/* Stops every backend from adding to the block that it has open. */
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

/* Returns and resets `high_water`. */
extern BlockNumber zspace_take_high_water(ZUndoSpace *space);

/* Waits for the backends that have looked at an older mark, and have yet to pin their block. */
extern void zspace_wait_for_pins(void);

/* What the launcher needs to know of an entry. */
typedef struct ZSpaceSummary {
    ZSharedKey key;
    bool has_work;
    TimestampTz last_visit_time;
    int64 growth; /* of the blocks in use, since then */
} ZSpaceSummary;

/* A list of ZSpaceSummary, for all databases. */
extern List *zspace_list(void);
extern void zspace_remove(const ZSharedKey *key);

#endif
