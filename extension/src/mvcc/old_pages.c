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

/* The snapshot that they are for. */
static TransactionId kept_xmax;
static int kept_count;
static TransactionId *kept_running;

static inline bool is_kept_snapshot(Snapshot snapshot)
{
    int count;
    const TransactionId *running = zsnapshot_running(snapshot, &count);

    /* Their number is not enough: a transaction is listed twice while it is being prepared. */
    return added > 0 && snapshot->xmax == kept_xmax && count == kept_count &&
           (count == 0 || memcmp(running, kept_running, count * sizeof(TransactionId)) == 0);
}

static void start_over(Snapshot snapshot)
{
    const TransactionId *running = zsnapshot_running(snapshot, &kept_count);
    Size size = kept_count * sizeof(TransactionId);

    added = 0;
    kept_xmax = snapshot->xmax;
    kept_running =
        kept_running ? repalloc(kept_running, size) : MemoryContextAlloc(TopMemoryContext, size);
    if (size > 0)
        memcpy(kept_running, running, size);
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
        start_over(snapshot);
    Entry *entry = &entries[added % KEPT_PAGES];

    if (entry->page == NULL)
        entry->page = MemoryContextAlloc(TopMemoryContext, sizeof(ZOldPage));
    *entry->page = *page;
    *entry = (Entry){RelationGetRelid(view->rel), view->rel->rd_locator.relNumber, view->block,
                     entry->page};

    added++;
    return entry->page;
}

void zold_pages_forget(void)
{
    added = 0;
}
