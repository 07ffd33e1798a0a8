/*
 * Reading pages that may be damaged, and saying so.
 */
#ifndef ZHEAP_SHARED_DAMAGE_H
#define ZHEAP_SHARED_DAMAGE_H

#include "shared/locks.h"

extern void zheap_damaged(Relation rel, BlockNumber block, const char *detail, ...)
    pg_attribute_printf(3, 4) __attribute__((noreturn));

/* Where the server refuses a page, it names only the file. This adds the relation, and counts. */
extern Buffer zbuffer_read(Relation rel, BlockNumber block, BufferAccessStrategy strategy);

extern Buffer zbuffer_next(Relation rel, ReadStream *stream, void **data);

/* The two halves of zbuffer_copy. The first takes no page's lock, and the second needs no file. */
extern Buffer zbuffer_pin_or_copy(Relation rel, BlockNumber block, PGIOAlignedBlock *copy);
extern void zbuffer_finish_copy(Buffer pinned, PGIOAlignedBlock *copy);

/* Copies a page, whatever state it is in, without bringing it into shared buffers. Hold no lock. */
static inline void zbuffer_copy(Relation rel, BlockNumber block, PGIOAlignedBlock *copy)
{
    zbuffer_finish_copy(zbuffer_pin_or_copy(rel, block, copy), copy);
}

#endif
