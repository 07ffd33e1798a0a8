/*
 * Judging all of a page's deleted and unborn rows at once, and telling whether that still holds for
 * a later scan.
 */
#include "mvcc/gone.h"

#include "mvcc/history.h"
#include "mvcc/own.h"
#include "mvcc/prune.h"
#include "mvcc/serializable.h"
#include "shared/freed.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "utils/memutils.h"

/* Most scans meet fewer, and need no memory for them. */
#define FIRST_MISSES 16

/* So many visits cost as much as judging the whole page. */
#define PAGE_MISSES 8

/* Enough for the pages that concurrent writers have filled side by side. */
#define FEWEST_PAGES 128
#define EVICTED_ONE_IN 8

/* Enough for an insert, a lock, an update and a delete of each row. */
#define UNBORN_STEPS (4 * ZPAGE_PLAIN_ROWS)

/* SERIALIZABLE must hear of the inserter of each unborn row that it passes. Other rows have 0. */
typedef struct Inserters {
    TransactionId top[ZPAGE_PLAIN_ROWS + 1];
} Inserters;

typedef struct GonePage {
    Oid relid;
    Oid file;
    BlockNumber block;
    uint8 misses;
    bool is_filled;
    uint64 scan; /* the last one for which the rows were found to hold */

    /* How things stood when it was judged. */
    bool lasts;          /* beyond that scan */
    ZXid oldest;         /* of the deleters; 0 if no row is deleted */
    ZXid first_inserter; /* of the unborn rows, and the next after it; 0 for none */
    ZXid second_inserter;
    bool has_own;
    CommandId cid;
    ZXid xmax;
    uint64 freed;
    uint64 changes;
    uint64 epoch;

    ZRowSet rows;
    bool names_inserters;
    Inserters *inserters; /* stays in this place of the table, whatever page has it; or NULL */
} GonePage;

static GonePage *pages;
static uint32 npages; /* a power of 2 */
static uint32 evictions;
static Size inserters_bytes;
static uint64 last_scan;
static uint64 epoch; /* ends when what our own transaction has done may stop counting */

/* Rows whose entries can be marked as dead are left out, so that they still get their visit. */
static void find_deleted(GonePage *page, ZView *view, const ZRowSet *missed)
{
    ZLens lens = zlens_horizon(zview_horizon(view), 0);
    bool all_needed = !zprune_is_due(view, lens.horizon);
    ZRowSet needed = {0};

    if (!all_needed)
        all_needed = !zhistory_name_rows(view, lens, &needed);
    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(view->page); offset++)
        if (zpage_has_row(view->page, offset) && zrow_is_deleted(zview_row(view, offset)) &&
            !zrowset_has(missed, offset) && (all_needed || zrowset_has(&needed, offset)))
            zrowset_add(&page->rows, offset, 1);
}

static void note_inserter(GonePage *page, ZXid top)
{
    if (top == page->first_inserter)
        return;
    if (page->first_inserter == 0 || top < page->first_inserter) {
        page->second_inserter = page->first_inserter;
        page->first_inserter = top;
    } else if (page->second_inserter == 0 || top < page->second_inserter) {
        page->second_inserter = top;
    }
}

/* Returns false if there is no room for them. */
static bool clear_inserters(GonePage *page, const ZView *view)
{
    if (PageGetMaxOffsetNumber(view->page) > ZPAGE_PLAIN_ROWS ||
        (page->inserters == NULL && inserters_bytes >= (Size)work_mem * 1024 / 2))
        return false;
    if (page->inserters == NULL) {
        page->inserters = MemoryContextAlloc(TopMemoryContext, sizeof(Inserters));
        inserters_bytes += GetMemoryChunkSpace(page->inserters);
    }
    memset(page->inserters, 0, sizeof(Inserters));
    return true;
}

/* A row that was updated since has more writers to report, and so keeps its usual visit. */
static void name_inserter(GonePage *page, const ZEvent *event, const ZRowSet *updated)
{
    for (int offset = event->offset; offset < event->offset + event->count; offset++) {
        if (offset > ZPAGE_PLAIN_ROWS || zrowset_has(updated, offset))
            zrowset_remove(&page->rows, offset);
        else
            page->inserters->top[offset] = (TransactionId)event->top;
    }
}

