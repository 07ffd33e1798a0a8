/*
 * A private copy of a page with every version that some snapshot may need, for work that calls
 * arbitrary code on each: index builds and table rewrites.
 */
#ifndef ZHEAP_PAGE_HISTORY_H
#define ZHEAP_PAGE_HISTORY_H

#include "am/slot.h"
#include "mvcc/read.h"

typedef struct ZPageHistory {
    Relation rel;
    ZUndo *undo;
    BufferAccessStrategy strategy;

    ZXid lost; /* a bound on the transactions left out of any page so far, or 0 */

    ZView view; /* not locked */
    ZHistory history;
    PGAlignedBlock page;
} ZPageHistory;

extern ZPageHistory *zpage_history_create(Relation rel, BufferAccessStrategy strategy);
extern void zpage_history_free(ZPageHistory *state);

/*
 * With an offset, only that row's history is read. If some of it was discarded by force, all
 * committed changes are left out.
 */
extern void zpage_history_load(ZPageHistory *state, BlockNumber block, OffsetNumber offset);

static inline bool zpage_history_first(ZPageHistory *state, OffsetNumber offset, ZVersionWalk *walk)
{
    return zversions_first(walk, &state->view, state->page.data, &state->history, offset);
}

/* For work whose result would give wrong rows to the snapshots that need what was left out. */
extern void zpage_history_admit_loss(const ZPageHistory *state);

extern void zpage_history_store(const ZVersionWalk *walk, TupleTableSlot *slot);

#endif
