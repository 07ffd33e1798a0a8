/*
 * The shadow: a second table, with the new access method, that only our transaction can see.
 */
#ifndef ZHEAP_ONLINE_SHADOW_H
#define ZHEAP_ONLINE_SHADOW_H

#include "check.h"

#include "nodes/execnodes.h"

typedef struct ZShadow {
    Relation rel;
    double rows;
    List *indexes; /* of ZShadowIndex */
    bool may_update;
    EState *estate;
    TupleTableSlot *slot;
} ZShadow;

typedef struct ZShadowIndex {
    Oid original;
    Relation rel;
    IndexInfo *info;
    ExprState *predicate;
} ZShadowIndex;

extern ZShadow *zshadow_create(Relation table, Oid method);

/* Builds a copy of one of the table's indexes, on the rows that the shadow has. */
extern void zshadow_build_index(ZShadow *shadow, Oid original);

/* Fills a tuple slot of the shadow with its own copy of a row's values. */
extern void zshadow_store(const ZShadow *shadow, TupleTableSlot *slot, const Datum *values,
                          const bool *nulls);

/* These keep the indexes up to date. Each row may be changed once in a command. */
extern ItemPointerData zshadow_insert(ZShadow *shadow, const TupleTableSlot *row);
extern ItemPointerData zshadow_update(ZShadow *shadow, ItemPointerData tid,
                                      const TupleTableSlot *row);
extern void zshadow_delete(ZShadow *shadow, ItemPointerData tid);

/* Closes the relations, and keeps their locks. */
extern void zshadow_close(ZShadow *shadow);

#endif
