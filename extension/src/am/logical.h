/*
 * What logical decoding needs to hear of a change, beside the change itself.
 */
#ifndef ZHEAP_LOGICAL_H
#define ZHEAP_LOGICAL_H

#include "am/table.h"
#include "am/toast.h"

/* `row` is the new row before TOAST. `columns` may be NULL for an insert. */
extern void zlogical_log(Relation rel, const ZValues *old, const ZValues *row,
                         const ZColumns *columns, bool identity_changed);

#endif
