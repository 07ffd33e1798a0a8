/*
 * Copying a page, and reading its rows' histories without its lock.
 */
#include "mvcc/versions.h"

#include "mvcc/loss.h"
#include "mvcc/overtaken.h"

#include "storage/procarray.h"
#include "utils/memutils.h"

/* About what the walks of a full page's rows would read. */
#define SHORT_EVENTS 4096

ZPageHistory *zpage_history_create(Relation rel, ZLensKind kind, BufferAccessStrategy strategy)
{
    ZAssert(kind >= ZLENS_HORIZON);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap page history", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    ZPageHistory *page = palloc0(sizeof(ZPageHistory));

    zhistory_init(&page->history);
    zevents_init(&page->events);
    MemoryContextSwitchTo(caller);
    page->page_memory = AllocSetContextCreate(memory, "zheap page", ALLOCSET_DEFAULT_SIZES);
    page->rel = rel;
    page->undo = zundo_for(rel);
    page->strategy = strategy;
    page->kind = kind;
    /* This brings the horizon up to date. */
    if (page->undo != NULL && kind == ZLENS_HORIZON)
        GetOldestNonRemovableTransactionId(page->undo->file);
    return page;
}

void zpage_history_free(ZPageHistory *page)
{
    MemoryContextDelete(GetMemoryChunkContext(page));
}

static inline void note_walk(ZPageHistory *page)
{
    page->lost = Max(page->lost, page->history.walk.lost);
    page->left_out = Max(page->left_out, page->history.walk.newest_seen);
}

static void start(ZPageHistory *page, OffsetNumber offset)
{
    ZLens lens = page->kind == ZLENS_HORIZON ? zlens_horizon(zview_horizon(&page->view), offset)
                                             : zlens_retained(offset);

    zhistory_start(&page->history, &page->view, &lens);
    note_walk(page);
}

/* Returns false if there are too many. */
static bool gather_events(ZPageHistory *page)
{
    ZEvents *events = &page->events;
    Size room =
        Min((Size)(page->reads_all ? maintenance_work_mem : work_mem) * 1024, MaxAllocSize) / 4;

    events->count = events->payloads.len = 0;
    start(page, 0);
    for (const ZEvent *event; (event = zhistory_next(&page->history)) != NULL;) {
        if ((events->count == SHORT_EVENTS && !page->reads_all) ||
            events->count * sizeof(ZEvent) + events->payloads.len > room)
            return false;
        ZEvent *copy = zevents_grow(events);

        *copy = *event;
        copy->payload = events->payloads.len;
        appendBinaryStringInfo(&events->payloads, zevent_payload(&page->history, event),
                               event->payload_len);
    }
    note_walk(page);
    return !page->view.is_stale;
}

static void order_by_row(ZPageHistory *page)
{
    const ZEvents *events = &page->events;
    int *ends = page->starts;

    memset(ends, 0, sizeof(page->starts));
    for (const ZEvent *event = events->items; event < events->items + events->count; event++)
        for (int i = 0; i < event->count; i++)
            ends[event->offset + i]++;
    for (Size i = 1; i < lengthof(page->starts); i++)
        ends[i] += ends[i - 1];
    page->order = palloc(ends[ZPAGE_MAX_ROWS] * sizeof(int));
    /* Filling each row's part from its end turns the ends into starts. */
    for (int number = events->count - 1; number >= 0; number--)
        for (int i = 0; i < events->items[number].count; i++)
            page->order[--ends[events->items[number].offset + i]] = number;
}

/* Only an occupant that has committed stands for the slot's earlier ones. */
static ZXid newest_commit(ZView *view)
{
    ZXid newest = zovertaken_bound(view);

    for (ZViewSlot *slot = view->slots; slot < view->slots + view->nslots; slot++)
        if (zview_status(view, slot) != ZXID_FROZEN)
            newest = Max(newest, slot->status == ZXID_COMMITTED ? slot->link.xid : UINT64_MAX);
    return newest;
}

void zpage_history_load(ZPageHistory *page, BlockNumber block, bool one_row)
{
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(page->page_memory);
    MemoryContext caller = MemoryContextSwitchTo(page->page_memory);

    zview_open(&page->view, page->rel, page->undo, block, BUFFER_LOCK_SHARE, page->strategy);
    ZXid newest = newest_commit(&page->view);

    page->newest = Max(page->newest, newest);
    zview_close_to_copy(&page->view, page->page.data);
    page->is_short = !one_row && gather_events(page);
    if (page->is_short && page->events.count > 0)
        order_by_row(page);
    MemoryContextSwitchTo(caller);
}

bool zpage_history_refresh(ZPageHistory *page)
{
    bool is_stale = page->view.is_stale;

    if (is_stale)
        zpage_history_load(page, page->view.block, false);
    return is_stale;
}

