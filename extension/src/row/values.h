/*
 * A row's image, decoded into one value for each column.
 */
#ifndef ZHEAP_ROW_VALUES_H
#define ZHEAP_ROW_VALUES_H

#include "page/row.h"

/* A row's values, in the current memory context. They point into the image. */
typedef struct ZValues {
    Datum *values;
    bool *nulls;
} ZValues;

/* `block` is where the image was read, or InvalidBlockNumber for one that we have made. */
extern ZValues zvalues_of(Relation rel, BlockNumber block, ZImage image);

/* The first `natts` values, into the caller's memory. Columns added since get their defaults. */
extern void zvalues_decode(Relation rel, BlockNumber block, ZImage image, int natts, ZDeform *state,
                           ZValues row);

#endif
