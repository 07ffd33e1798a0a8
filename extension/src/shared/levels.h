/*
 * Whether a table's recent writers were SERIALIZABLE, which undo does not record.
 */
#ifndef ZHEAP_SHARED_LEVELS_H
#define ZHEAP_SHARED_LEVELS_H

#include "shared/shmem.h"
#include "shared/xid8.h"

#include "access/xact.h"

/* Tables may share them. A rewrite keeps a table's history, so they do not go by its file. */
static inline ZLevels *zlevels_of(Relation rel)
{
    return &zheap_shmem->levels[RelationGetRelid(rel) % lengthof(zheap_shmem->levels)];
}

/* Call before a change, with its page locked. Until a SERIALIZABLE one comes, this only reads. */
static inline void zlevels_note_writer(Relation rel, ZXid xid)
{
    ZLevels *levels = zlevels_of(rel);
    bool is_watched = pg_atomic_read_u64(&levels->serializable) != 0;

    if (unlikely(IsolationIsSerializable())) {
        if (!is_watched)
            pg_atomic_monotonic_advance_u64(&levels->other, zxid_next() - 1);
        pg_atomic_monotonic_advance_u64(&levels->serializable, xid);
    } else if (unlikely(is_watched)) {
        pg_atomic_monotonic_advance_u64(&levels->other, xid);
    }
}

/* Whether the snapshot may miss writers of both kinds on a page that the caller has locked. */
static inline bool zlevels_are_mixed(Relation rel, Snapshot snapshot)
{
    ZLevels *levels = zlevels_of(rel);
    ZXid xmin = zxid_widen(snapshot->xmin);

    return pg_atomic_read_u64(&levels->serializable) >= xmin &&
           pg_atomic_read_u64(&levels->other) >= xmin;
}

#endif
