/*
 * Where each page was last found in shared buffers. The server's buffer table costs a lock and
 * several waits for memory, where this array costs one look, and neighbouring blocks share a cache
 * line. Its entries are only guesses.
 */
#ifndef ZHEAP_SHARED_BUFFER_MAP_H
#define ZHEAP_SHARED_BUFFER_MAP_H

#include "check.h"

extern Size zbuffer_map_size(void);
extern void zbuffer_map_attach(void);

/* A shared buffer that may hold any page by now, or InvalidBuffer. */
extern Buffer zbuffer_guess(Relation rel, BlockNumber block);

extern void zbuffer_map_set(Relation rel, BlockNumber block, Buffer buffer);

#endif
