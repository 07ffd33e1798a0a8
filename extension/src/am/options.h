/*
 * The trans_slots table option. The server checks a table's options against heap's, so statements
 * reach it without this one, which is written to pg_class.reloptions beside them.
 */
#ifndef ZHEAP_OPTIONS_H
#define ZHEAP_OPTIONS_H

#include "compat.h"

#include "nodes/plannodes.h"

typedef struct ZOptionChange {
    const char *new_table; /* the name of a table being created, or... */
    Oid relid;             /* ...a table being altered */
    int trans_slots;       /* 0 for none */
} ZOptionChange;

/* The change that the running statement makes; the utility hook saves and restores it. */
extern ZOptionChange zoptions_pending;

extern int zoptions_trans_slots(Relation rel);

/* Returns the statement to run, and sets zoptions_pending. */
extern PlannedStmt *zoptions_before_statement(PlannedStmt *statement);
extern void zoptions_after_create(Oid relid);
extern void zoptions_after_statement(void);

#endif
