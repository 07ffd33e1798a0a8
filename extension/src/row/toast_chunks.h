/*
 * Writing, reading and deleting the chunks of a value. The server's own routines assume heap.
 */
#ifndef ZHEAP_ROW_TOAST_CHUNKS_H
#define ZHEAP_ROW_TOAST_CHUNKS_H

#include "compat.h"

/*
 * Returns a pointer to the stored value. `old_pointer` is where it was before a table rewrite, or
 * NULL.
 */
extern Datum ztoast_save_value(Relation rel, Datum value, const void *old_pointer, int options);

/* Hold the lock on the row that owns the value. */
extern void ztoast_delete_value(Datum pointer);

/* Whether all its chunks are still there. */
extern bool ztoast_value_is_whole(Datum pointer);

/* The callback relation_fetch_toast_slice. */
extern void ztoast_fetch_slice(Relation rel, Oid value, int32 size, int32 offset, int32 len,
                               struct varlena *result);

#endif
