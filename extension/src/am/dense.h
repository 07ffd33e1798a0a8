/*
 * Indexes of dense tables. A TID bitmap refuses an offset above heap's limit, so rows beyond it are
 * put into the bitmap as whole pages, which the executor then rechecks.
 */
#ifndef ZHEAP_DENSE_H
#define ZHEAP_DENSE_H

#include "compat.h"

#include "nodes/execnodes.h"

/* Call before a plan first runs. */
extern void zdense_prepare_plan(PlanState *plan);

/* Refuses an index whose bitmap scans cannot be done that way. */
extern void zdense_check_index(Relation table, Relation index);

#endif
