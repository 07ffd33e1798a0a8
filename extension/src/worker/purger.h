/*
 * The purger gives the tables of one database their turns of purge, until none is coming up or
 * someone needs it out of the way. It runs the code of indexes, so it is not the worker.
 */
#ifndef ZHEAP_WORKER_PURGER_H
#define ZHEAP_WORKER_PURGER_H

#include "compat.h"

extern PGDLLEXPORT void zheap_purger_main(Datum seat_number);

#endif
