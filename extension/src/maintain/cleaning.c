/*
 * Visiting a table's pages before and after their index entries go, and the bulk pass between.
 *
 * A dead row keeps its space until it is released, so that its page is written only once.
 */
#include "maintain/cleaning.h"

#include "mvcc/extend.h"
#include "mvcc/loss.h"
#include "mvcc/overtaken.h"
#include "mvcc/rollback.h"
#include "row/tag.h"
#include "wal/log.h"

#include "access/amapi.h"
#include "catalog/pg_am.h"
#include "storage/freespace.h"
#include "storage/procarray.h"

#define ENTRIES_PER_CHECK 4096

ZCleaning zcleaning_begin(Relation rel, BufferAccessStrategy strategy)
{
    ZAssert(CheckRelationLockedByMe(rel, ShareUpdateExclusiveLock, true));
    ZCleaning cleaning = {
        .rel = rel,
        .undo = zundo_for(rel),
        .counters = zcounters_for(RelationGetRelid(rel), NULL),
        .strategy = strategy,
        .mapped_first = InvalidBlockNumber,
        .task.depth = zprune_is_unindexed(rel) ? ZDEPTH_POINTER : ZDEPTH_NOTHING,
    };

    vac_open_indexes(rel, RowExclusiveLock, &cleaning.nindexes, &cleaning.indexes);
    cleaning.index_stats = palloc0(cleaning.nindexes * sizeof(IndexBulkDeleteResult *));
    /* This brings the horizon up to date. */
    GetOldestNonRemovableTransactionId(rel);
    return cleaning;
}

void zcleaning_end_pages(ZCleaning *cleaning)
{
    if (BufferIsValid(cleaning->map))
        ReleaseBuffer(cleaning->map);
    if (cleaning->mapped_end > 0)
        FreeSpaceMapVacuumRange(cleaning->rel, cleaning->mapped_first, cleaning->mapped_end);
    cleaning->map = InvalidBuffer;
    cleaning->mapped_first = InvalidBlockNumber;
    cleaning->mapped_end = 0;
}

void zcleaning_end(ZCleaning *cleaning)
{
    zcleaning_end_pages(cleaning);
    vac_close_indexes(cleaning->nindexes, cleaning->indexes, NoLock);
}

void zcleaning_pause(ZCleaning *cleaning)
{
    ZAssert(zlock_holds_none());
    compat_vacuum_delay();
    if (cleaning->give_way != NULL)
        cleaning->give_way(cleaning->rel);
}

BlockNumber zcleaning_next_page(ZCleaning *cleaning, BlockNumber block, BlockNumber end)
{
    while (block < end && VM_ALL_VISIBLE(cleaning->rel, block, &cleaning->map))
        block = zwal_skip_vm_bits(BufferGetPage(cleaning->map), block);
    return Min(block, end);
}

ZGarbage *zgarbage_create(const ZCleaning *cleaning)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap garbage", ALLOCSET_START_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    ZGarbage *garbage = palloc0(sizeof(ZGarbage));

    garbage->memory = memory;
    garbage->dead = ztidset_create();
    garbage->stale = zstale_create(cleaning->indexes, cleaning->nindexes);
    garbage->first_block = InvalidBlockNumber;
    MemoryContextSwitchTo(caller);
    return garbage;
}

bool zgarbage_is_full(const ZGarbage *garbage, Size bytes)
{
    return ztidset_size(garbage->dead) + zstale_size(garbage->stale) >= Min(bytes, MaxAllocSize);
}

static void collect(ZGarbage *garbage, ZView *view, const ZPruneResult *result, bool by_mark)
{
    int nstale =
        result->stale > 0 ? zstale_add_page(garbage->stale, view, by_mark, &garbage->conflict) : 0;

    if (result->ndead > 0)
        ztidset_add(garbage->dead, view->block, &result->dead);
    if (result->removed > 0 && result->ndead > 0) {
        ZXid conflict = zprune_narrow_conflict(view, &result->dead, result->newest_seen);

        garbage->conflict = Max(garbage->conflict, conflict);
    }
    if (result->ndead + nstale > 0) {
        garbage->cleanup_bound = Max(garbage->cleanup_bound, zovertaken_bound(view));
        garbage->first_block = Min(garbage->first_block, view->block);
    }
    garbage->ndead += result->ndead;
    garbage->nstale += nstale;
}

static void lock_page(ZCleaning *cleaning, BlockNumber block, ZView *view)
{
    zcleaning_pause(cleaning);
    /* As on heap, the map grows now, and not in a later VACUUM that may find the disk full. */
    visibilitymap_pin(cleaning->rel, block, &cleaning->map);
    Buffer buffer = zbuffer_read(cleaning->rel, block, cleaning->strategy);

    zpage_prefetch(BufferGetPage(buffer));
    zview_lock(view, cleaning->rel, cleaning->undo, buffer, BUFFER_LOCK_EXCLUSIVE);
    zrollback_page(view);
}

ZPruneResult zcleaning_open_page(ZCleaning *cleaning, ZGarbage *garbage, BlockNumber block,
                                 ZView *view)
{
    lock_page(cleaning, block, view);
    if (PageIsNew(view->page))
        return (ZPruneResult){0};
    ZPruneResult result = zprune(view, &cleaning->task, cleaning->counters);

    if (garbage != NULL)
        collect(garbage, view, &result, cleaning->task.by_mark);
    return result;
}

