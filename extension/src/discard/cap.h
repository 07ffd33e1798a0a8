/*
 * The cap on a database's undo, and the forced discard that keeps to it.
 */
#ifndef ZHEAP_DISCARD_CAP_H
#define ZHEAP_DISCARD_CAP_H

#include "discard/cap_size.h"

/*
 * Call before a change, with no buffer locked: it may wait, discard, or raise an error. Allocation
 * itself never fails at the cap, so each writer may pass it by the pages of one change.
 */
extern void zcap_make_room(ZUndo *undo);

/* Frees what nobody needs. With `force`, goes on with what snapshots do need, down to `keep`. */
extern BlockNumber zcap_discard(bool force, BlockNumber keep);

/* Logs who holds undo back, if it is near the cap. */
extern void zcap_warn_if_near(ZCap cap);

#endif
