/*
 * Replay and the queries of a hot standby. The server's recovery conflicts cancel every old
 * snapshot in the database. These concern only transactions that read a zheap table.
 */
#ifndef ZHEAP_WAL_STANDBY_H
#define ZHEAP_WAL_STANDBY_H

#include "page/page.h"

/*
 * Waits, within the standby's delay, for the readers that a new mark would overtake. It cancels
 * none: one that needs undo below the mark fails when it gets there.
 */
extern void zstandby_await_readers(Oid database, ZXid mark);

/*
 * Keeps snapshots that miss `bound` from the database's zheap tables. Those that have read one are
 * cancelled after the standby's delay. The others fail if they come to read one.
 */
extern void zstandby_shut_out(Oid database, ZXid bound);

/* Keeps them from one table or index. Nobody reads its new file yet, so replay need not wait. */
extern void zstandby_note_rebuild(Oid database, Oid relid, Oid through, ZXid bound);

#endif