void zpage_history_start(ZPageHistory *page, OffsetNumber offset)
{
    if (page->is_short)
        page->next = page->starts[offset];
    else
        start(page, offset);
}

const ZEvent *zpage_history_next(ZPageHistory *page, OffsetNumber offset)
{
    if (page->is_short)
        return page->events.count > 0 && page->next < page->starts[offset + 1]
                   ? &page->events.items[page->order[page->next++]]
                   : NULL;
    const ZEvent *event = zhistory_next(&page->history);

    note_walk(page);
    return event;
}

bool zpage_history_is_over(ZPageHistory *page, const ZEvent *event, ZRow row)
{
    if (event->status != ZXID_COMMITTED)
        return false;
    if (event->xid < zundo_mark(page->undo) ||
        (page->kind == ZLENS_HORIZON &&
         GlobalVisTestIsRemovableFullXid(zview_horizon(&page->view),
                                         FullTransactionIdFromU64(event->xid)))) {
        page->left_out = Max(page->left_out, event->xid);
        return true;
    }
    return event->seal != 0 && event->seal != zimage_seal(zrow_image(row));
}

bool zpage_history_revert(const ZPageHistory *page, const ZEvent *event, ZRow row)
{
    const ZEvents *events = page->is_short ? &page->events : &page->history.walk.events;
    bool fits =
        zrow_revert(row, event->op, events->payloads.data + event->payload, event->payload_len);

    if (!fits && event->status != ZXID_COMMITTED)
        zheap_damaged(page->rel, page->view.block, "row %u does not match its undo", event->offset);
    return fits;
}

void zpage_history_admit_loss(const ZPageHistory *page)
{
    if (page->lost)
        zloss_fence_table(page->undo, page->rel, page->lost);
}

/* The horizon is no bound, because a standby's feedback can move it back. The mark only rises. */
ZXid zpage_history_bound(const ZPageHistory *page)
{
    ZXid mark = page->newest != 0 ? zundo_mark(page->undo) : 0;

    return Max(page->left_out, mark != 0 ? Min(page->newest, mark - 1) : 0);
}

static ZRow private_row(ZVersionWalk *walk)
{
    if (walk->row.data != walk->row_copy.data)
        walk->row.data = memcpy(walk->row_copy.data, walk->row.data, walk->row.space);
    return walk->row;
}

/* The change that made the current version, unless every snapshot sees that. */
static const ZEvent *next_change(ZVersionWalk *walk)
{
    ZPageHistory *page = walk->page;
    const ZEvent *event;

    while ((event = zpage_history_next(page, walk->offset)) != NULL) {
        if (event->status == ZXID_ABORTED)
            zpage_history_revert(page, event, private_row(walk));
        /* It may be older than a lost change to its row, and then its patch is of no use. */
        else if (event->status == ZXID_COMMITTED && page->history.walk.lost)
            page->lost = Max(page->lost, event->top);
        else
            return zpage_history_is_over(page, event, walk->row) ? NULL : event;
    }
    return NULL;
}

static bool step_back(ZVersionWalk *walk)
{
    if (walk->born == NULL || !zpage_history_revert(walk->page, walk->born, private_row(walk)))
        return false;
    /* An older record with this line pointer is of another row. */
    if (zrow_is_deleted(walk->row))
        return false;
    walk->ended_copy = *walk->born;
    walk->ended = &walk->ended_copy;
    walk->born = next_change(walk);
    return !zrow_is_deleted(walk->row) && !walk->page->view.is_stale;
}

bool zversions_first(ZVersionWalk *walk, ZPageHistory *page, OffsetNumber offset)
{
    walk->page = page;
    walk->offset = offset;
    do {
        walk->born = walk->ended = NULL;
        if (!zpage_has_row(page->page.data, offset))
            return false;
        walk->row = zview_row(&page->view, offset);
        zpage_history_start(page, offset);
        walk->born = next_change(walk);
        if (walk->born && (walk->born->op == ZOP_DELETE || walk->born->op == ZOP_MOVE) &&
            !step_back(walk) && !page->view.is_stale)
            return false;
    } while (zpage_history_refresh(page));
    return !zrow_is_deleted(walk->row);
}

bool zversions_next(ZVersionWalk *walk)
{
    uint64 change = walk->born != NULL ? walk->born->change : 0;
    bool found = step_back(walk);

    /* A new copy is walked to the same place, so that no version comes twice or not at all. */
    while (zpage_history_refresh(walk->page)) {
        found = zversions_first(walk, walk->page, walk->offset);
        while (found && walk->born != NULL && walk->born->change >= change)
            found = step_back(walk);
        found = found && walk->ended != NULL && walk->ended->change == change;
    }
    return found;
}