/* Rows whose insert the snapshot misses. Aborted ones are left to be marked as dead. */
static void find_unborn(GonePage *page, ZView *view, Snapshot snapshot, const ZRowSet *missed)
{
    ZLens lens = zlens_snapshot(snapshot, 0);

    lens.rows = missed;
    lens.exact = true;
    lens.limit = UNBORN_STEPS;
    ZHistory *history = zhistory_borrow(view, &lens);
    ZRowSet updated = {0};

    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        if (event->op == ZOP_UPDATE)
            zrowset_add(&updated, event->offset, event->count);
        if (event->op != ZOP_INSERT || event->status == ZXID_MINE || event->status == ZXID_ABORTED)
            continue;
        zrowset_add(&page->rows, event->offset, event->count);
        note_inserter(page, event->top);
        if (page->names_inserters)
            name_inserter(page, event, &updated);
    }
    zhistory_give_back(history);
}

static void judge(GonePage *page, const ZGone *gone, ZView *view)
{
    Snapshot snapshot = gone->snapshot;
    TransactionId oldest = ((PageHeader)view->page)->pd_prune_xid;
    ZRowSet missed = {0};
    bool is_whole = zhistory_name_rows(view, zlens_snapshot(snapshot, 0), &missed);

    page->is_filled = false;
    page->rows = (ZRowSet){0};
    page->oldest = page->first_inserter = page->second_inserter = 0;
    page->lasts = is_whole && !snapshot->takenDuringRecovery;
    if (is_whole)
        find_deleted(page, view, &missed);
    if (zrowset_bits(&page->rows).count > 0) {
        page->lasts &= TransactionIdIsNormal(oldest) && !zprune_is_due(view, zview_horizon(view));
        page->oldest = page->lasts ? zxid_widen(oldest) : 0;
    }
    bool has_missed = is_whole && zrowset_bits(&missed).count > 0;

    page->names_inserters = has_missed && IsolationIsSerializable() && clear_inserters(page, view);
    if (has_missed && (page->names_inserters || !IsolationIsSerializable()))
        find_unborn(page, view, snapshot, &missed);
    page->is_filled = true;
    page->scan = gone->scan;
    page->has_own = zown_may_be_on(view);
    page->cid = snapshot->curcid;
    page->xmax = zxid_widen(snapshot->xmax);
    page->freed = zfreed_count(view->rel);
    page->changes = zpage_tail(view->page)->changes;
    page->epoch = epoch;
}

/* A higher xmax proves a snapshot to be later, unless another session may have supplied it. */
static bool sees_as_much(const GonePage *page, Snapshot snapshot)
{
    ZXid xmax = zxid_widen(snapshot->xmax);

    if ((page->has_own || IsolationUsesXactSnapshot()) && page->epoch != epoch)
        return false;
    return (!page->has_own || snapshot->curcid >= page->cid) &&
           (xmax > page->xmax || (xmax == page->xmax && snapshot->xcnt == 0));
}

static bool misses_as_much(const GonePage *page, Snapshot snapshot)
{
    return page->first_inserter >= zxid_widen(snapshot->xmin) &&
           XidInMVCCSnapshot((TransactionId)page->first_inserter, snapshot) &&
           (page->second_inserter == 0 || page->second_inserter >= zxid_widen(snapshot->xmax)) &&
           (page->names_inserters || !IsolationIsSerializable());
}

/*
 * A line pointer that is freed after this gets a row that the snapshot does not see. Once every
 * snapshot is past a delete, its entry needs a visit, to be marked as dead.
 */
static bool still_holds(const GonePage *page, Relation rel, Snapshot snapshot)
{
    if (!page->lasts || page->freed != zfreed_count(rel) ||
        (page->first_inserter != 0 && !misses_as_much(page, snapshot)))
        return false;
    if (page->oldest == 0 || !sees_as_much(page, snapshot))
        return page->oldest == 0;
    return !GlobalVisTestIsRemovableFullXid(GlobalVisTestFor(zundo_for(rel)->file),
                                            FullTransactionIdFromU64(page->oldest));
}

