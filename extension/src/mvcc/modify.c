/*
 * Locking, deleting, updating and moving a gripped row.
 */
#include "mvcc/modify.h"

#include "mvcc/insert.h"
#include "mvcc/key_share.h"
#include "mvcc/own.h"
#include "mvcc/prune.h"
#include "page/patch.h"
#include "page/trailer.h"
#include "shared/key_log.h"
#include "shared/stop.h"

#include "storage/predicate.h"

/* Enough for one command's lock on each row of a page. Beyond that, a second lock is cheaper. */
#define LOCK_SEARCH_STEPS ZPAGE_PLAIN_ROWS

/* A longer history is left to the grips, which read it without the page's lock. */
#define CLEAR_SEARCH_STEPS 1024

void zmodify_lock(const ZWriter *writer, ZGrip *grip)
{
    ZAssert(zview_is_writable(&grip->view));
    ZOwnQuery query = {.offset = zgrip_offset(grip),
                       .upto = UINT64_MAX,
                       .locks = true,
                       .weakest = grip->mode,
                       .limit = LOCK_SEARCH_STEPS};
    ZEvent held;

    /* Without this, locking one row again and again would grow a chain without end. */
    if (zown_find(&grip->view, &query, &held))
        return;
    if (grip->mode == LockTupleKeyShare && grip->mover == 0 && grip->passed_move.xid == 0 &&
        zkey_share_take(writer, &grip->view, query.offset))
        return;
    /* What we change next is judged by all our locks on the row; see zmiss_keeps_key. */
    if (grip->mode == LockTupleExclusive)
        zkey_share_write_all(writer, &grip->view, query.offset);
    zwrite(writer, &grip->view,
           &(ZWrite){.op = ZOP_LOCK, .mode = grip->mode, .offset = query.offset});
}

void zmodify_delete(const ZWriter *writer, ZGrip *grip, const ItemPointerData *moved_to)
{
    ZAssert(zview_is_writable(&grip->view) && grip->mode >= LockTupleNoKeyExclusive);
    CheckForSerializableConflictIn(writer->rel, &grip->tid, grip->view.block);
    zwrite(writer, &grip->view,
           &(ZWrite){.op = moved_to ? ZOP_MOVE : ZOP_DELETE,
                     .mode = grip->mode,
                     .offset = zgrip_offset(grip),
                     .payload = (const char *)moved_to,
                     .payload_len = moved_to ? sizeof(*moved_to) : 0});
}

static bool fits(ZView *view, OffsetNumber offset, ZImage image)
{
    return ZROW_STATE_SIZE + image.len <= zview_row(view, offset).space + zpage_gap(view->page);
}

bool zmodify_in_place(const ZWriter *writer, ZGrip *grip, ZImage image)
{
    ZAssert(zview_is_writable(&grip->view) && grip->mode >= LockTupleNoKeyExclusive);
    static ZPatch forward;
    static ZPatch back;
    ZView *view = &grip->view;
    OffsetNumber offset = zgrip_offset(grip);

    if (!fits(view, offset, image) &&
        !(zprune_if_due(view, writer->unindexed, writer->counters) && fits(view, offset, image)))
        return false;

    ZImage old = zrow_image(zview_row(view, offset));

    zpatch_diff(old, image, &forward, &back);
    if (back.len > ZUNDO_MAX_PAYLOAD)
        return false;

    bool changes_key = zimage_generation(image, NULL) != zimage_generation(old, NULL);

    CheckForSerializableConflictIn(writer->rel, &grip->tid, view->block);
    if (changes_key)
        zkey_log_add(writer->rel, view->block, offset, zview_row(view, offset));
    zwrite(writer, view,
           &(ZWrite){.op = ZOP_UPDATE,
                     .mode = grip->mode,
                     .offset = offset,
                     .needs_vacuum = image.len < old.len || changes_key,
                     .data = forward.data,
                     .len = forward.len,
                     .payload = back.data,
                     .payload_len = back.len,
                     .seal = zwrite_seal(writer, image)});
    return true;
}

