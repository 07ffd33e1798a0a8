/*
 * The background processes: a launcher, and a worker for each database that has undo.
 */
#ifndef ZHEAP_WORKER_H
#define ZHEAP_WORKER_H

#include "compat.h"

extern void zlauncher_register(void);

/* Whether a command that needs the database to itself has locked it. */
extern bool zworker_database_is_wanted(Oid database);

/* Waits until the worker has left a database that the caller has locked. */
extern void zworker_wait_for_exit(Oid database);

/* Drops what shared memory knows of a database that nobody is connected to. */
extern void zworker_forget_database(Oid database);

extern PGDLLEXPORT void zheap_launcher_main(Datum unused);
extern PGDLLEXPORT void zheap_worker_main(Datum slot_number);

#endif
