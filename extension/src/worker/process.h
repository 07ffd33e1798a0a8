/*
 * What the launcher, the workers and the purgers have in common.
 */
#ifndef ZHEAP_WORKER_PROCESS_H
#define ZHEAP_WORKER_PROCESS_H

#include "shared/shmem.h"

/* Keeps a background process from settings that are meant for a database's sessions. */
extern void zprocess_override_settings(void);

/* Sets up the signals, connects to the seat's database, and holds the seat until the exit. */
extern void zprocess_take_seat(Datum seat_number);

/* Whether a command that needs the database to itself has locked it. */
extern bool zprocess_database_is_wanted(Oid database);

/* The same for our own database. Once it has said so, it always does. */
extern bool zprocess_must_leave(void);

/*
 * Sleeps until `end`, a reload, or zprocess_must_leave; or, from `earliest` on, until zshmem_call,
 * and then returns true. It calls `poll`, if set, every so often.
 */
extern bool zprocess_nap(TimestampTz earliest, TimestampTz end, void (*poll)(void));

/* Waits until our processes have left a database that the caller has locked. */
extern void zprocess_wait_for_exit(Oid database);

/* How soon a process notices that it is in the way. */
#define ZPROCESS_POLL_MS 50

#endif
