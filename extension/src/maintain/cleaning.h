/*
 * The steps that VACUUM and purge share: find the rows that have dead index entries, remove those,
 * and then release the rows. Hold the table's ShareUpdateExclusiveLock, and no short one.
 */
#ifndef ZHEAP_MAINTAIN_CLEANING_H
#define ZHEAP_MAINTAIN_CLEANING_H

#include "maintain/stale.h"
#include "maintain/tidset.h"
#include "mvcc/prune.h"

#include "access/genam.h"
#include "utils/memutils.h"

typedef struct ZCleaning {
    Relation rel;
    ZUndo *undo;
    ZCounters *counters;
    BufferAccessStrategy strategy;
    ZPruneTask task;
    Buffer map;

    /* If set, it is called often, even under an index page's lock, and may raise an error. */
    void (*give_way)(Relation rel);

    Relation *indexes;
    int nindexes;
    IndexBulkDeleteResult **index_stats;

    uint64 made_visible;
    BlockNumber
        mapped_first; /* the pages whose free space the map's upper levels have yet to learn */
    BlockNumber mapped_end;
} ZCleaning;

/* What a scan has found. It refers to no open relation, so it can outlast the transaction. */
typedef struct ZGarbage {
    MemoryContext memory;
    ZTidSet *dead;
    uint64 ndead;
    ZStaleRows *stale;
    uint64 nstale;
    BlockNumber first_block;

    /* A standby's snapshots that miss either of these may need the entries. */
    ZXid conflict;
    ZXid cleanup_bound;
} ZGarbage;

/* Opens the indexes too. The caller may then change `task`, and set `give_way`. */
extern ZCleaning zcleaning_begin(Relation rel, BufferAccessStrategy strategy);
extern void zcleaning_end(ZCleaning *cleaning);

/* Finishes with both maps, as is needed before the table is cut shorter. */
extern void zcleaning_end_pages(ZCleaning *cleaning);

/* Takes interrupts, gives way, and sleeps if the cost limit says so. */
extern void zcleaning_pause(ZCleaning *cleaning);

/* The first page from `block` on that is not all-visible, or else `end`. */
extern BlockNumber zcleaning_next_page(ZCleaning *cleaning, BlockNumber block, BlockNumber end);

/*
 * Locks and compacts a page that comes after all so far, and adds its rows to `garbage`, unless
 * that is NULL. zcleaning_close_page then tells the maps, and unlocks it.
 */
extern ZPruneResult zcleaning_open_page(ZCleaning *cleaning, ZGarbage *garbage, BlockNumber block,
                                        ZView *view);
extern void zcleaning_close_page(ZCleaning *cleaning, ZView *view, const ZPruneResult *result);

/* Call before entries are removed: an index's own WAL cancels no query on a standby. */
extern void zcleaning_warn_standbys(ZCleaning *cleaning, const ZGarbage *garbage);

/* Reads every index that has dead entries. Returns how many it has removed. */
extern uint64 zcleaning_bulk_delete(ZCleaning *cleaning, ZGarbage *garbage);

/* Lets an index finish its bulk deletion, recycle pages or summarize. Returns its statistics, or
 * NULL. */
extern IndexBulkDeleteResult *zcleaning_tidy_index(ZCleaning *cleaning, int index, double rows,
                                                   bool estimated);

/* Frees the dead rows and settles the stale ones. No scan may still have one of their old entries.
 */
extern void zcleaning_release(ZCleaning *cleaning, const ZGarbage *garbage);

/* In a child of the current memory context. */
extern ZGarbage *zgarbage_create(const ZCleaning *cleaning);
extern bool zgarbage_is_full(const ZGarbage *garbage, Size bytes);

static inline uint64 zgarbage_rows(const ZGarbage *garbage)
{
    return garbage->ndead + garbage->nstale;
}

static inline void zgarbage_free(ZGarbage *garbage)
{
    MemoryContextDelete(garbage->memory);
}

#endif
