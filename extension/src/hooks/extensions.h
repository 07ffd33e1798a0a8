/*
 * Other extensions' tables. Many extensions write theirs with heap's own routines, which no access
 * method hears of, and which would destroy a zheap page. So those tables stay heap.
 */
#ifndef ZHEAP_HOOKS_EXTENSIONS_H
#define ZHEAP_HOOKS_EXTENSIONS_H

#include "compat.h"

/* Call before a utility statement. It may return a copy that names an access method. */
extern PlannedStmt *zextensions_before_statement(PlannedStmt *statement);

/*
 * If the statement runs an extension's script, makes heap the default access method, and returns
 * the level to give to AtEOXact_GUC afterwards. Otherwise returns 0.
 */
extern int zextensions_default_to_heap(const Node *statement);

/* Call for each new relation. */
extern void zextensions_check_new_table(Oid relid);

/* Refuses a C function of an extension that would damage its own tables, which are zheap. */
extern void zextensions_check_function(Oid function, HeapTuple row);

#endif
