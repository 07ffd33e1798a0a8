/*
 * Merging the chains of a page's slots, one window at a time.
 */
#include "mvcc/history.h"

#include "mvcc/overtaken.h"
#include "mvcc/own.h"

#include "access/xact.h"
#include "utils/memutils.h"

/* In change numbers. A walk for one row often needs only its first events, so it starts narrow. */
#define NARROWEST 16
#define WIDEST 512

/* Records of no interest that the chains may pass below a window before they pause. */
#define SPARE_STEPS 64

/* Records that are read under the page's lock before a walk lets go of it. */
#define LOCKED_STEPS 1024

/* Each change number may stand for a payload of nearly a page. */
static inline uint64 widest(void)
{
    return Min(WIDEST, (uint64)work_mem * 1024 / (2 * BLCKSZ));
}

void zhistory_init(ZHistory *history)
{
    zevents_init(&history->walk.events);
    history->capacity = ZPAGE_DEFAULT_SLOTS;
    history->paused = palloc(history->capacity * sizeof(ZChain));
}

static bool is_superseded(ZHistory *history, const ZEvent *event, OffsetNumber offset)
{
    ZWalk *walk = &history->walk;
    ZOwnQuery query = {
        .offset = offset, .after = event->change, .upto = UINT64_MAX, .before = walk->lens.cid};
    ZEvent own;

    if (!history->has_asked)
        history->asked = history->superseded = (ZRowSet){0};
    history->has_asked = true;
    /* Nobody else changes a row after we have, so the answer holds for its older events too. */
    if (!zrowset_has(&history->asked, offset) && query.before != FirstCommandId &&
        zpage_has_row(walk->view->page, offset) && zown_find(walk->view, &query, &own))
        zrowset_add(&history->superseded, offset, 1);
    zrowset_add(&history->asked, offset, 1);
    return zrowset_has(&history->superseded, offset);
}

/* An insert may be dropped for some of its rows only, so it is split into single rows first. */
static void split_inserts(ZEvents *events)
{
    for (int i = events->count - 1; i >= 0; i--) {
        while (events->items[i].count > 1 && events->items[i].status != ZXID_MINE) {
            ZEvent *last = zevents_grow(events);

            *last = events->items[i];
            last->offset += --events->items[i].count;
            last->count = 1;
        }
    }
}

#define ST_SORT sort_events
#define ST_ELEMENT_TYPE ZEvent
#define ST_COMPARE(a, b) (((a)->change < (b)->change) - ((a)->change > (b)->change))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * Under READ COMMITTED we may have changed a row after a commit that the snapshot misses. If the
 * snapshot sees our change, the row's older history no longer counts.
 */
static void drop_superseded(ZHistory *history)
{
    const ZLens *lens = &history->walk.lens;
    ZEvents *events = &history->walk.events;
    int kept = 0;

    if (lens->offset == 0)
        split_inserts(events);
    sort_events(events->items, events->count);
    for (const ZEvent *event = events->items; event < events->items + events->count; event++) {
        if (event->status == ZXID_MINE || event->op == ZOP_LOCK ||
            !is_superseded(history, event, lens->offset ? lens->offset : event->offset))
            events->items[kept++] = *event;
        else if (lens->offset != 0 && lens->locks == ZLOCKS_NONE)
            history->npaused = 0;
    }
    events->count = kept;
}

/* The window ends with change number `top`. */
static inline void open_window(ZHistory *history, uint64 top)
{
    ZWalk *walk = &history->walk;

    walk->floor = top - Min(top, history->width);
    walk->tired = walk->steps + SPARE_STEPS;
    walk->events.count = walk->events.payloads.len = 0;
    history->next = 0;
    history->width = Min(2 * history->width, widest());
    zundo_reader_open(&walk->reader, walk->view->undo, walk->view->rel, walk->view->block);
}

/* `chains` have added events. */
static inline void close_window(ZHistory *history, int chains)
{
    ZWalk *walk = &history->walk;
    const ZLens *lens = &walk->lens;

    zundo_reader_close(&walk->reader);
    if (chains > 0 && !lens->coarse) {
        if (walk->met_own_change && lens->kind == ZLENS_SNAPSHOT && !IsolationUsesXactSnapshot())
            drop_superseded(history);
        else if (chains > 1)
            sort_events(walk->events.items, walk->events.count);
    }
    if (unlikely(walk->gave_up || walk->view->is_stale))
        history->npaused = walk->events.count = 0;
    /* Afterwards, because replay may raise the mark during the walk. */
    if (lens->kind == ZLENS_SNAPSHOT)
        zovertaken_check_page(walk->view, lens->snapshot);
}

