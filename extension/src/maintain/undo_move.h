/*
 * Moving an undo relation to another tablespace. ALTER only creates the new file. It is filled at
 * commit, with all of the store's tables locked, so that no later change can be left behind.
 */
#ifndef ZHEAP_MAINTAIN_UNDO_MOVE_H
#define ZHEAP_MAINTAIN_UNDO_MOVE_H

#include "undo/store.h"

extern void zundo_move_start(Relation rel, ZUndoKind kind, RelFileLocator target);

/* Call before a commit or PREPARE. */
extern void zundo_move_finish(void);

#endif
