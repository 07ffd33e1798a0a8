/*
 * Named stop points, for tests that kill the server at a chosen moment. They exist only in a build
 * with -DZHEAP_STOP_POINTS. If the data directory has a file zheap_stop/NAME, a process that
 * reaches the point flushes WAL, writes its pid to zheap_stop/NAME.reached, and sleeps until the
 * first file is gone.
 *
 *     write                  a change and its undo are logged, and their buffers locked
 *     move                   a moving row is in its new place, and not yet deleted from the old
 *     overflow               a new overflow page is linked, and has no slot yet
 *     let-go                 a long walk has unlocked the page, and goes on in a copy
 *     prune                  a page is compacted
 *     rollback               a page is rolled back, and the transaction's others may not be
 *     undo-extend            the undo file has grown, and nothing is on the new blocks
 *     discard-before-mark    rollbacks are done
 *     discard-after-mark     the mark is raised, and no block is free yet
 *     force                  a loss is recorded, and no block is free yet
 *     shrink-before          free blocks are about to be cut off
 *     shrink-after           they are cut off
 *     purge-index            a search has removed one index's dead entries
 *     purge-release          their rows are about to be released
 *     purge-bulk             a bulk pass has removed all, and no row is released yet
 *     rewrite-copy           an online rewrite has copied half of the table
 *     rewrite-index          it has built an index
 *     rewrite-round          it has caught up once more, with no lock
 *     rewrite-locked         it has the exclusive lock, and the last round to do
 *     rewrite-swap           it has swapped the files, and not committed
 *     rewrite-done           it has committed, and still has its replication slot
 *     redo                   recovery has applied one of zheap's records
 *     redo-rollback          the same, for a rollback
 *     redo-mark              the same, for the meta page
 */
#ifndef ZHEAP_SHARED_STOP_H
#define ZHEAP_SHARED_STOP_H

#include "compat.h"

#ifdef ZHEAP_STOP_POINTS
extern void zstop(const char *name);
#else
#define zstop(name) ((void)0)
#endif

#endif
