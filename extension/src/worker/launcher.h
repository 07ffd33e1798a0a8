/*
 * The launcher sends a worker to each database once after recovery, and then wherever there is
 * undo, and a purger wherever there is a backlog. When there are more such databases than seats,
 * they take turns. It also flushes WAL on request, and at shutdown saves the counters.
 */
#ifndef ZHEAP_WORKER_LAUNCHER_H
#define ZHEAP_WORKER_LAUNCHER_H

#include "compat.h"

extern void zlauncher_register(void);

/* Drops what shared memory knows of a database that nobody is connected to. */
extern void zlauncher_forget_database(Oid database);

extern PGDLLEXPORT void zheap_launcher_main(Datum unused);

#endif
