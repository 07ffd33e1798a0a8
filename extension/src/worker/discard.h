/*
 * A round of rollback and discard, for the worker, VACUUM and zheap.discard_undo().
 */
#ifndef ZHEAP_DISCARD_H
#define ZHEAP_DISCARD_H

#include "undo/store.h"

/*
 * Whoever runs a round, or shrinks the file, holds this lock. It is not on the undo relation, which
 * an idle transaction may have locked by ANALYZE.
 */
#define ZDISCARD_LOCK ExclusiveLock

static inline LOCKTAG zdiscard_lock_tag(Oid undo_relid)
{
    LOCKTAG tag;

    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, undo_relid, 0);
    return tag;
}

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
