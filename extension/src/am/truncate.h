/*
 * VACUUM's last step: giving a table's empty trailing pages back.
 */
#ifndef ZHEAP_TRUNCATE_H
#define ZHEAP_TRUNCATE_H

#include "compat.h"

/* Returns the new length. Does nothing if the table has grown beyond `nblocks`, or stays in use. */
extern BlockNumber ztruncate_empty_tail(Relation rel, BlockNumber nblocks,
                                        BufferAccessStrategy strategy);

#endif
