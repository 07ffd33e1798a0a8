#include "mvcc/old_pages.h"

#include "utils/memutils.h"

#define KEPT_PAGES 64
#define COSTLY_STEPS 256

typedef struct Entry {
    Oid relid;
    Oid file;
    BlockNumber block;
    ZOldPage *page;
} Entry;

static Entry entries[KEPT_PAGES];
static uint64 added;

/* Transactions below xmax only ever end, so their number tells two such snapshots apart. */
static TransactionId kept_xmax;
static uint32 kept_running;

static inline uint32 running_count(Snapshot snapshot)
{
    return snapshot->takenDuringRecovery ? (uint32)snapshot->subxcnt : snapshot->xcnt;
}

static inline bool is_kept_snapshot(Snapshot snapshot)
{
    return added > 0 && snapshot->xmax == kept_xmax && running_count(snapshot) == kept_running;
}

const ZOldPage *zold_page_find(ZView *view, Snapshot snapshot)
{
    if (likely(!is_kept_snapshot(snapshot)))
        return NULL;
    for (const Entry *entry = entries; entry < entries + Min(added, KEPT_PAGES); entry++)
        if (entry->block == view->block && entry->relid == RelationGetRelid(view->rel) &&
            entry->file == view->rel->rd_locator.relNumber)
            return zhistory_has_own(view) ? NULL : entry->page;
    return NULL;
}

bool zold_page_is_due(ZView *view, const ZHistory *history)
{
    return history->steps >= COSTLY_STEPS && view->undo->kind != ZUNDO_TEMP &&
           !zhistory_has_own(view);
}

const ZOldPage *zold_page_keep(ZView *view, Snapshot snapshot, const ZOldPage *page)
{
    if (!is_kept_snapshot(snapshot))
        added = 0;
    Entry *entry = &entries[added % KEPT_PAGES];

    if (entry->page == NULL)
        entry->page = MemoryContextAlloc(TopMemoryContext, sizeof(ZOldPage));
    *entry->page = *page;
    *entry = (Entry){RelationGetRelid(view->rel), view->rel->rd_locator.relNumber, view->block,
                     entry->page};
    kept_xmax = snapshot->xmax;
    kept_running = running_count(snapshot);
    added++;
    return entry->page;
}

void zold_pages_forget(void)
{
    added = 0;
}
