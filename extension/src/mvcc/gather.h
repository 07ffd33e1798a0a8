/*
 * Reading a row's history for a writer, who needs it to be current while the page is locked.
 */
#ifndef ZHEAP_MVCC_GATHER_H
#define ZHEAP_MVCC_GATHER_H

#include "mvcc/misses.h"
#include "mvcc/read.h"

/*
 * Rolls back what has aborted in the lens's row, and gives the version that the lens sees and what
 * it misses. The page is locked exclusively before and after, but not throughout. Returns false if
 * it has no such row.
 */
extern bool zgather(ZView *view, ZLens lens, ZVersion *version, ZMisses *misses);

#endif
