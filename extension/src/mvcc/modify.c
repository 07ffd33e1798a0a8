#include "mvcc/modify.h"

#include "mvcc/insert.h"
#include "mvcc/prune.h"
#include "mvcc/rollback.h"
#include "page/patch.h"
#include "shared/stop.h"

#include "storage/predicate.h"

void zmodify_lock(const ZWriter *writer, ZClaim *claim)
{
    ZOwnQuery query = {.offset = zclaim_offset(claim),
                       .upto = UINT64_MAX,
                       .locks = true,
                       .weakest = claim->mode,
                       .limit = 2 * writer->max_rows}; /* enough for a lock on each row */
    ZEvent held;

    /* Without this, foreign key checks on one parent row would grow a chain without end. */
    if (!zhistory_find_own(&claim->view, &query, &held))
        zwrite(writer, &claim->view,
               &(ZWrite){.op = ZOP_LOCK, .mode = claim->mode, .offset = query.offset});
}

void zmodify_delete(const ZWriter *writer, ZClaim *claim, const ItemPointerData *moved_to)
{
    CheckForSerializableConflictIn(writer->rel, &claim->tid, claim->view.block);
    zwrite(writer, &claim->view,
           &(ZWrite){.op = moved_to ? ZOP_MOVE : ZOP_DELETE,
                     .mode = claim->mode,
                     .offset = zclaim_offset(claim),
                     .payload = (const char *)moved_to,
                     .payload_len = moved_to ? sizeof(*moved_to) : 0});
}

static bool fits(ZView *view, OffsetNumber offset, ZImage image)
{
    return ZROW_STATE_SIZE + image.len <= zview_row(view, offset).space + zpage_gap(view->page);
}

bool zmodify_in_place(const ZWriter *writer, ZClaim *claim, ZImage image)
{
    static ZPatch forward;
    static ZPatch back;
    ZView *view = &claim->view;
    OffsetNumber offset = zclaim_offset(claim);

    if (!fits(view, offset, image) &&
        !(zprune_if_due(view, writer->unindexed, writer->counters) && fits(view, offset, image)))
        return false;

    ZImage old = zrow_image(zview_row(view, offset));

    zpatch_diff(old, image, &forward, &back);
    if (back.len > ZUNDO_MAX_PAYLOAD)
        return false;

    CheckForSerializableConflictIn(writer->rel, &claim->tid, view->block);
    zwrite(writer, view,
           &(ZWrite){.op = ZOP_UPDATE,
                     .mode = claim->mode,
                     .offset = offset,
                     .shrinks = image.len < old.len,
                     .data = forward.data,
                     .len = forward.len,
                     .payload = back.data,
                     .payload_len = back.len});
    return true;
}

void zmodify_pause(const ZWriter *writer, ZClaim *claim)
{
    zmodify_lock(writer, claim);
    zview_unlock(&claim->view);
}

void zmodify_resume(const ZWriter *writer, ZClaim *claim)
{
    zview_lock(&claim->view, writer->rel, writer->undo, claim->view.buffer, BUFFER_LOCK_EXCLUSIVE);
}

/* The running transactions that hold KEY SHARE on the row; nothing stronger can be held beside us.
 */
static List *other_lockers(ZClaim *claim)
{
    ZLens lens = zlens_latest(InvalidCommandId, zclaim_offset(claim));
    List *lockers = NIL;

    if (claim->mode == LockTupleExclusive)
        return NIL;
    lens.locks = true;
    ZHistory *history = zhistory_collect(&claim->view, &lens, NULL);

    for (ZEvent *event = history->events; event < history->events + history->count; event++)
        if (event->op == ZOP_LOCK && event->status == ZXID_RUNNING)
            lockers = lappend(lockers, memcpy(palloc(sizeof(ZEvent)), event, sizeof(ZEvent)));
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

        /* A slot's next occupant must end after the last one did, so ask in this order. */
        zrollback_page(&view);
        if (zxid_status(writer->undo, lock->xid) == ZXID_RUNNING)
            zwrite(writer, &view,
                   &(ZWrite){.op = ZOP_LOCK,
                             .mode = lock->mode,
                             .offset = ItemPointerGetOffsetNumber(tid),
                             .author = ZAUTHOR_LOCKER,
                             .xid = lock->xid,
                             .top = lock->top});
    }
    zview_close(&view);
}

/* Holds one table page at a time. Whoever locks the old row after its delete locks both itself. */
void zmodify_move(const ZWriter *writer, ZClaim *claim, ZImage image, ItemPointer new_tid)
{
    if (!zinsert_here(writer, &claim->view, image, new_tid)) {
        zmodify_pause(writer, claim);
        zinsert(writer, &(ZInsert){.images = &image, .tids = new_tid, .count = 1});
        zstop("move");
        zmodify_resume(writer, claim);
    }
    List *lockers = other_lockers(claim);

    zmodify_delete(writer, claim, new_tid);
    zclaim_release(claim);
    if (lockers != NIL)
        pass_on_locks(writer, lockers, new_tid);
    list_free_deep(lockers);
}
