/*
 * Whether a plan picks a table's rows by "ctid = ...". On heap that names one version, so it fails
 * for the next. Here both have the same ctid, and the failure must be brought about.
 */
#ifndef ZHEAP_EXEC_CTID_TESTS_H
#define ZHEAP_EXEC_CTID_TESTS_H

#include "exec/family.h"

#include "nodes/execnodes.h"

typedef enum ZCtidWeight {
    ZCTID_UNTESTED,
    ZCTID_OPTIONAL, /* a row that fails it may still qualify */
    ZCTID_REQUIRED
} ZCtidWeight;

/* Where the ctids that the rows are compared with come from. */
typedef enum ZCtidSource {
    ZCTIDS_FROM_CLIENT, /* constants and parameters, also through unnest or VALUES */
    ZCTIDS_FROM_TABLE,
    ZCTIDS_MADE_UP /* by generate_series or a user's function, and so only addresses */
} ZCtidSource;

typedef struct ZCtidTest {
    ZCtidWeight weight;
    ZCtidSource source;
    bool is_local; /* only the scan's own conditions test it, and no join does */
} ZCtidTest;

/* Whether the statement's text, or a view in it, names any ctid. This is cheap. */
extern bool zctid_is_named(const PlannedStmt *statement);

/* The same for one entry of its range table. */
extern bool zctid_is_named_of(const ZFamilies *families, Index table);

/* What the plan under `top` asks of the ctids of that entry's family. */
extern ZCtidTest zctid_test_of(PlanState *top, const ZFamilies *families, Index table);

/* Whether the node scans a table, and so is a ScanState with a relation. */
extern bool zplan_scans_table(const PlanState *node);

#endif
