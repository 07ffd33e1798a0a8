/*
 * The table options trans_slots and dense. The server checks a table's options against heap's, so
 * statements reach it without these, which are written to pg_class.reloptions beside them.
 */
#ifndef ZHEAP_OPTIONS_H
#define ZHEAP_OPTIONS_H

#include "compat.h"

#include "nodes/plannodes.h"

typedef struct ZOptions {
    int trans_slots;
    bool dense;
} ZOptions;

typedef struct ZOptionChange {
    const char *new_table; /* the name of a table being created, or... */
    Oid relid;             /* ...a table being altered */
    List *options;         /* all of ours that it will have */
    bool rewrites;         /* `dense` has changed, and its pages are yet to be made anew */

    /* That of the enclosing statement, whose event trigger may have run this one. */
    const struct ZOptionChange *outer;
} ZOptionChange;

/* The change that the running statement makes; the utility hook saves and restores it. */
extern ZOptionChange zoptions_pending;

extern ZOptions zoptions_of(Relation rel);

/* NULL means the default method. */
extern bool zoptions_names_zheap(const char *method);

/* Returns the statement to run, and sets zoptions_pending. `outer` holds its earlier value. */
extern PlannedStmt *zoptions_before_statement(PlannedStmt *statement, const ZOptionChange *outer);
extern void zoptions_after_create(Oid relid);
extern void zoptions_after_statement(void);

#endif