static inline GonePage *place_of(Oid relid, BlockNumber block)
{
    return &pages[(murmurhash32(relid) + block) & (npages - 1)];
}

static inline bool is_for(const GonePage *page, Relation rel, BlockNumber block)
{
    return page->block == block && page->relid == RelationGetRelid(rel) &&
           page->file == rel->rd_locator.relNumber;
}

static inline void forget(GonePage *page)
{
    page->is_filled = false;
    page->misses = 0;
}

/* NULL unless the page has been judged, and that holds for this scan. */
static inline GonePage *find_page(const ZGone *gone, Relation rel, BlockNumber block)
{
    GonePage *page = place_of(RelationGetRelid(rel), block);

    if (!page->is_filled || !is_for(page, rel, block))
        return NULL;
    if (page->scan != gone->scan && !still_holds(page, rel, gone->snapshot)) {
        forget(page);
        return NULL;
    }
    page->scan = gone->scan;
    return page;
}

bool zgone_look_up(ZGone *gone, Relation rel, ItemPointerData tid)
{
    ZAssert(!IsolationIsSerializable());
    const GonePage *page = find_page(gone, rel, ItemPointerGetBlockNumberNoCheck(&tid));
    bool has = page != NULL && zrowset_has(&page->rows, tid.ip_posid);

    gone->gain += has;
    return has;
}

bool zgone_look_up_locked(ZGone *gone, const ZView *view, OffsetNumber offset)
{
    ZAssert(zview_is_locked(view));
    GonePage *page = find_page(gone, view->rel, view->block);

    if (page == NULL || !zrowset_has(&page->rows, offset) || !zpage_has_row(view->page, offset))
        return false;
    if (page->changes != zpage_tail(view->page)->changes ||
        page->freed != zfreed_count(view->rel)) {
        forget(page);
        return false;
    }
    gone->gain++;
    if (page->names_inserters && offset <= ZPAGE_PLAIN_ROWS &&
        TransactionIdIsValid(page->inserters->top[offset]))
        zserializable_report_writer(view->rel, gone->snapshot, page->inserters->top[offset]);
    return true;
}

/* The table doubles once it has lost a share of its pages while they were in use. */
static void make_room(void)
{
    uint32 count = Max(2 * npages, FEWEST_PAGES);
    GonePage *old = pages;
    uint32 nold = npages;

    if (nold > 0 &&
        (evictions < nold / EVICTED_ONE_IN || count * sizeof(GonePage) > (Size)work_mem * 1024 / 2))
        return;
    pages = MemoryContextAllocExtended(TopMemoryContext, count * sizeof(GonePage),
                                       MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    npages = count;
    evictions = 0;
    for (uint32 i = 0; i < nold; i++)
        if (OidIsValid(old[i].relid))
            *place_of(old[i].relid, old[i].block) = old[i];
    if (old != NULL)
        pfree(old);
}

void zgone_note_miss(ZGone *gone, ZView *view, Snapshot snapshot)
{
    ZAssert(zview_is_locked(view));
    if (snapshot->snapshot_type != SNAPSHOT_MVCC || (++gone->misses < FIRST_MISSES && npages == 0))
        return;
    make_room();
    if (gone->snapshot == NULL) {
        gone->snapshot = snapshot;
        gone->scan = ++last_scan;
        return;
    }
    GonePage *page = place_of(RelationGetRelid(view->rel), view->block);

    if (!is_for(page, view->rel, view->block)) {
        evictions += page->scan == gone->scan;
        *page = (GonePage){RelationGetRelid(view->rel), view->rel->rd_locator.relNumber,
                           view->block, .scan = gone->scan, .inserters = page->inserters};
    }
    if (snapshot != gone->snapshot)
        return;
    /* Rows that were deleted since it was judged are missed too, so those misses count as well. */
    if (++page->misses >= PAGE_MISSES || (!page->is_filled && gone->gain > 0)) {
        bool is_news = !page->is_filled || page->xmax != zxid_widen(snapshot->xmax) ||
                       page->cid != snapshot->curcid;

        page->misses = 0;
        if (is_news) {
            gone->gain -= PAGE_MISSES;
            judge(page, gone, view);
        }
    }
}

void zgone_forget_own(void)
{
    epoch++;
}
