/*
 * How far the rollback of each transaction has come, in undo blocks.
 */
#ifndef ZHEAP_DISCARD_PROGRESS_H
#define ZHEAP_DISCARD_PROGRESS_H

#include "undo/space.h"

/* Notes that work on `xid` has begun, and that `blocks` more are done. */
extern void zprogress_add(ZUndoSpace *space, ZXid xid, BlockNumber blocks);

/* Forgets the transactions that no block waits for any more. */
extern void zprogress_forget_finished(ZUndoSpace *space);

/* All zeroes if the work has not begun, or too many others are waiting. */
extern ZRollbackProgress zprogress_of(ZUndoSpace *space, ZXid xid);

#endif
