/*
 * Ending the old versions that a table rewrite has copied, each with the way to its successor, so
 * that a writer with an old snapshot can still follow a row. A moved row's successor may be copied
 * later, so those wait in memory until the end.
 */
#ifndef ZHEAP_MAINTAIN_LINEAGE_H
#define ZHEAP_MAINTAIN_LINEAGE_H

#include "mvcc/versions.h"
#include "mvcc/write.h"

typedef enum ZSuccessorKind {
    ZSUCCESSOR_NONE,
    ZSUCCESSOR_COPIED, /* `tid` is in the new table, or the marker for another partition */
    ZSUCCESSOR_MOVED   /* `tid` is in the old table */
} ZSuccessorKind;

typedef struct ZSuccessor {
    ZSuccessorKind kind;
    ItemPointerData tid;
    LockTupleMode mode; /* the strongest on the way there */
} ZSuccessor;

typedef struct ZLineage ZLineage;

extern ZLineage *zlineage_create(Relation target);

/* What follows the last version of a row, at which `walk` must be. */
extern ZSuccessor zsuccessor_of(const ZVersionWalk *walk);

extern void zlineage_end_version(ZLineage *lineage, ItemPointerData tid, const ZEvent *ended,
                                 ZSuccessor next);

/* Notes where a move to the walk's row now leads. */
extern void zlineage_note_row(ZLineage *lineage, const ZVersionWalk *walk, ZSuccessor first);

extern void zlineage_finish(ZLineage *lineage);

/* The author of a record that repeats `event`; nobody, for NULL. */
extern ZWrite zwrite_in_name_of(const ZEvent *event);

#endif
