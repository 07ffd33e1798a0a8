#include "am/page_history.h"

#include "mvcc/loss.h"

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
    state->lost = 0;
    zhistory_init(&state->history);
    return state;
}

void zpage_history_free(ZPageHistory *state)
{
    pfree(state->history.events);
    pfree(state->history.payloads.data);
    pfree(state);
}

/* Any committed change may be older than a lost one to its row, and then its patch is of no use. */
static void drop_committed(ZPageHistory *state)
{
    ZHistory *history = &state->history;
    int kept = 0;

    state->lost = Max(state->lost, history->lost);
    for (int i = 0; i < history->count; i++) {
        if (history->events[i].status == ZXID_COMMITTED)
            state->lost = Max(state->lost, history->events[i].top);
        else
            history->events[kept++] = history->events[i];
    }
    history->count = kept;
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
    if (state->history.lost)
        drop_committed(state);
}

void zpage_history_admit_loss(const ZPageHistory *state)
{
    if (state->lost)
        zloss_stamp_table(state->undo, state->rel, state->lost);
}

void zpage_history_store(const ZVersionWalk *walk, TupleTableSlot *slot)
{
    ItemPointerData tid;

    ItemPointerSet(&tid, walk->view->block, walk->offset);
    zslot_store(slot, walk->view->rel, zrow_image(walk->row), tid,
                &(ZOrigin){.relid = RelationGetRelid(walk->view->rel), .scanned = true});
}
