/*
 * The array with an entry for each undo block. Each function takes the space's lock itself.
 */
#include "undo/space.h"

#include "shared/xid8.h"
#include "undo/file.h"

/* Writers should not wait for a scan of a huge file. */
#define BLOCKS_PER_LOCK 16384

static dshash_table *table(void)
{
    return zshmem_hash(ZHASH_UNDO, sizeof(ZUndoSpace));
}

/* The caller holds `lock` exclusively. */
static void ensure_capacity(ZUndoSpace *space, BlockNumber nblocks)
{
    ZAssert(zlock_holds_exclusive(ZRANK_SPACE));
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

static void load(ZUndoSpace *space, Relation file, const ZUndoMeta *meta, bool emptied)
{
    ZAssert(zlock_holds_exclusive(ZRANK_SPACE));
    BlockNumber nblocks = meta->length;

    /* Blocks that have been cut off come back as zeroes, to be found damaged. */
    zfile_fill_up_to(file, nblocks);
    /* pg_upgrade brings the blocks, but not this. */
    if (nblocks > 0 && !RelationIsPermanent(file))
        zfile_ensure_init_fork(file);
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
    space->unswept = meta->unswept || emptied ? zxid_next() - 1 : 0;
    space->wants_worker = nblocks > 0 || emptied;
    space->loaded = true;
}

void zspace_load(ZUndoSpace *space, Relation file, const ZUndoMeta *meta, bool emptied)
{
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    if (!space->loaded)
        load(space, file, meta, emptied);
    zunlock(&space->lock);
}

/*
 * The key is the relation's OID, because a move to another tablespace gives it a new file with the
 * same blocks.
 */
ZUndoSpace *zspace_attach(Relation file)
{
    ZSharedKey key = {MyDatabaseId, RelationGetRelid(file)};
    bool found;
    ZUndoSpace *space = dshash_find_or_insert(table(), &key, &found);

    if (!found) {
        *space = (ZUndoSpace){.key = key};
        pg_atomic_init_u64(&space->mark, 0);
        pg_atomic_init_u64(&space->lost, 0);
        pg_atomic_init_u64(&space->standby_floor, 0);
        pg_atomic_init_u64(&space->pruned_lsn, InvalidXLogRecPtr);
        pg_atomic_init_u64(&space->cleanup_logged, 0);
        pg_atomic_init_u32(&space->closings, 0);
        pg_atomic_init_u32(&space->lists, 0);
        LWLockInitialize(&space->file_lock, zheap_shmem->tranche);
        LWLockInitialize(&space->lock, zheap_shmem->tranche);
    }
    dshash_release_lock(table(), space);
    return space;
}

BlockNumber zspace_take_free(ZUndoSpace *space, ZXid xid, uint32 *closings)
{
    ZAssert(space->loaded && xid != 0);
    BlockNumber taken = InvalidBlockNumber;

    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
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
        ZAssert(taken != ZUNDO_META_BLOCK && space->nused < space->nblocks);
        space->high_water = Max(space->high_water, taken + 1);
    }
    zunlock(&space->lock);
    return taken;
}

void zspace_add_blocks(ZUndoSpace *space, BlockNumber count)
{
    ZAssert(zlock_holds_exclusive(ZRANK_FILE_LENGTH));
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    ensure_capacity(space, space->nblocks + count);
    space->nblocks += count;
    space->wants_worker = true;
    zunlock(&space->lock);
}

void zspace_drop_free_end(ZUndoSpace *space, BlockNumber keep)
{
    ZAssert(zlock_holds_exclusive(ZRANK_FILE_LENGTH));
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    while (space->nblocks > Max(keep, 1) && zspace_blocks(space)[space->nblocks - 1].flags == 0)
        space->nblocks--;
    space->first_free = Min(space->first_free, Max(space->nblocks, 1));
    zunlock(&space->lock);
}

