/*
 * The last step of VACUUM and purge: giving a table's empty trailing pages back.
 */
#ifndef ZHEAP_MAINTAIN_TRUNCATE_H
#define ZHEAP_MAINTAIN_TRUNCATE_H

#include "compat.h"

/* Whether so many last pages are empty that cutting them off is worth the lock. */
extern bool ztruncate_is_worthwhile(Relation rel, BlockNumber nblocks,
                                    BufferAccessStrategy strategy, bool eager);

/*
 * Returns the new length. Does nothing if the table has grown beyond `nblocks`, or is in use. An
 * `eager` call waits some seconds for that to end, and also cuts off a page or two.
 */
extern BlockNumber ztruncate_empty_tail(Relation rel, BlockNumber nblocks,
                                        BufferAccessStrategy strategy, bool eager);

/* Cuts the file, whatever it holds. Nobody else may be using the table. */
extern void ztruncate_to(Relation rel, BlockNumber nblocks);

#endif
