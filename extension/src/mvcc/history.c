/*
 * Walking the chains of a page's slots.
 *
 * Whoever sees a slot's occupant sees all earlier ones, because each had left the proc array before
 * the next came. So a walk ends at the first link that the observer sees, and its cost follows the
 * changes that the observer misses, not the age of the oldest snapshot. The page stays locked
 * throughout: otherwise a rollback and a discard could make aborted data look committed.
 */
#include "mvcc/history.h"

#include "mvcc/loss.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "utils/memutils.h"

/* The backend's own history gives back memory beyond this. */
#define KEPT_EVENTS 8192

bool zhistory_had_subabort;

typedef struct Walk {
    ZView *view;
    const ZLens *lens;
    ZHistory *history;
    ZUndoReader reader;
    uint64 bound; /* no later record names the row */
    bool met_own_change;
} Walk;

void zhistory_init(ZHistory *history)
{
    *history = (ZHistory){.capacity = 64};
    history->events = palloc(history->capacity * sizeof(ZEvent));
    initStringInfo(&history->payloads);
}

static ZHistory *own_history(void)
{
    static ZHistory history;
    static MemoryContext context;

    if (unlikely(history.capacity == 0 || history.capacity > KEPT_EVENTS)) {
        if (context == NULL)
            context =
                AllocSetContextCreate(TopMemoryContext, "zheap history", ALLOCSET_DEFAULT_SIZES);
        history.capacity = 0;
        MemoryContextReset(context);
        MemoryContext caller = MemoryContextSwitchTo(context);
        ZHistory fresh;

        zhistory_init(&fresh);
        history = fresh;
        MemoryContextSwitchTo(caller);
    }
    return &history;
}

static inline ZEvent event_of(const ZUndoRecord *record, int slot, ZXidStatus status)
{
    return (ZEvent){
        .xid = record->xid,
        .top = record->top,
        .change = record->change,
        .payload_len = record->payload_len,
        .offset = record->offset,
        .count = record->count,
        .slot = slot,
        .cid = record->cid,
        .op = record->op,
        .mode = record->mode,
        .status = status,
    };
}

static inline ZEvent *new_event(ZHistory *history)
{
    if (unlikely(history->count == history->capacity)) {
        history->events = repalloc_huge(history->events, 2 * sizeof(ZEvent) * history->capacity);
        history->capacity *= 2;
    }
    return &history->events[history->count++];
}

static inline void add_event(ZHistory *history, const ZUndoRecord *record, int slot,
                             ZXidStatus status)
{
    StringInfo payloads = &history->payloads;

    if (unlikely(payloads->len + (int)record->payload_len >= payloads->maxlen))
        enlargeStringInfo(payloads, (int)record->payload_len);

    ZEvent *event = new_event(history);

    *event = event_of(record, slot, status);
    event->payload = payloads->len;
    memcpy(payloads->data + payloads->len, record->payload, record->payload_len);
    payloads->len += (int)record->payload_len;
}

/* Whether the observer sees `xid`. Fills in `*status` as far as that takes. */
static bool sees(Walk *walk, ZXid xid, ZXidStatus *status)
{
    const ZLens *lens = walk->lens;
    ZUndo *undo = walk->view->undo;

    if (*status == ZXID_UNKNOWN && zxid_is_mine(xid))
        *status = ZXID_MINE;
    if (*status == ZXID_MINE)
        return false;

    if (lens->kind == ZLENS_SNAPSHOT) {
        if (XidInMVCCSnapshot((TransactionId)xid, lens->snapshot))
            return false;
        if (*status == ZXID_UNKNOWN)
            *status = zxid_outcome(undo, xid);
        return *status == ZXID_COMMITTED;
    }

    if (*status == ZXID_UNKNOWN)
        *status = zxid_status(undo, xid);
    if (*status != ZXID_COMMITTED || lens->kind == ZLENS_RETAINED)
        return false;
    return lens->kind == ZLENS_LATEST ||
           GlobalVisTestIsRemovableFullXid(lens->horizon, FullTransactionIdFromU64(xid));
}

static inline bool wants_own_locks(const ZLens *lens)
{
    return lens->locks && lens->kind >= ZLENS_HORIZON;
}

/* Whether the summary rules out this record and all earlier ones of its transaction. */
static inline bool can_skip(Walk *walk, const ZUndoRecord *record, ZXidStatus status)
{
    const ZLens *lens = walk->lens;

    if (status == ZXID_MINE)
        walk->met_own_change |= record->has_change;
    if (walk->bound < record->xact_since)
        return true;
    if (status != ZXID_MINE)
        return !record->has_change && (!lens->locks || record->strongest < lens->weakest);
    if (wants_own_locks(lens))
        return false;
    return !record->has_change || record->max_cid < lens->cid ||
           (record->max_cid == lens->cid && walk->bound < record->cid_since);
}

