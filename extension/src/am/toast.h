/*
 * TOAST. Values are compressed and moved out of line just when heap would do so, but their chunks
 * are rows of a zheap table.
 */
#ifndef ZHEAP_TOAST_H
#define ZHEAP_TOAST_H

#include "mvcc/write.h"

#include "access/heaptoast.h"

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
 * Returns the image to store, and deletes the values of `old` that it no longer has. `options` are
 * those of a table insert.
 */
extern ZImage ztoast_row(Relation rel, const ZValues *row, const ZValues *old, int options);

extern void ztoast_delete_row(Relation rel, const ZValues *row);

/* Whether the column of `row` holds an on-disk pointer, and that of `old`, if given, the same. */
extern bool ztoast_is_kept(Relation rel, const ZValues *row, const ZValues *old, int column);

/* In toast_chunks.c. `old_pointer` is where the value was before a table rewrite, or NULL. */
extern Datum ztoast_save_value(Relation rel, Datum value, const void *old_pointer, int options);
extern void ztoast_delete_value(Datum pointer);

#endif
