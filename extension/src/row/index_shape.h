/*
 * Which columns an index uses, and whether it is versioned: whether it may have an entry for each
 * generation of a row. That is part of the stored format, so it follows from the index's definition
 * alone.
 */
#ifndef ZHEAP_ROW_INDEX_SHAPE_H
#define ZHEAP_ROW_INDEX_SHAPE_H

#include "page/trailer.h"

typedef struct ZIndexShape {
    bool is_versioned;
    bool is_computed; /* it has an expression or a predicate */
    bool uses_more;   /* the whole row, or a column that can have no generation */
    ZColumnSet columns;
} ZIndexShape;

/* The part of the test that needs no look at expressions. */
extern bool zindex_may_be_versioned(Relation index);

/* Hold no table page's lock: it may read the catalogs. */
extern void zindex_shape(Relation index, ZIndexShape *shape);

/* The generation in the entry of a version with this trailer. */
static inline int zindex_generation(const ZIndexShape *shape, const ZTrailer *trailer)
{
    return shape->is_versioned ? ztrailer_generation(trailer, &shape->columns) : 0;
}

#endif
