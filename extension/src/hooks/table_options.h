/*
 * zheap's table options in CREATE and ALTER TABLE. The server checks a table's options against
 * heap's. So a statement reaches it without ours, and we write them to the catalog ourselves.
 */
#ifndef ZHEAP_HOOKS_TABLE_OPTIONS_H
#define ZHEAP_HOOKS_TABLE_OPTIONS_H

#include "row/options.h"

/* Returns the statement to run, and sets zoptions_pending. `outer` holds its earlier value. */
extern PlannedStmt *zoptions_before_statement(PlannedStmt *statement, const ZOptionChange *outer);
extern void zoptions_after_create(Oid relid);
extern void zoptions_after_statement(void);

#endif
