/*
 * The executor's tuple slot for zheap rows. It holds a copy of the row, because a pin does not
 * protect against an update in place.
 */
#ifndef ZHEAP_ROW_TUPLE_H
#define ZHEAP_ROW_TUPLE_H

#include "page/trailer.h"
#include "row/sysattr.h"
#include "row/tag.h"

#include "executor/tuptable.h"

typedef struct ZBytes {
    char *data;
    Size size;
} ZBytes;

/* Follows the rows that a scan node takes out of its slot as heap tuples, and puts back later. */
typedef struct ZTupleObserver {
    void (*taken)(TupleTableSlot *slot);
    void (*put_back)(TupleTableSlot *slot);
} ZTupleObserver;

typedef struct ZTupleSlot {
    TupleTableSlot base;
    ZDeform deform; /* its image has no data while the row is only in tts_values */
    ZOrigin origin;
    ZTrailer trailer; /* taken off the image that was stored last; not copied with the row */
    ZBytes buffer;
    ZBytes spare;
    const ZTupleObserver *observer; /* or NULL */
    struct ZScanWatch *watch;       /* of the scan node that owns the slot, or NULL */
} ZTupleSlot;

extern const TupleTableSlotOps ztuple_ops;

static inline bool ztuple_is_zheap(const TupleTableSlot *slot)
{
    return slot->tts_ops == &ztuple_ops;
}

/* Copies an image that was read from `rel`. A slot of another kind gets its values. */
extern void ztuple_store(TupleTableSlot *slot, Relation rel, ZImage image, ItemPointerData tid,
                         const ZOrigin *origin);

/* Makes the slot's own copy of an image bare. A trailer belongs to the row that it was read from.
 */
static inline void ztuple_undress(ZTupleSlot *slot)
{
    ZImage image = slot->deform.image;

    slot->deform.image.len = ztrailer_read(image, &slot->trailer);
    slot->origin.stored_xmin = slot->trailer.xmin;
    store_u16(slot->buffer.data, zimage_bare_info(image));
}

/* For ztuple_store_scanned, if the slot is of another kind or has no room yet. */
extern void ztuple_store_first(TupleTableSlot *slot, Relation rel, ZImage image, BlockNumber block,
                               OffsetNumber offset, uint64 as_of);

/* A short image is copied as this many bytes, with no call. */
#define ZTUPLE_SHORT_IMAGE 32

/* ztuple_store for a scan. ZTUPLE_SHORT_IMAGE bytes from the image's start must be readable. */
static pg_attribute_always_inline void ztuple_store_scanned(TupleTableSlot *base, Relation rel,
                                                            ZImage image, BlockNumber block,
                                                            OffsetNumber offset, uint64 as_of)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (unlikely(!ztuple_is_zheap(base) ||
                 slot->buffer.size < Max(image.len, ZTUPLE_SHORT_IMAGE))) {
        ztuple_store_first(base, rel, image, block, offset, as_of);
        return;
    }
    zdeform_start(&slot->deform, (ZImage){slot->buffer.data, image.len});
    zdeform_distrust(&slot->deform, rel->rd_rel->reltoastrelid);
    base->tts_nvalid = 0;
    base->tts_flags &= ~TTS_FLAG_EMPTY;
    ItemPointerSet(&base->tts_tid, block, offset);
    base->tts_tableOid = RelationGetRelid(rel);
    slot->origin = (ZOrigin){.relid = RelationGetRelid(rel), .as_of = as_of, .scanned = true};
    if (image.len <= ZTUPLE_SHORT_IMAGE)
        memcpy(slot->buffer.data, image.data, ZTUPLE_SHORT_IMAGE);
    else
        memcpy(slot->buffer.data, image.data, image.len);
    slot->trailer.count = 0;
    if (unlikely(!zimage_is_bare(image)))
        ztuple_undress(slot);
}

/* Records where the slot's row has just been written. */
static inline void ztuple_written(TupleTableSlot *base, ItemPointerData tid, const ZOrigin *origin)
{
    ZAssert(!ztag_is_set(tid));
    base->tts_tid = tid;
    base->tts_tableOid = origin->relid;
    if (likely(ztuple_is_zheap(base)))
        ((ZTupleSlot *)base)->origin = *origin;
}

/* The slot's row as a bare image. That of a slot of another kind is allocated. */
extern ZImage ztuple_image(TupleTableSlot *slot);

#endif
