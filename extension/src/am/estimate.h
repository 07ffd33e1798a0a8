/*
 * What the planner is told of a table's size.
 */
#ifndef ZHEAP_AM_ESTIMATE_H
#define ZHEAP_AM_ESTIMATE_H

#include "compat.h"

/* The callback relation_size. It is exact, except within zestimate_size. */
extern uint64 zestimate_file_size(Relation rel, ForkNumber fork);

/* The callback relation_estimate_size. */
extern void zestimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                           double *all_visible);

#endif
