/*
 * Changing a row that has been claimed. The page is locked before and after each of these.
 */
#ifndef ZHEAP_MODIFY_H
#define ZHEAP_MODIFY_H

#include "mvcc/claim.h"

extern void zmodify_lock(const ZWriter *writer, ZClaim *claim);

/* With `moved_to`, the row goes on there, or in another partition. */
extern void zmodify_delete(const ZWriter *writer, ZClaim *claim, const ItemPointerData *moved_to);

/* Returns false if the row, or its undo, does not fit. */
extern bool zmodify_in_place(const ZWriter *writer, ZClaim *claim, ZImage image);

/* Deletes the row and inserts `image`, with the locks of others. Releases the claim. */
extern void zmodify_move(const ZWriter *writer, ZClaim *claim, ZImage image, ItemPointer new_tid);

/* For work that cannot be done under a page lock. The row is locked in between. */
extern void zmodify_pause(const ZWriter *writer, ZClaim *claim);
extern void zmodify_resume(const ZWriter *writer, ZClaim *claim);

#endif
