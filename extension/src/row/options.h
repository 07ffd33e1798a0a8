/*
 * The table options trans_slots, dense and keep_xmin. They are in pg_class.reloptions, beside
 * heap's.
 */
#ifndef ZHEAP_ROW_OPTIONS_H
#define ZHEAP_ROW_OPTIONS_H

#include "compat.h"

#include "nodes/parsenodes.h"

#define ZOPTION_SLOTS "trans_slots"
#define ZOPTION_DENSE "dense"
#define ZOPTION_KEEP_XMIN "keep_xmin"

typedef struct ZOptions {
    int trans_slots; /* 0 if it is not set */
    bool dense;
    bool keep_xmin;
} ZOptions;

typedef struct ZOptionChange {
    const char *new_table; /* the name of a table being created, or... */
    Oid relid;             /* ...a table being altered */
    List *options;         /* all of ours that it will have */
    bool rewrites;         /* `dense` has changed, and its pages are yet to be made anew */
    bool sets_keep_xmin;

    /* That of the enclosing statement, whose event trigger may have run this one. */
    const struct ZOptionChange *outer;
} ZOptionChange;

/* The change that the running statement makes; the utility hook saves and restores it. */
extern ZOptionChange zoptions_pending;

extern ZOptions zoptions_of(Relation rel);

/* The server itself cannot tell a fillfactor of 100 from none. */
extern bool zoptions_have_fillfactor(Oid relid);

/* The change that a running statement makes to the table's options, or NULL. */
extern const ZOptionChange *zoptions_change_of(Oid relid);

/* The rest works on lists of DefElem. "Ours" are the options above. */
extern bool zoptions_is_ours(const DefElem *option);

/* Returns our option of this name or, for NULL, any of ours. */
extern DefElem *zoptions_find(List *options, const char *name);

/* Checks a list of ours, and returns their values. */
extern ZOptions zoptions_parse(List *options);

/* Takes ours out of the list, and returns them, checked. */
extern List *zoptions_extract(List **options);

/* Ours as the catalog has them. */
extern List *zoptions_stored(Oid relid);

/* Returns a copy of the table's pg_class row, and the array of all its options, or 0. */
extern HeapTuple zoptions_copy_class_row(Oid relid, Datum *options);

#endif
