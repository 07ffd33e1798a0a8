/*
 * A table that a statement updates: its open indexes, and what its triggers need. Where the
 * executor has none of that at hand, as in logical apply, it is set up for one row.
 */
#ifndef ZHEAP_EXEC_TARGET_H
#define ZHEAP_EXEC_TARGET_H

#include "exec/late_indexes.h"

typedef struct ZTarget {
    Oid relid;
    ZTriggerPlan triggers;
    ZIndexes indexes;   /* `table` is NULL until they are known to be open */
    bool is_private;    /* we have opened them */
    ZLateIndexes *late; /* if they are opened as needed */
} ZTarget;

/* Start with zeroes. */
typedef struct ZTargets {
    ZTarget first;
    HTAB *others;
    ZLateIndexes late;
} ZTargets;

/* `query` may be NULL. Hold no page's lock for any of these, and call ztarget_done afterwards. */
extern ZTarget *ztarget_of(ZTargets *targets, QueryDesc *query, Relation rel, ZTarget *spare);
extern ZIndexes ztarget_indexes(ZTarget *target, Relation rel, const ZColumnSet *keys);
extern void ztarget_done(ZTarget *target);

/* Call before the executor is told to make entries. */
static inline void ztarget_hand_over_indexes(const ZTarget *target)
{
    if (target->late != NULL)
        zlate_indexes_open_all(target->late);
}

/* Whether the slot is for a deleted row whose ctid RETURNING may read. */
extern bool ztarget_is_returning(const QueryDesc *query, const TupleTableSlot *slot);

#endif
