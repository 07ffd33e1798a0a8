/*
 * Changing a row that has been gripped. The page is locked exclusively before and after each of
 * these, unless it says otherwise.
 */
#ifndef ZHEAP_MVCC_MODIFY_H
#define ZHEAP_MVCC_MODIFY_H

#include "mvcc/grip.h"

extern void zmodify_lock(const ZWriter *writer, ZGrip *grip);

/* With `moved_to`, the row goes on there, or in another partition. */
extern void zmodify_delete(const ZWriter *writer, ZGrip *grip, const ItemPointerData *moved_to);

/* Returns false if the row, or its undo, does not fit. */
extern bool zmodify_in_place(const ZWriter *writer, ZGrip *grip, ZImage image);

/* Deletes the row and inserts `image`, with the locks of others. Releases the grip. The row keeps
 * to its page if it can, unless `block` names another, as in ZInsert. */
extern void zmodify_move(const ZWriter *writer, ZGrip *grip, ZImage image, const BlockNumber *block,
                         ItemPointer new_tid);

/*
 * How many writes, from the first, need no grip: `lens` misses no change to their rows, and no lock
 * on them. It may say too few.
 */
extern int zmodify_count_clear(ZView *view, ZLens lens, const ZWrite *writes, int count);

/* For work that cannot be done under a page lock. The row is locked in between. */
extern void zmodify_pause(const ZWriter *writer, ZGrip *grip);
extern void zmodify_resume(const ZWriter *writer, ZGrip *grip);

#endif