static inline bool wanted(const ZLens *lens, const ZUndoRecord *record, ZXidStatus status)
{
    if (lens->offset != 0 && !zundo_record_names(record, lens->offset))
        return false;
    if (record->op == ZOP_LOCK)
        return status == ZXID_MINE ? wants_own_locks(lens) : lens->locks;
    return status != ZXID_MINE || record->cid >= lens->cid;
}

static void note_loss(Walk *walk, ZXid xid)
{
    if (walk->lens->kind < ZLENS_HORIZON)
        zloss_too_old(walk->view->undo, walk->view->rel);
    walk->history->lost = Max(walk->history->lost, xid);
}

/* Only slots of committed transactions are discarded by force. */
static void judge_lost_overflow(Walk *walk, ZXid bound)
{
    const ZLens *lens = walk->lens;
    bool seen = lens->kind == ZLENS_LATEST;

    if (lens->kind == ZLENS_SNAPSHOT)
        seen = !zloss_concerns(walk->view->undo, lens->snapshot, bound);
    else if (lens->kind == ZLENS_HORIZON)
        seen = GlobalVisTestIsRemovableFullXid(lens->horizon, FullTransactionIdFromU64(bound));
    if (seen)
        walk->history->newest_seen = bound;
    else
        note_loss(walk, bound);
}

static void walk_slot(Walk *walk, int number)
{
    ZView *view = walk->view;
    ZViewSlot *slot = &view->slots[number];
    ZLink link = slot->link;
    ZXidStatus status = slot->status;
    uint64 below = zpage_tail(view->page)->changes + 1;
    bool seen = sees(walk, link.xid, &status);

    slot->status = status;
    while (!seen) {
        ZUndoRecord record;
        const ZUndoRecord *known = &view->undo->last;

        if (!zundo_is_last(view->undo, link) || known->change >= below ||
            !can_skip(walk, known, status)) {
            ZUndoFound found = zundo_read(&walk->reader, link, below, &record);

            if (found == ZUNDO_LOST)
                note_loss(walk, link.xid);
            if (found != ZUNDO_FOUND)
                return;
            known = &record;
            walk->history->steps++;
        }

        bool leaves = known != &record || can_skip(walk, known, status);

        if (!leaves && wanted(walk->lens, known, status))
            add_event(walk->history, known, number, status);
        leaves |= known->first || (known->fresh && zundo_record_names(known, walk->lens->offset));
        below = known->change;

        ZXid xid = link.xid;

        link = leaves ? known->occupant : zundo_prev_upto(known, walk->bound);
        if (link.xid == xid && !leaves)
            continue;
        if (link.xid == 0 || link.xid < view->mark)
            return;

        /* Only a suffix of a transaction's chain can have aborted. */
        if (leaves)
            status = ZXID_COMMITTED;
        else if (status == ZXID_ABORTED)
            status = ZXID_UNKNOWN;
        seen = sees(walk, link.xid, &status);
    }
    walk->history->newest_seen = Max(walk->history->newest_seen, link.xid);
}

/* Events must still be in chain order, so that one transaction gets one answer. */
static void look_up_status(ZView *view, ZHistory *history)
{
    ZXid running = 0;

    for (ZEvent *event = history->events; event < history->events + history->count; event++) {
        ZViewSlot *slot = &view->slots[event->slot];

        if (event->status != ZXID_UNKNOWN)
            continue;
        if (event->top == running)
            event->status = ZXID_RUNNING;
        else if (event->xid == slot->link.xid)
            event->status = zview_status(view, slot);
        else
            event->status = zxid_status(view->undo, event->xid);
        if (event->status == ZXID_RUNNING)
            running = event->top;
    }
}

static bool sees_own_change_after(ZView *view, const ZLens *lens, OffsetNumber offset,
                                  uint64 change)
{
    ZOwnQuery query = {.offset = offset, .after = change, .upto = UINT64_MAX};
    ZEvent own;

    for (; zhistory_find_own(view, &query, &own); query.upto = own.change - 1)
        if (own.cid < lens->cid)
            return true;
    return false;
}

/* An insert may be dropped for some of its rows only, so it is split into single rows first. */
static void split_inserts(ZHistory *history)
{
    for (int i = history->count - 1; i >= 0; i--) {
        while (history->events[i].count > 1 && history->events[i].status == ZXID_COMMITTED) {
            ZEvent *last = new_event(history);

            *last = history->events[i];
            last->offset += --history->events[i].count;
            last->count = 1;
        }
    }
}

/*
 * Under READ COMMITTED we may have changed a row after a commit that the snapshot misses. If the
 * snapshot sees our change, the row's older history no longer counts.
 */
