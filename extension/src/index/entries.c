/*
 * Reading the generations of a row's versions that some snapshot may see.
 */
#include "index/entries.h"

#include "mvcc/read.h"

static void lower_to(ZTrailer *lowest, const ZTrailer *older)
{
    for (ZGeneration *own = lowest->generations; own < lowest->generations + lowest->count; own++) {
        int number = 0;

        for (int i = 0; i < older->count; i++)
            if (older->generations[i].column == own->column)
                number = older->generations[i].number;
        own->number = Min(own->number, number);
    }
}

bool zentries_span(ZView *view, ZLens lens, ZEffort effort, ZSpan *span)
{
    ZAssert(lens.kind >= ZLENS_HORIZON);
    ZRow row = zview_row(view, lens.offset);
    PGAlignedBlock copy;
    bool fits = true;

    lens.limit = effort;
    lens.commits = view->undo->kind == ZUNDO_LOGGED && view->undo->space != NULL;
    ZHistory *history = zhistory_borrow(view, &lens);

    ztrailer_read(zrow_image(row), &span->newest);
    span->oldest = span->newest;
    for (const ZEvent *event; fits && (event = zhistory_next(history)) != NULL;) {
        ZTrailer older;

        if (row.data != copy.data)
            row.data = memcpy(copy.data, row.data, row.space);
        /*
         * It fails if a backend with a newer horizon has trimmed the row. Past a gap in the history
         * it makes nonsense, which can only widen the span.
         */
        fits = zrow_revert(row, event->op, zevent_payload(history, event), event->payload_len);
        ztrailer_read(zrow_image(row), &older);
        lower_to(&span->oldest, &older);
        if (event->status == ZXID_ABORTED)
            span->newest = older;
    }
    span->conflict = history->walk.newest_seen;
    span->commit_lsn = history->walk.commit_lsn;
    zhistory_give_back(history);
    return fits && !history->walk.gave_up && !history->walk.lost;
}

bool zentry_is_dead(ZView *view, const ZIndexShape *shape, ItemPointerData entry,
                    GlobalVisState *horizon, ZEffort effort, ZXid *conflict, XLogRecPtr *lsn)
{
    OffsetNumber offset = ztid_plain(entry).ip_posid;
    ZSpan span;

    if (zread_is_dead(view, offset, horizon, conflict, lsn))
        return true;
    if (!shape->is_versioned || !zrow_is_stale(zview_row(view, offset)) ||
        !zentries_span(view, zlens_horizon(horizon, offset), effort, &span))
        return false;
    /* An entry is made after its version, so one beyond the newest has aborted. */
    if (zentry_generation(entry) > zindex_generation(shape, &span.newest))
        return true;
    if (zentry_generation(entry) >= zindex_generation(shape, &span.oldest))
        return false;
    if (conflict != NULL)
        *conflict = Max(*conflict, span.conflict);
    if (lsn != NULL)
        *lsn = span.commit_lsn;
    return true;
}
