/*
 * Following a row from move to move. A damaged record could lead in a circle, which this finds by
 * remembering one place after 1, 2, 4, ... steps.
 */
#ifndef ZHEAP_MVCC_TRAIL_H
#define ZHEAP_MVCC_TRAIL_H

#include "shared/damage.h"

/* For a TID from the executor, whose loss of one is no sign of damage. */
static inline void ztid_require_valid(Relation rel, ItemPointerData tid)
{
    if (unlikely(ItemPointerGetBlockNumberNoCheck(&tid) == InvalidBlockNumber))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the plan has lost the place of a row of table \"%s\"",
                       RelationGetRelationName(rel)));
}

typedef struct ZTrail {
    ItemPointerData remembered;
    uint64 steps;
} ZTrail;

static inline void ztrail_step(ZTrail *trail, Relation rel, ItemPointerData to)
{
    if (trail->steps > 0 && ItemPointerEquals(&trail->remembered, &to))
        zheap_damaged(rel, ItemPointerGetBlockNumber(&to), "the moves of row %u form a circle",
                      to.ip_posid);
    trail->steps++;
    if ((trail->steps & (trail->steps - 1)) == 0)
        trail->remembered = to;
}

#endif
