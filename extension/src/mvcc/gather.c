/*
 * A long history is read without the page's lock, and then what was added to it meanwhile.
 */
#include "mvcc/gather.h"

#include "mvcc/loss.h"
#include "mvcc/rollback.h"

typedef enum Pass {
    PASS_CURRENT, /* under the lock that is still held */
    PASS_BEHIND,  /* of the page as it was */
    PASS_FAILED   /* start again */
} Pass;

static void roll_back(ZView *view, OffsetNumber offset, bool was_locked)
{
    /* The view may have looked the slot's status up before the abort, so it must look again. */
    zview_load(view);
    ZRollbackResult result = zrollback_batch(view);

    if (result == ZROLLBACK_NONE && was_locked)
        zheap_damaged(view->rel, view->block, "an aborted change to row %u lies under a live one",
                      offset);
    if (result == ZROLLBACK_PARTLY)
        zview_yield(view);
}

/* `version` may be NULL. */
static Pass read_once(ZView *view, const ZLens *lens, ZVersion *version, ZMisses *misses)
{
    ZHistory *history = zhistory_borrow(view, lens);
    const ZEvent *event;

    zmisses_init(misses);
    if (version != NULL)
        *version = zread_start(history);
    while ((event = zhistory_next(history)) != NULL && event->status != ZXID_ABORTED) {
        if (version != NULL)
            zread_take_back(version, history, event);
        zmisses_add(misses, event);
    }
    if (history->walk.lost)
        zloss_too_old(view->undo, view->rel);
    if (!zhistory_give_back(history))
        return PASS_FAILED;
    if (event != NULL) {
        roll_back(view, lens->offset, !history->let_go);
        return PASS_FAILED;
    }
    return history->let_go ? PASS_BEHIND : PASS_CURRENT;
}

/*
 * Adds all that came after the newest change so far. A transaction that has ended meanwhile may
 * still count as running, which costs a wait that ends at once.
 */
static pg_noinline Pass catch_up(ZView *view, ZLens lens, ZMisses *misses)
{
    Pass pass = PASS_BEHIND;
    ZMisses newer;

    lens.kind = ZLENS_RETAINED;
    for (newer.count = misses->count; pass == PASS_BEHIND;) {
        /* Without a new change, the next pass would be as long as the last. */
        view->keeps_lock = newer.count == 0;
        if (misses->count == 0 || !zpage_has_row(view->page, lens.offset))
            return PASS_FAILED;
        lens.after = misses->changes[0].event.change;
        pass = read_once(view, &lens, NULL, &newer);

        ZMisses all = newer;

        zmisses_append(&all, misses);
        *misses = all;
    }
    return pass;
}

bool zgather(ZView *view, ZLens lens, ZVersion *version, ZMisses *misses)
{
    ZAssert(zview_is_writable(view));
    bool key_share = lens.weakest == LockTupleExclusive;

    lens.exact = lens.lets_go = true;
    lens.locks = ZLOCKS_HELD;
    zrollback_own(view);
    while (zpage_has_row(view->page, lens.offset)) {
        Pass pass = read_once(view, &lens, version, misses);

        /* Whether KEY SHARE passes a later change depends on all of such a transaction's locks. */
        if (pass != PASS_FAILED && key_share && misses->was_exclusive &&
            lens.locks == ZLOCKS_HELD) {
            lens.locks = ZLOCKS_OTHERS;
            lens.weakest = LockTupleKeyShare;
            continue;
        }
        if (pass == PASS_BEHIND)
            pass = catch_up(view, lens, misses);
        if (pass == PASS_CURRENT)
            return true;
    }
    return false;
}
