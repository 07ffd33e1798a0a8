/*
 * What a statement's last look-up of a row tells the callbacks that follow it. The executor finds a
 * row through one callback, and locks or changes it through another, with nothing but the TID in
 * common.
 */
#ifndef ZHEAP_EXEC_LOOKUPS_H
#define ZHEAP_EXEC_LOOKUPS_H

#include "compat.h"

typedef struct ZLookups {
    /* The page that an index scan pinned last. It is only a hint, for zbuffer_reread. */
    Buffer scanned;

    /* The row that a dirty snapshot has just found. ON CONFLICT and logical apply lock it next. */
    Oid dirty_relid; /* invalid if the last look-up was any other */
    ItemPointerData dirty_tid;
    FullTransactionId top; /* these two end the hit outside a query, where nothing else does */
    CommandId cid;
    bool refetched;
} ZLookups;

extern void zlookups_note_dirty(ZLookups *lookups, Relation rel, ItemPointerData tid);

/* Call after each look-up of a row, under whatever snapshot. */
static inline void zlookups_note(ZLookups *lookups, Relation rel, ItemPointerData tid,
                                 Snapshot snapshot, bool found)
{
    /* Chunks of a TOASTed key are read between a dirty hit and its lock. */
    if (snapshot->snapshot_type == SNAPSHOT_TOAST)
        return;
    lookups->dirty_relid = InvalidOid;
    if (unlikely(snapshot->snapshot_type == SNAPSHOT_DIRTY) && found)
        zlookups_note_dirty(lookups, rel, tid);
}

/* The same for a look-up by TID. */
extern void zlookups_note_fetch(ZLookups *lookups, Relation rel, ItemPointerData tid,
                                Snapshot snapshot, bool found);

/* Whether this command's last look-up found this row with a dirty snapshot. Forgets the hit. */
extern bool zlookups_take_dirty_hit(ZLookups *lookups, Relation rel, ItemPointerData tid);

#endif
