/*
 * Replay and the queries of a hot standby. The server's recovery conflicts cancel every old
 * snapshot in the database. These concern only transactions that read a zheap table.
 */
#ifndef ZHEAP_WAL_STANDBY_H
#define ZHEAP_WAL_STANDBY_H

#include "wal/records.h"

/*
 * Waits, within the standby's delay, for the readers that a new mark would overtake. It cancels
 * none: one that needs undo below the mark fails when it gets there.
 */
extern void zstandby_await_readers(Oid database, ZXid mark);

/* Names a table or index in a CLEANUP record. Never 0. Indexes on the same columns share a key. */
extern uint32 zstandby_key(Relation rel);

/* From now on, snapshots that miss its bound fail if they come to read what it concerns. */
extern void zstandby_note(const ZWalCleanup *cleanup);

/* Then cancels those that have read a zheap table of the database, after the standby's delay. */
extern void zstandby_shut_out(Oid database, ZXid bound);

#endif
