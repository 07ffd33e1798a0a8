/*
 * What logical decoding needs to hear of a change, beside the change itself. Every writer comes
 * here, after it has unlocked the page, if RelationIsLogicallyLogged says so.
 */
#ifndef ZHEAP_ROW_LOGICAL_H
#define ZHEAP_ROW_LOGICAL_H

#include "row/table.h"

#include "access/xlog.h"

/* The images are as they are stored, with their out-of-line values already written. */
typedef struct ZRowChange {
    ZImage old;              /* has no data for an insert */
    ZImage new;              /* has no data for a delete */
    BlockNumber block;       /* where `old` was read */
    const ZColumns *columns; /* not needed for an insert */
    bool identity_changed;   /* by an update */
} ZRowChange;

extern void zlogical_log(Relation rel, const ZRowChange *change);

#endif
