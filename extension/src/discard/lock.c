/*
 * Taking the discard lock, together with the lock that keeps the undo relation in place.
 */
#include "discard/lock.h"

ZUndo *zdiscard_lock(ZUndoKind kind, ZDiscardWait wait)
{
    ZAssert(zlock_holds_none() && kind != ZUNDO_TEMP);
    ZUndo *undo = zundo_open(kind, true);

    if (undo == NULL)
        return NULL;
    Oid relid = RelationGetRelid(undo->file);
    LOCKTAG tag = zdiscard_lock_tag(relid);

    /* This keeps DROP EXTENSION off. */
    if (wait == ZDISCARD_WAIT)
        LockRelationOid(relid, AccessShareLock);
    else if (!ConditionalLockRelationOid(relid, AccessShareLock))
        return NULL;

    undo = zundo_open(kind, true);
    if (undo != NULL && RelationGetRelid(undo->file) == relid &&
        LockAcquire(&tag, ZDISCARD_LOCK, false, wait == ZDISCARD_NO_WAIT) != LOCKACQUIRE_NOT_AVAIL)
        return undo;
    UnlockRelationOid(relid, AccessShareLock);
    return NULL;
}

void zdiscard_unlock(ZUndo *undo)
{
    zdiscard_unlock_in_use(undo);
    UnlockRelationOid(RelationGetRelid(undo->file), AccessShareLock);
}

void zdiscard_lock_in_use(ZUndo *undo)
{
    ZAssert(zlock_holds_none() && undo->kind != ZUNDO_TEMP);
    LOCKTAG tag = zdiscard_lock_tag(RelationGetRelid(undo->file));

    (void)LockAcquire(&tag, ZDISCARD_LOCK, false, false);
}

void zdiscard_unlock_in_use(ZUndo *undo)
{
    LOCKTAG tag = zdiscard_lock_tag(RelationGetRelid(undo->file));

    LockRelease(&tag, ZDISCARD_LOCK, false);
}

bool zdiscard_is_locked(const ZUndo *undo)
{
    LOCKTAG tag = zdiscard_lock_tag(RelationGetRelid(undo->file));

    return compat_lock_is_held(&tag, ZDISCARD_LOCK);
}