void zspace_close_all(ZUndoSpace *space)
{
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    ZUndoBlock *blocks = zspace_blocks(space);

    pg_atomic_fetch_add_u32(&space->closings, 1);
    for (BlockNumber block = 1; block < space->nblocks; block++)
        if (blocks[block].flags && blocks[block].owner >= 0)
            blocks[block].flags |= ZBLOCK_CLOSED;
    zunlock(&space->lock);
}

ZUndoBlock zspace_entry(ZUndoSpace *space, BlockNumber block)
{
    zlock(&space->lock, LW_SHARED, ZRANK_SPACE);
    ZUndoBlock entry = block < space->nblocks ? zspace_blocks(space)[block] : (ZUndoBlock){0};

    zunlock(&space->lock);
    return entry;
}

bool zspace_next(ZSpaceScan *scan)
{
    ZUndoSpace *space = scan->space;

    zlock(&space->lock, LW_SHARED, ZRANK_SPACE);
    ZUndoBlock *blocks = zspace_blocks(space);

    while (++scan->block < space->nblocks) {
        scan->entry = blocks[scan->block];
        if (scan->entry.flags != 0 && !(scan->entry.flags & scan->without) &&
            (scan->below == 0 || scan->entry.newest < scan->below)) {
            zunlock(&space->lock);
            return true;
        }
        if (scan->block % BLOCKS_PER_LOCK == 0) {
            zunlock(&space->lock);
            zlock(&space->lock, LW_SHARED, ZRANK_SPACE);
            blocks = zspace_blocks(space);
        }
    }
    zunlock(&space->lock);
    return false;
}

void zspace_update(ZUndoSpace *space, BlockNumber block, const ZUndoBlock *seen)
{
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    ZUndoBlock *entry = &zspace_blocks(space)[block];

    ZAssert(block < space->nblocks && (entry->flags & seen->flags & ZBLOCK_USED));
    space->nclean += ((seen->flags & ZBLOCK_CLEAN) != 0) - ((entry->flags & ZBLOCK_CLEAN) != 0);
    entry->newest = seen->newest;
    entry->blocker = seen->blocker;
    entry->shares = seen->shares;
    entry->flags = seen->flags | (entry->flags & ZBLOCK_CLOSED);
    zunlock(&space->lock);
}

ZUndoBlock zspace_free(ZUndoSpace *space, BlockNumber block)
{
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    ZUndoBlock entry = zspace_blocks(space)[block];

    ZAssert(entry.flags & ZBLOCK_USED);
    zspace_blocks(space)[block] = (ZUndoBlock){0};
    space->first_free = Min(space->first_free, block);
    ZAssert(space->nused > 0 && space->nclean <= space->nused);
    space->nused--;
    space->nclean -= (entry.flags & ZBLOCK_CLEAN) != 0;
    zunlock(&space->lock);
    return entry;
}

BlockNumber zspace_take_high_water(ZUndoSpace *space)
{
    zlock(&space->lock, LW_EXCLUSIVE, ZRANK_SPACE);
    BlockNumber result = space->high_water;

    space->high_water = 0;
    zunlock(&space->lock);
    return result;
}

void zspace_wait_for_pins(void)
{
    for (int i = 0; i < ZHEAP_PIN_LOCKS; i++) {
        zlock(&zheap_shmem->pin_locks[i].lock, LW_EXCLUSIVE, ZRANK_PINS);
        zunlock(&zheap_shmem->pin_locks[i].lock);
    }
}

List *zspace_list(void)
{
    List *summaries = NIL;
    dshash_seq_status scan;
    ZUndoSpace *space;

    dshash_seq_init(&scan, table(), false);
    while ((space = dshash_seq_next(&scan)) != NULL) {
        ZSpaceSummary *summary = palloc(sizeof(ZSpaceSummary));

        *summary = (ZSpaceSummary){.key = space->key,
                                   .has_work = space->nused > 0 || space->wants_worker,
                                   .last_visit_time = space->last_visit_time,
                                   .growth = (int64)space->nused - space->used_after_visit};
        summaries = lappend(summaries, summary);
    }
    dshash_seq_term(&scan);
    return summaries;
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
