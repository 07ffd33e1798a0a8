/*
 * The executor's tuple slot for zheap rows. It holds a copy of the row, because a pin does not
 * protect against an update in place.
 */
#ifndef ZHEAP_SLOT_H
#define ZHEAP_SLOT_H

#include "page/row.h"

#include "executor/tuptable.h"

/* Where the row came from, which is all that its system columns need. */
typedef struct ZOrigin {
    Oid relid;          /* invalid for a row that is in no table */
    uint64 as_of;       /* the page's change number at which this was the row */
    TransactionId xmin; /* if we have just written it */
    TransactionId xmax;
    CommandId cid; /* of that write */
    bool scanned;
    /* The server is about to read xmin, for a foreign key or ON CONFLICT, to see if the row is
     * ours. */
    bool own_xmin_only;
} ZOrigin;

typedef struct ZBytes {
    char *data;
    Size size;
} ZBytes;

typedef struct ZTupleSlot {
    TupleTableSlot base;
    ZDeform deform; /* its image has no data while the row is only in tts_values */
    ZOrigin origin;
    ZBytes buffer;
    ZBytes spare;
} ZTupleSlot;

extern const TupleTableSlotOps zheap_slot_ops;

/* Copies an image that was read from `rel`. A slot of another kind gets its values. */
extern void zslot_store(TupleTableSlot *slot, Relation rel, ZImage image, ItemPointerData tid,
                        const ZOrigin *origin);

/* Records where the slot's row has just been written. */
extern void zslot_written(TupleTableSlot *slot, ItemPointerData tid, const ZOrigin *origin);

/* The slot's row as an image. That of a slot of another kind is allocated. */
extern ZImage zslot_image(TupleTableSlot *slot);

#endif
