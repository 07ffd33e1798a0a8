/*
 * Adding pages to a table. A large one gets several at once, and the spare ones stay blank at its
 * end. They are not in the free space map, so that they are taken in order, also after a crash.
 */
#ifndef ZHEAP_MVCC_EXTEND_H
#define ZHEAP_MVCC_EXTEND_H

#include "check.h"

/* The table's length without its spare pages. */
extern BlockNumber zextend_used_length(Relation rel, BufferAccessStrategy strategy);

/* Pins the first spare page, or a new one. Another writer may lock it first. */
extern Buffer zextend_take_page(Relation rel, BufferAccessStrategy strategy);

/* For a blank page. */
extern bool zextend_is_spare(Relation rel, BlockNumber block);

#endif
