/*
 * Walking the part of a chain that the current transaction has written.
 */
#include "mvcc/own.h"

#include "undo/skip.h"

#include "access/parallel.h"
#include "access/xact.h"

static bool had_subabort;

bool zown_had_subabort(void)
{
    return had_subabort;
}

void zown_note_subabort(bool has_one)
{
    had_subabort = has_one;
}

static bool may_hold_own(ZView *view, ZViewSlot *slot)
{
    if (slot->status == ZXID_FROZEN || slot->status == ZXID_COMMITTED)
        return false;
    if (slot->status == ZXID_MINE || zxid_is_mine(slot->link.xid))
        return true;
    return (had_subabort || IsParallelWorker()) && zview_status(view, slot) == ZXID_ABORTED;
}

bool zown_may_be_on(ZView *view)
{
    ZAssert(zview_is_readable(view));
    for (int i = 0; i < view->nslots; i++)
        if (may_hold_own(view, &view->slots[i]))
            return true;
    return false;
}

static bool matches(const ZOwnQuery *query, const ZUndoRecord *record)
{
    ZPastChange author = zundo_author(record);

    return record->change <= query->upto && zundo_record_names(record, query->offset) &&
           record->mode >= query->weakest && (query->locks || record->op != ZOP_LOCK) &&
           (query->before == 0 || author.cid < query->before) && zxid_is_mine(author.xid);
}

/* Moves `*link` and `*below` to the next record that may match. */
static void step_back(const ZOwnQuery *query, const ZUndoRecord *record, uint64 bound, ZLink *link,
                      uint64 *below)
{
    ZSkip skip;
    int count = zskip_decode(record, &skip) ? skip.count : 0;

    for (const ZJump *jump = skip.jumps; jump < skip.jumps + count; jump++) {
        if (jump->oldest > query->upto ||
            !(zrowbits_has(jump->changed, query->offset) ||
              (query->locks && zrowbits_has(jump->locked, query->offset)))) {
            *link = jump->to;
            *below = jump->oldest;
            return;
        }
    }
    *link = zundo_prev_upto(record, bound);
    *below = record->change;
}

static bool find_in_slot(ZView *view, ZUndoReader *reader, int number, const ZOwnQuery *query,
                         ZEvent *found)
{
    ZXid top = U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
    uint64 bound = zpage_row_bound(view->page, zview_row(view, query->offset));
    ZLink link = view->slots[number].link;
    uint64 below = UINT64_MAX;

    for (int steps = 0; query->limit == 0 || steps < query->limit; steps++) {
        ZUndoRecord record;

        if (steps == 0 && zundo_is_last(view->undo, link)) {
            record = view->undo->last;
        } else if (zundo_read(reader, link, below, &record) != ZUNDO_FOUND) {
            view->is_stale |= view->is_copy;
            return false;
        }
        if (record.top != top || record.change <= query->after ||
            Min(query->upto, bound) < record.xact_since || record.strongest < query->weakest ||
            !(record.has_change || query->locks))
            return false;
        if (matches(query, &record)) {
            *found = zevent_of(&record, number, ZXID_MINE);
            return true;
        }
        if (record.first || (record.fresh && zundo_record_names(&record, query->offset)))
            return false;
        step_back(query, &record, bound, &link, &below);
        if (below <= record.xact_since)
            return false;
    }
    return false;
}

bool zown_find(ZView *view, const ZOwnQuery *query, ZEvent *found)
{
    ZAssert(zview_is_readable(view) && query->offset != InvalidOffsetNumber);
    ZOwnQuery newer = *query;
    ZUndoReader reader;
    bool any = false;

    if (view->quiet)
        return false;
    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    for (int i = 0; i < view->nslots; i++) {
        if (may_hold_own(view, &view->slots[i]) && find_in_slot(view, &reader, i, &newer, found)) {
            newer.after = found->change;
            any = true;
        }
    }
    zundo_reader_close(&reader);
    return any;
}
