/*
 * Feeding a table's rows to CREATE INDEX, REINDEX and BRIN's summarizing.
 */
#ifndef ZHEAP_INDEX_BUILD_H
#define ZHEAP_INDEX_BUILD_H

#include "compat.h"

#include "catalog/index.h"

/* The callback index_build_range_scan. */
extern double zindex_build_range(Relation table, Relation index, IndexInfo *info, bool allow_sync,
                                 bool any_visible, bool progress, BlockNumber start,
                                 BlockNumber length, IndexBuildCallback callback, void *state,
                                 TableScanDesc given);

/* The callback index_validate_scan. */
extern void zindex_validate(Relation table, Relation index, IndexInfo *info, Snapshot snapshot,
                            ValidateIndexState *state);

#endif
