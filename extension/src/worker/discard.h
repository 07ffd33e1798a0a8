/*
 * A round of rollback and discard, for the worker, VACUUM and zheap.discard_undo().
 */
#ifndef ZHEAP_DISCARD_H
#define ZHEAP_DISCARD_H

#include "undo/store.h"

/* Whoever runs a round, or shrinks the file, holds this lock on the undo relation. */
#define ZDISCARD_LOCK ShareUpdateExclusiveLock

/* Returns the store, locked; NULL if it does not exist or, without `wait`, is busy. */
extern ZUndo *zdiscard_lock(ZUndoKind kind, bool wait);
extern void zdiscard_unlock(ZUndo *undo);

typedef struct ZRoundResult {
    ZXid mark; /* also when the file is empty, and has no mark of its own */
    BlockNumber freed;
} ZRoundResult;

/*
 * A `thorough` round also does what a waiting writer has no time for: it compacts the pages whose
 * deletes it discards, and sweeps after damage. `give_way`, if not NULL, is called between blocks
 * with no table open; the round ends early, and safely, once it returns true.
 */
extern ZRoundResult zdiscard_round(ZUndo *undo, bool thorough, bool (*give_way)(void));

#endif
