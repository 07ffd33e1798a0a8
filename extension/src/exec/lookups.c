/*
 * Remembering a dirty snapshot's hit until the lock that follows it.
 */
#include "exec/lookups.h"

#include "access/xact.h"

void zlookups_note_dirty(ZLookups *lookups, Relation rel, ItemPointerData tid)
{
    lookups->dirty_relid = RelationGetRelid(rel);
    lookups->dirty_tid = tid;
    lookups->top = GetTopFullTransactionIdIfAny();
    lookups->cid = GetCurrentCommandId(false);
    lookups->refetched = false;
}

static bool is_dirty_hit(ZLookups *lookups, Relation rel, ItemPointerData tid)
{
    return lookups->dirty_relid == RelationGetRelid(rel) &&
           ItemPointerEquals(&lookups->dirty_tid, &tid);
}

/*
 * Under SERIALIZABLE, recent servers read an upsert's conflicting row once more, for the predicate
 * lock, between the dirty hit and the row lock. That one read must not end the hit.
 */
void zlookups_note_fetch(ZLookups *lookups, Relation rel, ItemPointerData tid, Snapshot snapshot,
                         bool found)
{
    if (IsolationIsSerializable() && snapshot->snapshot_type == SNAPSHOT_MVCC &&
        !lookups->refetched && is_dirty_hit(lookups, rel, tid))
        lookups->refetched = true;
    else
        zlookups_note(lookups, rel, tid, snapshot, found);
}

bool zlookups_take_dirty_hit(ZLookups *lookups, Relation rel, ItemPointerData tid)
{
    bool hit = is_dirty_hit(lookups, rel, tid) &&
               FullTransactionIdEquals(lookups->top, GetTopFullTransactionIdIfAny()) &&
               lookups->cid == GetCurrentCommandId(false);

    lookups->dirty_relid = InvalidOid;
    return hit;
}
