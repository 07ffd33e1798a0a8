/*
 * Which of a row's entries in a versioned index are still needed. An entry is dead if its
 * generation is below that of the oldest version that a snapshot may see, or above that of the
 * newest that has not aborted. The view must be locked.
 */
#ifndef ZHEAP_INDEX_ENTRIES_H
#define ZHEAP_INDEX_ENTRIES_H

#include "mvcc/lens.h"
#include "row/index_shape.h"
#include "row/tag.h"

typedef struct ZSpan {
    ZTrailer oldest; /* each column's lowest generation */
    ZTrailer newest;
    ZXid conflict;         /* a standby's snapshots that miss this may need older versions */
    XLogRecPtr commit_lsn; /* a crash before this is flushed may bring them back */
} ZSpan;

/* The undo records to read at most. Every scan that meets an entry may ask again. */
typedef enum ZEffort {
    ZEFFORT_SCAN = 24,
    ZEFFORT_CLEANUP = 1024
} ZEffort;

/* For the row of the lens. Returns false if its history is lost, or too long to read under the
 * lock. */
extern bool zentries_span(ZView *view, ZLens lens, ZEffort effort, ZSpan *span);

/* As zread_is_dead, for an entry of that index. */
extern bool zentry_is_dead(ZView *view, const ZIndexShape *shape, ItemPointerData entry,
                           GlobalVisState *horizon, ZEffort effort, ZXid *conflict,
                           XLogRecPtr *lsn);

#endif
