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

/* Returns the store, locked; NULL if it does not exist or, without `wait`, is busy. */
extern ZUndo *zdiscard_lock(ZUndoKind kind, bool wait);
extern void zdiscard_unlock(ZUndo *undo);

/* For assertions. */
extern bool zdiscard_is_locked(const ZUndo *undo);

#endif
