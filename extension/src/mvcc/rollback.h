/*
 * Taking aborted records off a page. An abort itself does none of this: writers do it for the page
 * that they are about to change, and the worker does the rest.
 */
#ifndef ZHEAP_ROLLBACK_H
#define ZHEAP_ROLLBACK_H

#include "mvcc/view.h"

/*
 * Needs the exclusive lock. Afterwards every slot's status is known, and none is aborted. Returns
 * whether the page changed.
 */
extern bool zrollback_page(ZView *view);

#endif
