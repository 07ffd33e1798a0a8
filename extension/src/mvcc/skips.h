/*
 * Giving a record a skip, where its chain has grown long. Short histories cost nothing.
 */
#ifndef ZHEAP_MVCC_SKIPS_H
#define ZHEAP_MVCC_SKIPS_H

#include "mvcc/view.h"

/*
 * `record` is about to be written, and the next `followers` changes take its short form. Its skip
 * lasts until the next call. Hold no undo page's lock.
 */
extern void zskips_offer(ZView *view, ZUndoRecord *record, int followers);

#endif
