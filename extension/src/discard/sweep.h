/*
 * The sweep, which stands in for damaged or missing undo.
 *
 * A damaged undo page no longer says which table pages have aborted changes. Before the mark may
 * pass it, they are found by reading every table.
 */
#ifndef ZHEAP_DISCARD_SWEEP_H
#define ZHEAP_DISCARD_SWEEP_H

#include "undo/store.h"

/*
 * Goes on with the search for transactions up to `newest`, which must be below `horizon`, until
 * `must_stop` says so or a table is locked. Returns the xid below which it is complete, or 0.
 */
extern ZXid zsweep(ZUndo *undo, ZXid newest, ZXid horizon, bool (*must_stop)(void *), void *state);

#endif
