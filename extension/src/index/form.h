/*
 * Forming an index's entry for the row in a zheap tuple slot.
 */
#ifndef ZHEAP_INDEX_FORM_H
#define ZHEAP_INDEX_FORM_H

#include "row/index_shape.h"
#include "row/tuple.h"
#include "shared/locks.h"

#include "catalog/index.h"
#include "executor/executor.h"

/* For the scan tuple of `estate`, whose last row's memory it frees. Returns false if a partial
 * index omits it. */
static inline bool zform_values(IndexInfo *info, ExprState *predicate, EState *estate,
                                Datum *values, bool *nulls)
{
    ZAssert(zlock_holds_none());
    ExprContext *context = GetPerTupleExprContext(estate);

    ResetExprContext(context);
    if (!ExecQual(predicate, context))
        return false;
    FormIndexDatum(info, context->ecxt_scantuple, estate, values, nulls);
    return true;
}

static inline int zform_generation(const ZIndexShape *shape, const TupleTableSlot *slot)
{
    return zindex_generation(shape, &((const ZTupleSlot *)slot)->trailer);
}

#endif