static int start_chains(ZHistory *history)
{
    ZWalk *walk = &history->walk;
    ZView *view = walk->view;
    int chains = 0;

    if (unlikely(view->lost_overflow != 0))
        zchain_judge_lost_overflow(walk);
    if (unlikely(view->nslots > history->capacity)) {
        history->paused = repalloc(history->paused, view->nslots * sizeof(ZChain));
        history->capacity = view->nslots;
    }
    for (int i = 0; i < view->nslots && !walk->gave_up; i++) {
        int before = walk->events.count;

        if (view->slots[i].status != ZXID_FROZEN)
            history->npaused += zchain_start(walk, i, &history->paused[history->npaused]);
        chains += walk->events.count > before;
    }
    return chains;
}

void zhistory_start(ZHistory *history, ZView *view, const ZLens *lens)
{
    ZAssert(zview_is_readable(view));
    ZAssert(lens->kind != ZLENS_SNAPSHOT || lens->snapshot->snapshot_type == SNAPSHOT_MVCC);
    ZAssert(lens->kind != ZLENS_HORIZON || lens->horizon != NULL);
    ZWalk *walk = &history->walk;

    walk->view = view;
    walk->lens = *lens;
    walk->steps = walk->newest_seen = walk->lost = 0;
    walk->commit_lsn = InvalidXLogRecPtr;
    walk->gave_up = walk->met_own_change = walk->met_late_commit = false;
    history->next = history->npaused = walk->events.count = 0;
    history->let_go = history->has_asked = false;
    history->is_first_window = true;
    if (view->quiet) {
        if (lens->kind == ZLENS_SNAPSHOT)
            zovertaken_check_page(view, lens->snapshot);
        return;
    }

    uint64 changes = zpage_tail(view->page)->changes;

    walk->reached = changes;
    walk->bound = lens->offset       ? zpage_row_bound(view->page, zview_row(view, lens->offset))
                  : lens->rows_bound ? lens->rows_bound
                                     : UINT64_MAX;
    history->width = lens->offset ? Min(NARROWEST, widest()) : widest();
    open_window(history, Min(walk->bound, changes));
    close_window(history, start_chains(history));
}

bool zhistory_next_window(ZHistory *history)
{
    ZWalk *walk = &history->walk;
    ZView *view = walk->view;
    uint64 below = 0;
    int paused = 0;
    int chains = 0;

    ZAssert(zview_is_readable(view) && history->npaused > 0);
    if (!view->is_copy && walk->steps >= LOCKED_STEPS && walk->lens.lets_go && !view->keeps_lock) {
        zview_let_go(view);
        history->let_go = true;
    }
    if (view->is_copy)
        CHECK_FOR_INTERRUPTS();
    for (int i = 0; i < history->npaused; i++)
        below = Max(below, history->paused[i].below);

    history->is_first_window = false;
    open_window(history, below - 1);
    for (int i = 0; i < history->npaused && !walk->gave_up; i++) {
        ZChain chain = history->paused[i];
        int before = walk->events.count;

        if (chain.below - 1 <= walk->floor || zchain_resume(walk, &chain))
            history->paused[paused++] = chain;
        chains += walk->events.count > before;
    }
    history->npaused = paused;
    close_window(history, chains);
    return history->npaused > 0 || walk->events.count > 0;
}

ZHistory *zhistory_borrow(ZView *view, const ZLens *lens)
{
    static ZHistory history;

    ZAssert(!view->has_lent_history && !view->is_copy);
    if (unlikely(history.paused == NULL)) {
        MemoryContext caller = MemoryContextSwitchTo(
            AllocSetContextCreate(TopMemoryContext, "zheap history", ALLOCSET_DEFAULT_SIZES));

        zhistory_init(&history);
        MemoryContextSwitchTo(caller);
    }
    zhistory_start(&history, view, lens);
    view->has_lent_history = true;
    return &history;
}

/*
 * A transaction that committed late may have changed the page again after it was copied. A second
 * try keeps the lock, so it is the last.
 */
bool zhistory_lock_again(ZHistory *history)
{
    ZView *view = history->walk.view;
    bool is_valid = !view->is_stale;
    uint64 changes = zpage_tail(view->page)->changes;

    zview_take_back(view);
    if (history->walk.met_late_commit && history->walk.lens.kind != ZLENS_SNAPSHOT)
        is_valid &= changes == zpage_tail(view->page)->changes;
    view->keeps_lock = !is_valid;
    return is_valid;
}

bool zhistory_name_rows(ZView *view, ZLens lens, ZRowSet *rows)
{
    lens.coarse = true;
    ZHistory *history = zhistory_borrow(view, &lens);

    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;)
        zrowset_add(rows, event->offset, event->count);
    zhistory_give_back(history);
    return !history->walk.lost && !history->walk.gave_up;
}