void zcleaning_close_page(ZCleaning *cleaning, ZView *view, const ZPruneResult *result)
{
    Size space = zpage_free_space(view->page, 0);
    bool is_clean = result->stale == 0 && result->ndead == 0;
    bool is_blank = PageIsNew(view->page);

    if (result->all_visible && is_clean)
        cleaning->made_visible += zprune_set_all_visible(view, result->newest_seen);
    zview_close(view);
    /* A page that waits for its rows' release is noted then. */
    if (result->removed > 0 && !result->has_changed)
        return;
    if (is_blank && zextend_is_spare(cleaning->rel, view->block))
        return;
    RecordPageWithFreeSpace(cleaning->rel, view->block, space);
    cleaning->mapped_first = Min(cleaning->mapped_first, view->block);
    cleaning->mapped_end = Max(cleaning->mapped_end, view->block + 1);
}

void zcleaning_warn_standbys(ZCleaning *cleaning, const ZGarbage *garbage)
{
    ZView view;

    zlog_cleanup(cleaning->undo, garbage->cleanup_bound);
    if (garbage->conflict == 0)
        return;
    zview_open(&view, cleaning->rel, cleaning->undo, garbage->first_block, BUFFER_LOCK_EXCLUSIVE,
               NULL);
    zprune_log_conflict(&view, garbage->conflict);
    zview_close(&view);
}

typedef struct BulkDelete {
    ZCleaning *cleaning;
    ZGarbage *garbage;
    int index;
    uint32 asked;
    uint64 removed;
} BulkDelete;

static bool is_dead_entry(ItemPointer entry, void *state)
{
    BulkDelete *bulk = state;
    const ZGarbage *garbage = bulk->garbage;
    bool is_dead = (garbage->ndead > 0 && ztidset_has(garbage->dead, ztid_plain(*entry))) ||
                   (garbage->nstale > 0 && zstale_is_dead(garbage->stale, bulk->index, *entry));

    if (unlikely(++bulk->asked % ENTRIES_PER_CHECK == 0) && bulk->cleaning->give_way != NULL)
        bulk->cleaning->give_way(bulk->cleaning->rel);
    bulk->removed += is_dead;
    return is_dead;
}

static IndexVacuumInfo index_info(ZCleaning *cleaning, int number, double rows, bool estimated)
{
    IndexVacuumInfo info = {
        .index = cleaning->indexes[number],
        .estimated_count = estimated,
        .message_level = DEBUG2,
        .num_heap_tuples = rows,
        .strategy = cleaning->strategy,
    };

    compat_set_vacuum_table(&info, cleaning->rel);
    return info;
}

uint64 zcleaning_bulk_delete(ZCleaning *cleaning, ZGarbage *garbage)
{
    ZAssert(zlock_holds_none());
    BulkDelete bulk = {cleaning, garbage};

    for (; bulk.index < cleaning->nindexes; bulk.index++) {
        IndexVacuumInfo info =
            index_info(cleaning, bulk.index, cleaning->rel->rd_rel->reltuples, true);
        IndexBulkDeleteResult **stats = &cleaning->index_stats[bulk.index];

        if (garbage->ndead > 0 || zstale_has_entries(garbage->stale, bulk.index))
            *stats = index_bulk_delete(&info, *stats, is_dead_entry, &bulk);
    }
    return bulk.removed;
}

IndexBulkDeleteResult *zcleaning_tidy_index(ZCleaning *cleaning, int index, double rows,
                                            bool estimated)
{
    IndexVacuumInfo info = index_info(cleaning, index, rows, estimated);
    IndexBulkDeleteResult *stats = cleaning->index_stats[index];

    cleaning->index_stats[index] = NULL;
    /* A summary needs every version. Without one, a range is always read. */
    if (compat_index_summarizes(info.index) && zloss_is_recent(cleaning->undo))
        return NULL;
    return index_vacuum_cleanup(&info, stats);
}

static BlockNumber block_of(const ZStaleRow *row)
{
    return row != NULL ? ItemPointerGetBlockNumber(&row->tid) : InvalidBlockNumber;
}

/* The first row from `*number` on that may settle, or NULL. */
static const ZStaleRow *next_settling(const ZGarbage *garbage, int *number)
{
    const ZStaleRow *row;

    while ((row = zstale_row(garbage->stale, *number)) != NULL && !row->settles)
        (*number)++;
    return row;
}

void zcleaning_release(ZCleaning *cleaning, const ZGarbage *garbage)
{
    ZTidCursor dead = {0};
    int stale = 0;

    ztidset_next(garbage->dead, &dead);
    for (;;) {
        BlockNumber block = Min(dead.block, block_of(next_settling(garbage, &stale)));
        ZPruneTask task = cleaning->task;
        ZRowSet settled = {0};
        ZView view;

        if (block == InvalidBlockNumber)
            break;
        lock_page(cleaning, block, &view);
        for (const ZStaleRow *row; block_of(row = next_settling(garbage, &stale)) == block; stale++)
            if (zstale_may_settle(row, &view))
                zrowset_add(&settled, row->tid.ip_posid, 1);
        task.settled = zrowset_bits(&settled);
        if (dead.block == block) {
            task.freed = dead.rows;
            ztidset_next(garbage->dead, &dead);
        }
        ZPruneResult result = zprune(&view, &task, cleaning->counters);

        zcleaning_close_page(cleaning, &view, &result);
    }
}
