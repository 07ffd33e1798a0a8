/*
 * VACUUM. It judges by the horizon, not by the mark, so it never waits for the worker. Its own jobs
 * are to remove dead rows from indexes, so that their line pointers can be used again, to set the
 * visibility map, and to cut off empty pages. There is nothing to freeze.
 */
#ifndef ZHEAP_MAINTAIN_VACUUM_H
#define ZHEAP_MAINTAIN_VACUUM_H

#include "compat.h"

/* The callback relation_vacuum. */
extern void zvacuum_table(Relation rel, VacuumParams *params, BufferAccessStrategy strategy);

#endif