static void drop_superseded(ZView *view, const ZLens *lens, ZHistory *history)
{
    int kept = 0;

    if (lens->offset == 0)
        split_inserts(history);
    for (int i = 0; i < history->count; i++) {
        ZEvent *event = &history->events[i];
        OffsetNumber offset = lens->offset ? lens->offset : event->offset;

        if (event->status != ZXID_COMMITTED || event->op == ZOP_LOCK ||
            !zpage_has_row(view->page, offset) ||
            !sees_own_change_after(view, lens, offset, event->change))
            history->events[kept++] = *event;
    }
    history->count = kept;
}

#define ST_SORT sort_events
#define ST_ELEMENT_TYPE ZEvent
#define ST_COMPARE(a, b) (((a)->change < (b)->change) - ((a)->change > (b)->change))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

ZHistory *zhistory_collect(ZView *view, const ZLens *lens, ZHistory *into)
{
    ZHistory *history = into ? into : own_history();

    history->count = 0;
    history->payloads.len = 0;
    history->newest_seen = history->lost = 0;
    history->steps = 0;
    if (view->quiet)
        return history;

    Walk walk;
    int chains = 0;

    walk.view = view;
    walk.lens = lens;
    walk.history = history;
    walk.met_own_change = false;
    walk.bound =
        lens->offset ? zpage_row_bound(view->page, zview_row(view, lens->offset)) : UINT64_MAX;
    if (unlikely(view->lost_overflow != 0))
        judge_lost_overflow(&walk, view->lost_overflow);
    zundo_reader_open(&walk.reader, view->undo, view->rel, view->block);
    for (int i = 0; i < view->nslots; i++) {
        int before = history->count;

        if (view->slots[i].status != ZXID_FROZEN)
            walk_slot(&walk, i);
        chains += history->count > before;
    }
    zundo_reader_close(&walk.reader);
    if (history->count == 0)
        return history;

    bool may_supersede =
        lens->kind == ZLENS_SNAPSHOT && walk.met_own_change && !IsolationUsesXactSnapshot();

    if (lens->exact || may_supersede)
        look_up_status(view, history);
    if (may_supersede)
        drop_superseded(view, lens, history);
    if (chains > 1 || may_supersede)
        sort_events(history->events, history->count);
    return history;
}

static bool may_hold_own(ZView *view, ZViewSlot *slot)
{
    if (slot->status == ZXID_FROZEN || slot->status == ZXID_COMMITTED)
        return false;
    if (slot->status == ZXID_MINE || zxid_is_mine(slot->link.xid))
        return true;
    return (zhistory_had_subabort || IsParallelWorker()) &&
           zview_status(view, slot) == ZXID_ABORTED;
}

bool zhistory_has_own(ZView *view)
{
    for (int i = 0; i < view->nslots; i++)
        if (may_hold_own(view, &view->slots[i]))
            return true;
    return false;
}

static bool find_own_in_slot(ZView *view, ZUndoReader *reader, int number, const ZOwnQuery *query,
                             ZEvent *found)
{
    ZXid top = U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
    uint64 bound = zpage_row_bound(view->page, zview_row(view, query->offset));
    uint64 upto = Min(query->upto, bound);
    ZUndoRecord record = {.prev = view->slots[number].link, .change = UINT64_MAX};

    for (int steps = 0; !record.first && (query->limit == 0 || steps < query->limit); steps++) {
        if (zundo_is_last(view->undo, record.prev) && steps == 0)
            record = view->undo->last;
        else if (zundo_read(reader, record.prev, record.change, &record) != ZUNDO_FOUND)
            return false;
        if (record.top != top || record.change <= query->after || upto < record.xact_since ||
            record.strongest < query->weakest || !(record.has_change || query->locks))
            return false;

        if (record.change <= upto && zundo_record_names(&record, query->offset) &&
            record.mode >= query->weakest && (query->locks || record.op != ZOP_LOCK) &&
            zxid_is_mine(record.xid)) {
            *found = event_of(&record, number, ZXID_MINE);
            return true;
        }
        if (record.fresh && zundo_record_names(&record, query->offset))
            return false;
        record.prev = zundo_prev_upto(&record, bound);
    }
    return false;
}

bool zhistory_find_own(ZView *view, const ZOwnQuery *query, ZEvent *found)
{
    ZOwnQuery newer = *query;
    ZUndoReader reader;
    bool any = false;

    if (view->quiet)
        return false;
    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    for (int i = 0; i < view->nslots; i++) {
        if (may_hold_own(view, &view->slots[i]) &&
            find_own_in_slot(view, &reader, i, &newer, found)) {
            newer.after = found->change;
            any = true;
        }
    }
    zundo_reader_close(&reader);
    return any;
}
