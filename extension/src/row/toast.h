/*
 * TOAST. Values are compressed and moved out of line just when heap would do so, but their chunks
 * are rows of a zheap table.
 */
#ifndef ZHEAP_ROW_TOAST_H
#define ZHEAP_ROW_TOAST_H

#include "row/values.h"

#include "access/heaptoast.h"

/* Whether the image is so short and plain that none of what follows has work to do. */
static inline bool ztoast_is_trivial(ZImage image)
{
    Size most_padding = (Size)(zimage_natts(image) + 1) * MAXIMUM_ALIGNOF;

    return !zimage_has_external(image) &&
           SizeofHeapTupleHeader + image.len + most_padding <= TOAST_TUPLE_THRESHOLD;
}

/* Whether ztoast_row would write to the TOAST table or change a value. Takes no lock. */
extern bool ztoast_has_work(Relation rel, const ZValues *row, const ZValues *old);

/*
 * Hold no page's lock. Returns the image to store, and deletes the values of `old` that it no
 * longer has. `options` are those of a table insert.
 */
extern ZImage ztoast_row(Relation rel, const ZValues *row, const ZValues *old, int options);

extern void ztoast_delete_row(Relation rel, const ZValues *row);

extern bool ztoast_is_external(Relation rel, const ZValues *row, int column);

/* Whether the column of `row` holds an on-disk pointer, and that of `old`, if given, the same. */
extern bool ztoast_is_kept(Relation rel, const ZValues *row, const ZValues *old, int column);

#endif
