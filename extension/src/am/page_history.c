#include "am/page_history.h"

#include "storage/procarray.h"

ZPageHistory *zpage_history_create(Relation rel, BufferAccessStrategy strategy)
{
    ZPageHistory *state = palloc(sizeof(ZPageHistory));

    state->rel = rel;
    state->undo = zundo_for(rel);
    state->strategy = strategy;
    /* This brings the horizon up to date. */
    if (state->undo != NULL)
        GetOldestNonRemovableTransactionId(state->undo->file);
    zhistory_init(&state->history);
    return state;
}

void zpage_history_free(ZPageHistory *state)
{
    pfree(state->history.events);
    pfree(state->history.payloads.data);
    pfree(state);
}

void zpage_history_load(ZPageHistory *state, BlockNumber block, OffsetNumber offset)
{
    CHECK_FOR_INTERRUPTS();
    zview_open(&state->view, state->rel, state->undo, block, BUFFER_LOCK_SHARE, state->strategy);
    ZLens lens = zlens_horizon(zview_horizon(&state->view), offset);

    memcpy(state->page.data, state->view.page, BLCKSZ);
    if (offset == 0 || zpage_has_row(state->view.page, offset))
        zhistory_collect(&state->view, &lens, &state->history);
    zview_close(&state->view);
}

void zpage_history_require_whole(const ZPageHistory *state, const char *work)
{
    if (state->history.lost)
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot %s zheap table \"%s\" while a snapshot is open that has lost undo of it",
                   work, RelationGetRelationName(state->rel)),
            errhint("End the transactions listed in zheap.stat_undo_holders, and try again."));
}

void zpage_history_store(const ZVersionWalk *walk, TupleTableSlot *slot)
{
    ItemPointerData tid;

    ItemPointerSet(&tid, walk->view->block, walk->offset);
    zslot_store(slot, zrow_image(walk->row), tid,
                &(ZOrigin){.relid = RelationGetRelid(walk->view->rel), .scanned = true});
}
