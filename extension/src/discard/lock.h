/*
 * The discard lock. Whoever runs a round, frees blocks or shrinks the file holds it. It is a
 * heavyweight lock, but not one on the undo relation, which an idle transaction may have locked by
 * ANALYZE.
 */
#ifndef ZHEAP_DISCARD_LOCK_H
#define ZHEAP_DISCARD_LOCK_H

#include "undo/store.h"

#define ZDISCARD_LOCK ExclusiveLock

static inline LOCKTAG zdiscard_lock_tag(Oid undo_relid)
{
    LOCKTAG tag;

    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, undo_relid, 0);
    return tag;
}

typedef enum ZDiscardWait {
    ZDISCARD_NO_WAIT,
    ZDISCARD_WAIT_FOR_ROUND, /* but not for a move of the file */
    ZDISCARD_WAIT
} ZDiscardWait;

/* Returns the store, locked; NULL if it does not exist, or would take a longer wait. */
extern ZUndo *zdiscard_lock(ZUndoKind kind, ZDiscardWait wait);
extern void zdiscard_unlock(ZUndo *undo);

/*
 * For one who has locked a table that uses the store. That keeps the file in place, and a move may
 * hold the undo relation's lock while it waits for this table.
 */
extern void zdiscard_lock_in_use(ZUndo *undo);
extern void zdiscard_unlock_in_use(ZUndo *undo);

/* For assertions. */
extern bool zdiscard_is_locked(const ZUndo *undo);

#endif
