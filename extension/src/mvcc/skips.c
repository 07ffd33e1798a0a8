/*
 * Deciding when a skip is worth its bytes, and summing up the records that it passes.
 */
#include "mvcc/skips.h"

#include "undo/append.h"
#include "undo/skip.h"

#include "common/hashfn.h"

/*
 * One record in so many is tried, by a hash of its change number: a count would need the previous
 * record read, and a fixed period could miss one of several chains for ever.
 */
#define TRY_ONE_IN 4

/* Records that a near jump passes. Only a chain that was written without skips has more. */
#define MIN_SPAN 8
#define MAX_SPAN 4096

/* Over fewer changes to a page, a transaction's own records cost less to read than to sum up. */
#define LONG_STAY 48

/* Short transactions need no skips while the horizon is within so many xids. */
#define HORIZON_LAG 128

typedef struct Span {
    ZJump jump;
    ZRowSet changed;
    ZRowSet locked;
} Span;

/* The first records of the near span, and the rows that more than one record of it names. */
typedef struct Singles {
    int count;
    ZSingle items[ZSKIP_MAX_SINGLES];
    ZRowSet repeated;
} Singles;

/* Whether some snapshot may miss the xid. Those of standbys are known only to the mark. */
static bool may_be_missed(ZView *view, ZXid xid)
{
    ZUndoSpace *space = view->undo->space;

    if (xid < FirstNormalTransactionId || xid < view->mark)
        return false;
    return (space != NULL && pg_atomic_read_u64(&space->standby_floor) != 0) ||
           !GlobalVisTestIsRemovableFullXid(zview_horizon(view), FullTransactionIdFromU64(xid));
}

static bool is_worth_a_try(ZView *view, const ZUndoRecord *record, int followers)
{
    bool leads_run = followers >= MIN_SPAN;

    if (record->prev.xid == 0 || zundo_continues_insert(view->undo, record) ||
        (!leads_run && murmurhash32((uint32)record->change) % TRY_ONE_IN != 0))
        return false;
    if (!leads_run && record->change - record->xact_since < MIN_SPAN)
        return record->top > HORIZON_LAG && may_be_missed(view, record->top - HORIZON_LAG);

    /*
     * One command names a row once or twice, so its records alone are never many. But triggers and
     * foreign keys look every row up in them.
     */
    bool is_one_command = record->max_cid == record->cid && record->cid_since == record->xact_since;
    bool is_long = record->change + followers - record->xact_since >= LONG_STAY;

    return (is_long && (!is_one_command || view->rel->trigdesc != NULL)) ||
           may_be_missed(view, record->occupant.xid);
}

static void pass_record(Span *span, const ZUndoRecord *record)
{
    zrowset_add(record->op == ZOP_LOCK ? &span->locked : &span->changed, record->offset,
                record->count);
    span->jump.to = record->prev;
    span->jump.oldest = record->change;
    if (record->prev.xid != 0)
        span->jump.lowest = Min(span->jump.lowest, record->prev.xid);
}

/* Passes a record and its far jump. */
static void pass_skip(Span *span, const ZUndoRecord *record, const ZSkip *skip)
{
    const ZJump *far = &skip->jumps[0];

    pass_record(span, record);
    zrowset_add_bits(&span->changed, far->changed);
    zrowset_add_bits(&span->locked, far->locked);
    span->jump.to = far->to;
    span->jump.oldest = far->oldest;
    span->jump.lowest = Min(span->jump.lowest, far->lowest);
}

/* Call before the span passes the record. */
static void note_single(Singles *singles, const Span *near, const ZUndoRecord *record)
{
    if (record->count > 1 || zrowset_has(&near->changed, record->offset) ||
        zrowset_has(&near->locked, record->offset))
        zrowset_add(&singles->repeated, record->offset, record->count);
    else if (singles->count < ZSKIP_MAX_SINGLES)
        singles->items[singles->count++] = (ZSingle){record->offset, near->jump.to, record->change};
}

static void drop_repeated(Singles *singles)
{
    int kept = 0;

    for (int i = 0; i < singles->count; i++)
        if (!zrowset_has(&singles->repeated, singles->items[i].offset))
            singles->items[kept++] = singles->items[i];
    singles->count = kept;
}

static ZJump jump_of(const Span *span)
{
    ZJump jump = span->jump;

    jump.changed = zrowset_bits(&span->changed);
    jump.locked = zrowset_bits(&span->locked);
    return jump;
}

static bool read_next(ZView *view, ZUndoReader *reader, const Span *span, ZUndoRecord *record)
{
    return may_be_missed(view, span->jump.to.xid) &&
           zundo_read(reader, span->jump.to, span->jump.oldest, record) == ZUNDO_FOUND;
}

/* Returns the skip's rank, or -1 if the last one is too close. `far` counts from rank 1. */
static int survey(ZView *view, ZUndoReader *reader, Span *near, Span *far, Singles *singles)
{
    ZUndoRecord record;
    ZSkip skip;
    bool has_skip = false;
    int passed = 0;

    while (passed < MAX_SPAN && read_next(view, reader, near, &record) &&
           !(has_skip = zskip_decode(&record, &skip))) {
        note_single(singles, near, &record);
        pass_record(near, &record);
        passed++;
    }
    if (passed < MIN_SPAN || !has_skip)
        return passed < MIN_SPAN ? -1 : 0;

    /* Two far jumps of one rank, with the near one, make a jump of the next rank. */
    int rank = skip.rank;

    *far = *near;
    pass_skip(far, &record, &skip);
    if (!read_next(view, reader, far, &record) || !zskip_decode(&record, &skip) ||
        skip.rank != rank)
        return 0;
    pass_skip(far, &record, &skip);
    return rank + 1;
}

static pg_noinline void make_skip(ZView *view, ZUndoRecord *record)
{
    static char encoded[ZSKIP_MAX];
    Span near = {.jump = {record->prev, record->change, record->prev.xid}};
    Span far;
    Singles singles = {0};
    ZUndoReader reader;

    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    ZSkip skip = {.rank = survey(view, &reader, &near, &far, &singles)};

    zundo_reader_close(&reader);
    if (skip.rank < 0)
        return;
    if (skip.rank > 0)
        skip.jumps[skip.count++] = jump_of(&far);
    skip.jumps[skip.count++] = jump_of(&near);
    drop_repeated(&singles);

    Size len = zskip_encode(record, &skip, singles.items, singles.count, encoded);

    if (record->payload_len + len <= ZUNDO_MAX_PAYLOAD) {
        record->skip = encoded;
        record->skip_len = len;
    }
}

void zskips_offer(ZView *view, ZUndoRecord *record, int followers)
{
    ZAssert(zview_is_writable(view) && !zlock_holds(ZRANK_OVERFLOW_PAGE) && record->skip_len == 0);
    if (is_worth_a_try(view, record, followers))
        make_skip(view, record);
}
