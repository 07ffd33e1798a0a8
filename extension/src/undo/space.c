#include "undo/space.h"

#include "shared/dbstats.h"
#include "shared/stop.h"
#include "undo/store.h"

#include "access/xlog.h"
#include "catalog/storage_xlog.h"

#define MAX_EXTENSION 64

/* Writers should not wait for a scan of a huge file. */
#define BLOCKS_PER_LOCK 16384

void (*zspace_log_length)(ZUndo *undo, BlockNumber old, BlockNumber length);

static dshash_table *table(void)
{
    return zshmem_hash(ZHASH_UNDO, sizeof(ZUndoSpace));
}

/* The caller holds `lock` exclusively. */
static void ensure_capacity(ZUndoSpace *space, BlockNumber nblocks)
{
    if (nblocks <= space->capacity)
        return;

    dsa_area *area = zshmem_area();
    BlockNumber capacity = Max(nblocks + nblocks / 2, 256);
    dsa_pointer larger =
        dsa_allocate_extended(area, capacity * sizeof(ZUndoBlock), DSA_ALLOC_HUGE | DSA_ALLOC_ZERO);

    if (space->capacity > 0) {
        memcpy(dsa_get_address(area, larger), zspace_blocks(space),
               space->nblocks * sizeof(ZUndoBlock));
        dsa_free(area, space->blocks);
    }
    space->blocks = larger;
    space->capacity = capacity;
}

/* The length is read from a newly opened file: open segments may have been cut off since. */
static BlockNumber file_length(Relation file)
{
    smgrrelease(RelationGetSmgr(file));
    return smgrnblocks(RelationGetSmgr(file), MAIN_FORKNUM);
}

/*
 * The catalog calls unlogged undo permanent, as no materialized view can be anything else. Recovery
 * goes by the init fork alone, and so empties it together with the unlogged tables.
 */
static void ensure_init_fork(Relation file)
{
    if (smgrexists(RelationGetSmgr(file), INIT_FORKNUM))
        return;
    smgrcreate(RelationGetSmgr(file), INIT_FORKNUM, false);
    log_smgrcreate(&file->rd_locator, INIT_FORKNUM);
    smgrimmedsync(RelationGetSmgr(file), INIT_FORKNUM);
    XLogFlush(XactLastRecEnd);
}

/* An extension that ran out of disk, or met a crash, may have got part of the way. */
static void fill_up_to(Relation file, BlockNumber length)
{
    BlockNumber present = file_length(file);

    if (present < length)
        compat_extend(RelationGetSmgr(file), present, (int)(length - present));
}

static void load(ZUndoSpace *space, Relation file, const ZUndoMeta *meta)
{
    BlockNumber nblocks = meta->length;

    /* Blocks that have been cut off come back as zeroes, to be found damaged. */
    fill_up_to(file, nblocks);
    ensure_capacity(space, Max(nblocks, 1));
    space->open = dsa_allocate0(zshmem_area(), MaxBackends * sizeof(BlockNumber));
    for (BlockNumber block = 1; block < nblocks; block++)
        zspace_blocks(space)[block] =
            (ZUndoBlock){.owner = -1, .flags = ZBLOCK_USED | ZBLOCK_CLOSED};
    space->nblocks = nblocks;
    space->first_free = Max(nblocks, 1);
    space->nused = space->first_free - 1;
    pg_atomic_write_u64(&space->mark, meta->mark);
    pg_atomic_write_u64(&space->lost, meta->lost);
    space->loaded = true;
}

ZUndoSpace *zspace_attach(Relation file, const ZUndoMeta *meta)
{
    ZSharedKey key = {MyDatabaseId, RelationGetRelid(file), file->rd_locator.relNumber};
    bool found;
    ZUndoSpace *space = dshash_find_or_insert(table(), &key, &found);

    if (!found) {
        *space = (ZUndoSpace){.key = key};
        pg_atomic_init_u64(&space->mark, 0);
        pg_atomic_init_u64(&space->lost, 0);
        pg_atomic_init_u32(&space->closings, 0);
        pg_atomic_init_u32(&space->lists, 0);
        LWLockInitialize(&space->file_lock, zheap_shmem->tranche);
        LWLockInitialize(&space->lock, zheap_shmem->tranche);
    }
    dshash_release_lock(table(), space);

    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    if (!space->loaded)
        load(space, file, meta);
    LWLockRelease(&space->lock);
    return space;
}

