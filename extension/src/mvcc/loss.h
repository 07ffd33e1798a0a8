/*
 * Errors for snapshots whose undo is lost.
 *
 * Snapshots whose versions were discarded by force. Where the records of a transaction are lost,
 * its link says whom that concerns. A lost overflow page, or a table rebuilt without lost versions,
 * leaves only a bound on the xids.
 */
#ifndef ZHEAP_MVCC_LOSS_H
#define ZHEAP_MVCC_LOSS_H

#include "undo/meta.h"

/* Raises error 72000. */
extern void zloss_too_old(ZUndo *undo, Relation table) __attribute__((noreturn));

/* Whether the snapshot may miss a lost transaction, of which `bound` is the highest. */
extern bool zloss_concerns(ZUndo *undo, Snapshot snapshot, ZXid bound);

/* Refuses the table, from now on, to the snapshots that `bound` concerns. */
extern void zloss_fence_table(ZUndo *undo, Relation table, ZXid bound);

/* Call before reading a table. `snapshot` and `undo` may be NULL. */
extern void zloss_check_table(ZUndo *undo, Relation table, Snapshot snapshot);

/* Whether some snapshot may still need undo that is lost. */
extern bool zloss_is_recent(ZUndo *undo);

#endif
