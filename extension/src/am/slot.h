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

/* A short image is copied as this many bytes, with no call. */
#define ZSLOT_SHORT_IMAGE 32

/* The same for a scan. ZSLOT_SHORT_IMAGE bytes from the image's start must be readable. */
static inline void zslot_store_scanned(TupleTableSlot *base, Relation rel, ZImage image,
                                       BlockNumber block, OffsetNumber offset, uint64 as_of)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (unlikely(base->tts_ops != &zheap_slot_ops ||
                 slot->buffer.size < Max(image.len, ZSLOT_SHORT_IMAGE))) {
        ItemPointerData tid;

        ItemPointerSet(&tid, block, offset);
        zslot_store(base, rel, image, tid,
                    &(ZOrigin){.relid = RelationGetRelid(rel), .as_of = as_of, .scanned = true});
        return;
    }
    zdeform_start(&slot->deform, (ZImage){slot->buffer.data, image.len});
    zdeform_distrust(&slot->deform, rel->rd_rel->reltoastrelid);
    base->tts_nvalid = 0;
    base->tts_flags &= ~TTS_FLAG_EMPTY;
    ItemPointerSet(&base->tts_tid, block, offset);
    base->tts_tableOid = RelationGetRelid(rel);
    slot->origin = (ZOrigin){.relid = RelationGetRelid(rel), .as_of = as_of, .scanned = true};
    if (image.len <= ZSLOT_SHORT_IMAGE)
        memcpy(slot->buffer.data, image.data, ZSLOT_SHORT_IMAGE);
    else
        memcpy(slot->buffer.data, image.data, image.len);
}

/* Records where the slot's row has just been written. */
static inline void zslot_written(TupleTableSlot *base, ItemPointerData tid, const ZOrigin *origin)
{
    base->tts_tid = tid;
    base->tts_tableOid = origin->relid;
    if (likely(base->tts_ops == &zheap_slot_ops))
        ((ZTupleSlot *)base)->origin = *origin;
}

/* The slot's row as an image. That of a slot of another kind is allocated. */
extern ZImage zslot_image(TupleTableSlot *slot);

#endif
