/*
 * KEY SHARE locks that change no page, and so need no undo and no WAL. Like one that is written,
 * such a lock lasts as long as its subtransaction. It names its row by TID, so it must be written
 * before the row moves. A crash loses it, so it must be written before PREPARE too.
 *
 * The view must be writable for all of these that take one.
 */
#ifndef ZHEAP_MVCC_KEY_SHARE_H
#define ZHEAP_MVCC_KEY_SHARE_H

#include "mvcc/events.h"
#include "mvcc/write.h"
#include "shared/unwritten.h"

static inline ZLockedRow zkey_share_row(const ZView *view, OffsetNumber offset)
{
    return (ZLockedRow){view->rel->rd_locator, RelationGetRelid(view->rel), view->block, offset};
}

/* For a gripped row that nobody is moving. Returns false if the lock must be written after all. */
extern bool zkey_share_take(const ZWriter *writer, ZView *view, OffsetNumber offset);

extern bool zkey_share_is_mine(ZLockedRow row);

/* Finds the oldest that another transaction holds. */
extern bool zkey_share_find_other(ZView *view, OffsetNumber offset, ZEvent *found);

/* Turns all of the row's into undo records, whoever holds them. */
extern void zkey_share_write_all(const ZWriter *writer, ZView *view, OffsetNumber offset);

/* Writes one in the name of its holder, unless that has ended. */
extern void zkey_share_write(const ZWriter *writer, ZView *view, OffsetNumber offset, ZXid xid,
                             ZXid top);

#endif
