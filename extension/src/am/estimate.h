/*
 * What the planner is told of a table's size.
 */
#ifndef ZHEAP_AM_ESTIMATE_H
#define ZHEAP_AM_ESTIMATE_H

#include "compat.h"

/* The planner takes a heap table that was never vacuumed to have at least so many. */
#define ZESTIMATE_MIN_BLOCKS 10

/* The callback relation_estimate_size. */
extern void zestimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                           double *all_visible);

#endif