static BlockNumber take_free(ZUndoSpace *space, ZXid xid, uint32 *closings)
{
    BlockNumber taken = InvalidBlockNumber;

    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    ZUndoBlock *blocks = zspace_blocks(space);
    BlockNumber *open = (BlockNumber *)dsa_get_address(zshmem_area(), space->open) + MyProcNumber;

    while (space->first_free < space->nblocks && blocks[space->first_free].flags != 0)
        space->first_free++;
    if (space->first_free < space->nblocks) {
        taken = space->first_free++;
        if (closings) {
            *closings = pg_atomic_read_u32(&space->closings);
            if (*open < space->nblocks && blocks[*open].flags &&
                blocks[*open].owner == MyProcNumber)
                blocks[*open].flags |= ZBLOCK_CLOSED;
            *open = taken;
        }
        blocks[taken] = (ZUndoBlock){.newest = xid,
                                     .blocker = xid,
                                     .owner = closings ? MyProcNumber : -1,
                                     .flags = ZBLOCK_USED | (closings ? 0 : ZBLOCK_OVERFLOW)};
        space->nused++;
        space->high_water = Max(space->high_water, taken + 1);
    }
    LWLockRelease(&space->lock);
    return taken;
}

static void extend(ZUndo *undo)
{
    ZUndoSpace *space = undo->space;
    /* Whoever held the lock has changed the length; the caller looks again. */
    if (!LWLockAcquireOrWait(&space->file_lock, LW_EXCLUSIVE))
        return;

    BlockNumber nblocks = space->nblocks;
    BlockNumber count = nblocks == 0 ? 1 : Min(nblocks / 16 + 2, MAX_EXTENSION);

    if (!RelationIsPermanent(undo->file))
        ensure_init_fork(undo->file);
    fill_up_to(undo->file, nblocks + count);
    zstop("undo-extend");
    zspace_log_length(undo, nblocks, nblocks + count);
    /* A meta page of zeroes is valid only while it is alone. */
    if (nblocks == 0)
        XLogFlush(space->meta_lsn);

    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    ensure_capacity(space, nblocks + count);
    space->nblocks += count;
    LWLockRelease(&space->lock);
    LWLockRelease(&space->file_lock);
}

BlockNumber zspace_allocate(ZUndo *undo, ZXid xid, uint32 *closings)
{
    BlockNumber block;

    while ((block = take_free(undo->space, xid, closings)) == InvalidBlockNumber)
        extend(undo);
    zdbstats_count(ZDB_WRITTEN_BLOCKS, 1);
    return block;
}

void zspace_close_all(ZUndoSpace *space)
{
    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    ZUndoBlock *blocks = zspace_blocks(space);

    pg_atomic_fetch_add_u32(&space->closings, 1);
    for (BlockNumber block = 1; block < space->nblocks; block++)
        if (blocks[block].flags && blocks[block].owner >= 0)
            blocks[block].flags |= ZBLOCK_CLOSED;
    LWLockRelease(&space->lock);
}

ZUndoBlock zspace_entry(ZUndoSpace *space, BlockNumber block)
{
    LWLockAcquire(&space->lock, LW_SHARED);
    ZUndoBlock entry = block < space->nblocks ? zspace_blocks(space)[block] : (ZUndoBlock){0};

    LWLockRelease(&space->lock);
    return entry;
}

bool zspace_next(ZSpaceScan *scan)
{
    ZUndoSpace *space = scan->space;

    LWLockAcquire(&space->lock, LW_SHARED);
    ZUndoBlock *blocks = zspace_blocks(space);

    while (++scan->block < space->nblocks) {
        scan->entry = blocks[scan->block];
        if (scan->entry.flags != 0 && !(scan->entry.flags & scan->without) &&
            (scan->below == 0 || scan->entry.newest < scan->below)) {
            LWLockRelease(&space->lock);
            return true;
        }
        if (scan->block % BLOCKS_PER_LOCK == 0) {
            LWLockRelease(&space->lock);
            LWLockAcquire(&space->lock, LW_SHARED);
            blocks = zspace_blocks(space);
        }
    }
    LWLockRelease(&space->lock);
    return false;
}

