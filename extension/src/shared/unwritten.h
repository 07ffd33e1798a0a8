/*
 * KEY SHARE locks that are kept here instead of on the row's page. Every foreign key check takes
 * one, and hardly any is ever in the way. See mvcc/key_share.h for when they count.
 *
 * A row's locks are added only under its page's exclusive lock. Their transaction removes them when
 * it ends, without that lock.
 */
#ifndef ZHEAP_SHARED_UNWRITTEN_H
#define ZHEAP_SHARED_UNWRITTEN_H

#include "check.h"
#include "shared/xid8.h"

#include "storage/itemptr.h"

/* The most that one row can have. */
#define ZUNWRITTEN_PER_ROW 6

/* With its file, since a rewrite gives other rows the same TIDs, and may be rolled back. */
typedef struct ZLockedRow {
    RelFileLocator file;
    Oid relid;
    BlockNumber block;
    uint32 offset;
} ZLockedRow;

typedef struct ZUnwritten {
    ZLockedRow row;
    ZXid xid;
    ZXid top;
    uint64 change; /* the number that its record would have had */
} ZUnwritten;

extern Size zunwritten_size(void);
extern void zunwritten_attach(void);

/* For the current transaction. Returns false if there is no room. */
extern bool zunwritten_add(const ZUnwritten *lock);

/* Copies the row's locks, oldest first, and counts them. Their transactions may have ended. */
extern int zunwritten_read(ZLockedRow row, ZUnwritten locks[ZUNWRITTEN_PER_ROW]);

/* Removes those that the transaction with this top-level xid has on the row. */
extern void zunwritten_remove(ZLockedRow row, ZXid top);

/* Lets the current transaction add no more. Gives the rows that it has added any for. */
extern int zunwritten_close(const ZLockedRow **rows);

extern void zunwritten_end_transaction(void);

#endif
