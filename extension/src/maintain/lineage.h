/*
 * Repeating the birth and the end of each version that a table rewrite has copied. An end has the
 * way to the successor, so that a writer with an old snapshot can still follow a row. A moved row's
 * successor may be copied later, so those wait in memory until the end.
 */
#ifndef ZHEAP_MAINTAIN_LINEAGE_H
#define ZHEAP_MAINTAIN_LINEAGE_H

#include "mvcc/versions.h"

typedef enum ZSuccessorKind {
    ZSUCCESSOR_NONE,
    ZSUCCESSOR_BEFORE, /* the version that was copied just before, wherever it is placed */
    ZSUCCESSOR_COPIED, /* `tid` is in the new table, or the marker for another partition */
    ZSUCCESSOR_MOVED   /* `tid` is in the old table */
} ZSuccessorKind;

typedef struct ZSuccessor {
    ZSuccessorKind kind;
    ItemPointerData tid;
    LockTupleMode mode; /* the strongest on the way there */
} ZSuccessor;

/* What is left to do for a version once it has its place. All zero for a frozen one. */
typedef struct ZLife {
    ZPastChange born; /* xid 0 if that is older than the history */
    ZPastChange ended;
    ZSuccessor next;
    ItemPointerData old_tid; /* valid if a move to there now leads to this version */
} ZLife;

typedef struct ZLineage ZLineage;

extern ZLineage *zlineage_create(Relation target);

/* What follows the last version of a row, at which `walk` must be. */
extern ZSuccessor zsuccessor_of(const ZVersionWalk *walk);

extern ZLife zlife_of(const ZVersionWalk *walk, ZSuccessor next);

/* Notes where a move to the walk's row now leads. `last` is the version that was copied last. */
extern void zlineage_note_row(ZLineage *lineage, const ZVersionWalk *walk, ZSuccessor first,
                              ZLife *last);

/* For each batch of versions in turn, once they have been inserted frozen, at `tids`. */
extern void zlineage_write(ZLineage *lineage, ZLife *lives, const ItemPointerData *tids, int count);

extern void zlineage_finish(ZLineage *lineage);

#endif