void zspace_update(ZUndoSpace *space, BlockNumber block, const ZUndoBlock *seen)
{
    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    ZUndoBlock *entry = &zspace_blocks(space)[block];

    entry->newest = seen->newest;
    entry->blocker = seen->blocker;
    entry->shares = seen->shares;
    entry->flags = seen->flags | (entry->flags & ZBLOCK_CLOSED);
    LWLockRelease(&space->lock);
}

ZUndoBlock zspace_free(ZUndoSpace *space, BlockNumber block)
{
    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    ZUndoBlock entry = zspace_blocks(space)[block];

    Assert(entry.flags & ZBLOCK_USED);
    zspace_blocks(space)[block] = (ZUndoBlock){0};
    space->first_free = Min(space->first_free, block);
    space->nused--;
    LWLockRelease(&space->lock);
    zdbstats_count(ZDB_DISCARDED_BLOCKS, 1);
    return entry;
}

BlockNumber zspace_take_high_water(ZUndoSpace *space)
{
    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    BlockNumber result = space->high_water;

    space->high_water = 0;
    LWLockRelease(&space->lock);
    return result;
}

void zspace_wait_for_pins(void)
{
    for (int i = 0; i < ZHEAP_PIN_LOCKS; i++) {
        LWLockAcquire(&zheap_shmem->pin_locks[i].lock, LW_EXCLUSIVE);
        LWLockRelease(&zheap_shmem->pin_locks[i].lock);
    }
}

void zspace_shrink(ZUndo *undo, BlockNumber keep)
{
    ZUndoSpace *space = undo->space;
    Relation file = undo->file;
    LWLockAcquire(&space->file_lock, LW_EXCLUSIVE);
    LWLockAcquire(&space->lock, LW_EXCLUSIVE);
    BlockNumber before = space->nblocks;

    while (space->nblocks > Max(keep, 1) && zspace_blocks(space)[space->nblocks - 1].flags == 0)
        space->nblocks--;
    space->first_free = Min(space->first_free, Max(space->nblocks, 1));
    LWLockRelease(&space->lock);

    if (space->nblocks < before)
        zspace_log_length(undo, before, space->nblocks);
    if (space->nblocks > 0 && space->nblocks < file_length(file)) {
        zspace_wait_for_pins();
        /* The new length, and the mark that freed the blocks, must outlast them. */
        XLogFlush(space->meta_lsn);
        zstop("shrink-before");
        RelationTruncate(file, space->nblocks);
        zstop("shrink-after");
    }
    LWLockRelease(&space->file_lock);
}

List *zspace_list(bool needing_worker)
{
    List *keys = NIL;
    dshash_seq_status scan;
    ZUndoSpace *space;

    dshash_seq_init(&scan, table(), false);
    while ((space = dshash_seq_next(&scan)) != NULL) {
        if (!needing_worker || space->nblocks > 1 || space->wants_worker)
            keys =
                lappend(keys, memcpy(palloc(sizeof(ZSharedKey)), &space->key, sizeof(ZSharedKey)));
    }
    dshash_seq_term(&scan);
    return keys;
}

void zspace_remove(const ZSharedKey *key)
{
    ZUndoSpace *space = dshash_find(table(), key, true);

    if (space == NULL)
        return;
    for (BlockNumber block = 1; block < space->nblocks; block++)
        if (DsaPointerIsValid(zspace_blocks(space)[block].shares))
            dsa_free(zshmem_area(), zspace_blocks(space)[block].shares);
    if (DsaPointerIsValid(space->blocks))
        dsa_free(zshmem_area(), space->blocks);
    if (DsaPointerIsValid(space->open))
        dsa_free(zshmem_area(), space->open);
    dshash_delete_entry(table(), space);
}
