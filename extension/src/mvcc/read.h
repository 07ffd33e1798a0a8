/*
 * The version of a row that an observer sees: a copy of the row, with unseen changes taken back.
 * Whatever takes a view here needs it locked, and may let go of it for a while.
 */
#ifndef ZHEAP_MVCC_READ_H
#define ZHEAP_MVCC_READ_H

#include "mvcc/history.h"

/* It may point into the page, so it lasts only while that is locked and no other is built. */
typedef struct ZVersion {
    ZRow row;     /* flagged as deleted if it does not exist for the observer */
    uint64 as_of; /* the page's change number at which this was the row */
} ZVersion;

/* The row as the page has it. */
extern ZVersion zread_newest(ZView *view, OffsetNumber offset);

/* Whether the snapshot is known to see every change to the page. Ask after reading a row of it. */
extern bool zread_misses_nothing(const ZView *view, Snapshot snapshot);

/* A history's row as the page has it, before any of its events is asked for. */
extern ZVersion zread_start(const ZHistory *history);

/* Takes the history's next event back. */
extern void zread_take_back(ZVersion *version, const ZHistory *history, const ZEvent *event);

/* The row as `lens` sees it. If given, `newest` gets the first event that it misses, or xid 0. */
extern ZVersion zread_through(ZView *view, ZLens lens, ZEvent *newest);

/* For any kind of snapshot. Reports the read to SERIALIZABLE, and fills in a dirty snapshot. */
extern bool zread_row(ZView *view, OffsetNumber offset, Snapshot snapshot, ZVersion *version);

/*
 * Whether no snapshot can see the row again. If so, `conflict` is raised to what a standby must
 * wait for, and `lsn` says how far WAL must be flushed before no crash can bring the row back.
 * Either may be NULL.
 */
extern bool zread_is_dead(ZView *view, OffsetNumber offset, GlobalVisState *horizon, ZXid *conflict,
                          XLogRecPtr *lsn);

/* If the row's last change has moved it within the table, sets `tid` to where, and returns true. */
extern bool zread_follow_move(ZView *view, ItemPointer tid);

#endif