/* Our own count too, and those that have ended: a grip will tell. */
static inline bool meets_unwritten_lock(const ZView *view, const ZWrite *write)
{
    ZUnwritten locks[ZUNWRITTEN_PER_ROW];

    return write->mode == LockTupleExclusive &&
           zunwritten_read(zkey_share_row(view, write->offset), locks) > 0;
}

int zmodify_count_clear(ZView *view, ZLens lens, const ZWrite *writes, int count)
{
    ZAssert(zview_is_writable(view) && lens.offset == 0 && lens.locks != ZLOCKS_NONE);
    ZRowSet wanted = {0};
    ZRowSet touched = {0};
    int clear = 0;

    lens.rows = &wanted;
    lens.rows_bound = 1;
    lens.limit = CLEAR_SEARCH_STEPS;
    for (int i = 0; i < count; i++) {
        if (!zpage_has_row(view->page, writes[i].offset))
            return 0;
        ZRow row = zview_row(view, writes[i].offset);

        zrowset_add(zrow_is_deleted(row) ? &touched : &wanted, writes[i].offset, 1);
        lens.rows_bound = Max(lens.rows_bound, zpage_row_bound(view->page, row));
    }
    if (!zhistory_name_rows(view, lens, &touched))
        return 0;
    while (clear < count && !zrowset_has(&touched, writes[clear].offset) &&
           !meets_unwritten_lock(view, &writes[clear]))
        clear++;
    return clear;
}

void zmodify_pause(const ZWriter *writer, ZGrip *grip)
{
    zmodify_lock(writer, grip);
    zview_unlock(&grip->view);
}

void zmodify_resume(const ZWriter *writer, ZGrip *grip)
{
    zview_lock(&grip->view, writer->rel, writer->undo, grip->view.buffer, BUFFER_LOCK_EXCLUSIVE);
}

/*
 * The running transactions that hold KEY SHARE on the row; nothing stronger can be held beside us.
 */
static List *other_lockers(ZGrip *grip)
{
    ZLens lens = zlens_latest(InvalidCommandId, zgrip_offset(grip));
    List *lockers = NIL;

    if (grip->mode == LockTupleExclusive)
        return NIL;
    lens.locks = ZLOCKS_HELD;
    ZHistory *history = zhistory_borrow(&grip->view, &lens);

    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;)
        if (event->op == ZOP_LOCK && event->status == ZXID_RUNNING)
            lockers = lappend(lockers, memcpy(palloc(sizeof(ZEvent)), event, sizeof(ZEvent)));
    zhistory_give_back(history);
    return lockers;
}

static void pass_on_locks(const ZWriter *writer, List *lockers, ItemPointer tid)
{
    ZView view;
    ListCell *cell;

    zview_open(&view, writer->rel, writer->undo, ItemPointerGetBlockNumber(tid),
               BUFFER_LOCK_EXCLUSIVE, NULL);
    foreach (cell, lockers) {
        const ZEvent *lock = lfirst(cell);

        ZAssert(lock->mode == LockTupleKeyShare);
        zkey_share_write(writer, &view, ItemPointerGetOffsetNumber(tid), lock->xid, lock->top);
    }
    zview_close(&view);
}

/*
 * Only one table page may be locked at a time, so the new row gets the old one's locks afterwards.
 * Nobody is missed: whoever comes to the old row after its delete follows the move, and locks both.
 */
void zmodify_move(const ZWriter *writer, ZGrip *grip, ZImage image, const BlockNumber *block,
                  ItemPointer new_tid)
{
    ZAssert(zview_is_writable(&grip->view));
    if (block != NULL || !zinsert_here(writer, &grip->view, image, new_tid)) {
        zmodify_pause(writer, grip);
        zinsert(writer, &(ZInsert){.images = &image, .tids = new_tid, .count = 1, .block = block});
        zstop("move");
        zmodify_resume(writer, grip);
    }
    zkey_share_write_all(writer, &grip->view, zgrip_offset(grip));
    List *lockers = other_lockers(grip);

    zmodify_delete(writer, grip, new_tid);
    zgrip_release(grip);
    if (lockers != NIL)
        pass_on_locks(writer, lockers, new_tid);
    list_free_deep(lockers);
}
