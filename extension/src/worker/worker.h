/*
 * The worker runs rounds of rollback and discard in one database, until there is nothing to do or
 * someone needs it out of the way.
 */
#ifndef ZHEAP_WORKER_WORKER_H
#define ZHEAP_WORKER_WORKER_H

#include "compat.h"

extern PGDLLEXPORT void zheap_worker_main(Datum seat_number);

#endif
