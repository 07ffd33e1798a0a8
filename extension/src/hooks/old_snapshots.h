/*
 * Keeping a snapshot from a table that was converted, or rewritten online, after it was taken.
 * ALTER TABLE would show it no row at all, and an online rewrite rows that are too new.
 */
#ifndef ZHEAP_HOOKS_OLD_SNAPSHOTS_H
#define ZHEAP_HOOKS_OLD_SNAPSHOTS_H

#include "compat.h"

#include "executor/execdesc.h"

/* Each raises error 40001 for such a table; a node also for an index that has overtaken it. */
extern void zold_snapshots_check_table(Relation rel, Snapshot snapshot);
extern void zold_snapshots_check_node(const PlanState *node);
extern void zold_snapshots_check_copy(const CopyStmt *copy);

/* For the partitions that a finished statement has routed rows to, which its plan does not list. */
extern void zold_snapshots_check_routed(const QueryDesc *query);

#endif
