/*
 * Checking a table and its indexes against each other.
 */
#ifndef ZHEAP_INSPECT_VERIFY_INDEX_H
#define ZHEAP_INSPECT_VERIFY_INDEX_H

#include "inspect/faults.h"

/* Passes over the table's own damage, without listing it. */
extern void zverify_indexes(Relation rel, ZFaults *faults);

#endif
