/*
 * Taking aborted records off a page. An abort itself does none of this: writers do some for the
 * page that they are about to change, and the worker does the rest.
 *
 * All of these need the exclusive lock. Afterwards every slot's status is known.
 */
#ifndef ZHEAP_MVCC_ROLLBACK_H
#define ZHEAP_MVCC_ROLLBACK_H

#include "mvcc/view.h"

typedef enum ZRollbackResult {
    ZROLLBACK_NONE, /* nothing was aborted */
    ZROLLBACK_ALL,
    ZROLLBACK_PARTLY
} ZRollbackResult;

/* Takes a bounded number of records off each chain. */
extern ZRollbackResult zrollback_batch(ZView *view);

/* The same, and all of our own, which we must not write on top of. Returns whether any went. */
extern bool zrollback_for_write(ZView *view);

/* Takes off all of our own, or all there are. Between batches, these unlock the page. */
extern void zrollback_own(ZView *view);
extern void zrollback_page(ZView *view);

#endif
