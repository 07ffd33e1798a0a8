/*
 * The operations of the tuple slot.
 */
#include "row/tuple.h"

#include "shared/damage.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "port/pg_bitutils.h"

/* A larger buffer is given back when the slot is cleared. */
#define KEPT_BYTES ((Size)2 * BLCKSZ)

static void drop_bytes(ZBytes *bytes)
{
    if (bytes->data)
        pfree(bytes->data);
    *bytes = (ZBytes){0};
}

static inline char *reserve(TupleTableSlot *slot, ZBytes *bytes, Size size)
{
    if (unlikely(bytes->size < size)) {
        drop_bytes(bytes);
        size = size < BLCKSZ ? pg_nextpower2_32(Max(size, 64)) : size;
        bytes->data = MemoryContextAlloc(slot->tts_mcxt, size);
        bytes->size = size;
    }
    return bytes->data;
}

static void slot_init(TupleTableSlot *base)
{
    ((ZTupleSlot *)base)->deform.context = base->tts_mcxt;
}

static void slot_release(TupleTableSlot *base)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    drop_bytes(&slot->buffer);
    drop_bytes(&slot->spare);
    if (slot->deform.spill)
        pfree(slot->deform.spill);
    slot->deform = (ZDeform){.context = base->tts_mcxt};
}

static void slot_clear(TupleTableSlot *base)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (unlikely(slot->buffer.size + slot->spare.size > 2 * KEPT_BYTES))
        slot_release(base);
    slot->deform.image.data = NULL;
    slot->origin.relid = InvalidOid;
    base->tts_nvalid = 0;
    base->tts_flags |= TTS_FLAG_EMPTY;
    ItemPointerSetInvalid(&base->tts_tid);
}

static pg_noinline void report_damage(const ZTupleSlot *slot)
{
    ItemPointerData tid = ztid_plain(slot->base.tts_tid);

    zheap_damaged(relation_open(slot->origin.relid, NoLock), ItemPointerGetBlockNumberNoCheck(&tid),
                  "the values of row %u cannot be decoded", tid.ip_posid);
}

static pg_noinline void deform_rest(TupleTableSlot *base, int natts)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (unlikely(!zdeform_upto(&slot->deform, base->tts_tupleDescriptor, natts, base->tts_values,
                               base->tts_isnull)))
        report_damage(slot);
    base->tts_nvalid = Max(base->tts_nvalid, slot->deform.natts);
}

static void slot_deform(TupleTableSlot *base, int natts)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    ZAssert(slot->deform.image.data != NULL);
    if (zdeform_quickly(&slot->deform, base->tts_tupleDescriptor, natts, base->tts_values,
                        base->tts_isnull))
        base->tts_nvalid = (AttrNumber)natts;
    else
        deform_rest(base, natts);
}

static inline void hold_image(ZTupleSlot *slot, ZImage image)
{
    zdeform_start(&slot->deform, image);
    slot->base.tts_nvalid = 0;
    slot->base.tts_flags &= ~TTS_FLAG_EMPTY;
}

/* The values may point into the slot's own buffer, so the image is built in the spare one. */
static void form_from(ZTupleSlot *slot, const Datum *values, const bool *nulls)
{
    TupleDesc desc = slot->base.tts_tupleDescriptor;
    Size len = zimage_fill(desc, values, nulls, slot->spare.data, slot->spare.size);

    if (len == 0) {
        len = zimage_size(desc, values, nulls);
        zimage_fill(desc, values, nulls, reserve(&slot->base, &slot->spare, len), len);
    }
    ZBytes filled = slot->spare;

    slot->spare = slot->buffer;
    slot->buffer = filled;
    hold_image(slot, (ZImage){filled.data, len});
}

static inline void copy_image(ZTupleSlot *slot, ZImage image)
{
    image.data = memcpy(reserve(&slot->base, &slot->buffer, image.len), image.data, image.len);
    hold_image(slot, image);
}

static void slot_materialize(TupleTableSlot *base)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (slot->deform.image.data != NULL)
        return;
    form_from(slot, base->tts_values, base->tts_isnull);
    if (unlikely(slot->observer != NULL))
        slot->observer->put_back(base);
}

/*
 * An image from before ADD COLUMN lacks the last values, and is whole only with its table's
 * defaults.
 */
static inline bool has_whole_image(TupleTableSlot *base)
{
    ZImage image = ((ZTupleSlot *)base)->deform.image;

    return image.data != NULL && zimage_natts(image) == base->tts_tupleDescriptor->natts;
}

static void slot_copyslot(TupleTableSlot *base, TupleTableSlot *source)
{
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (ztuple_is_zheap(source) && has_whole_image(source)) {
        const ZDeform *from = &((ZTupleSlot *)source)->deform;

        copy_image(slot, from->image);
        if (from->stored)
            zdeform_distrust(&slot->deform, from->toast_table);
    } else {
        slot_getallattrs(source);
        form_from(slot, source->tts_values, source->tts_isnull);
    }
    slot->origin = ztuple_is_zheap(source) ? ((ZTupleSlot *)source)->origin : (ZOrigin){0};
    base->tts_tid = source->tts_tid;
}

static Datum slot_get_system_column(TupleTableSlot *base, int attnum, bool *isnull)
{
    *isnull = false;
    return zsysattr_get(&((ZTupleSlot *)base)->origin, ztid_plain(base->tts_tid), attnum);
}

static pg_attribute_unused() bool slot_is_current(TupleTableSlot *base)
{
    return TransactionIdIsNormal(
        zsysattr_own_xmin(&((ZTupleSlot *)base)->origin, ztid_plain(base->tts_tid)));
}

static HeapTuple slot_copy_heap_tuple(TupleTableSlot *base)
{
    const ZOrigin *origin = &((ZTupleSlot *)base)->origin;
    const ZTupleObserver *observer = ((ZTupleSlot *)base)->observer;

    slot_getallattrs(base);
    if (unlikely(observer != NULL))
        observer->taken(base);
    HeapTuple tuple =
        heap_form_tuple(base->tts_tupleDescriptor, base->tts_values, base->tts_isnull);

    tuple->t_self = ztid_plain(base->tts_tid);
    tuple->t_tableOid = base->tts_tableOid;
    /* Trigger functions read OLD.xmin and the like from the header. */
    if (OidIsValid(origin->relid) && !origin->scanned)
        zsysattr_fill_header(*origin, tuple->t_self, tuple->t_data);
    return tuple;
}

static MinimalTuple slot_copy_minimal_tuple(TupleTableSlot *base COMPAT_MINIMAL_TUPLE_PARAMS)
{
    slot_getallattrs(base);
    return compat_form_minimal_tuple(base->tts_tupleDescriptor, base->tts_values, base->tts_isnull);
}

const TupleTableSlotOps ztuple_ops = {
    .base_slot_size = sizeof(ZTupleSlot),
    .init = slot_init,
    .release = slot_release,
    .clear = slot_clear,
    .getsomeattrs = slot_deform,
    .getsysattr = slot_get_system_column,
    .materialize = slot_materialize,
    .copyslot = slot_copyslot,
    .copy_heap_tuple = slot_copy_heap_tuple,
    .copy_minimal_tuple = slot_copy_minimal_tuple,
    COMPAT_SLOT_IS_CURRENT(slot_is_current),
};

void ztuple_store(TupleTableSlot *base, Relation rel, ZImage image, ItemPointerData tid,
                  const ZOrigin *origin)
{
    ZAssert(!ztag_is_set(tid));
    ZAssert(image.len >= ZIMAGE_HEADER);
    if (likely(ztuple_is_zheap(base))) {
        copy_image((ZTupleSlot *)base, image);
        zdeform_distrust(&((ZTupleSlot *)base)->deform, rel->rd_rel->reltoastrelid);
    } else {
        TupleTableSlot *own = MakeSingleTupleTableSlot(base->tts_tupleDescriptor, &ztuple_ops);

        ztuple_store(own, rel, image, tid, origin);
        ExecCopySlot(base, own);
        ExecDropSingleTupleTableSlot(own);
    }
    ztuple_written(base, tid, origin);
    if (likely(ztuple_is_zheap(base)))
        ztuple_undress((ZTupleSlot *)base);
}

ZImage ztuple_image(TupleTableSlot *base)
{
    ZAssert(!TTS_EMPTY(base));
    ZTupleSlot *slot = (ZTupleSlot *)base;

    if (ztuple_is_zheap(base) && has_whole_image(base)) {
        /* Damage must not be copied to another page unseen. */
        if (slot->deform.stored)
            slot_getallattrs(base);
        return slot->deform.image;
    }
    slot_getallattrs(base);
    if (!ztuple_is_zheap(base))
        return zimage_form(base->tts_tupleDescriptor, base->tts_values, base->tts_isnull);
    form_from(slot, base->tts_values, base->tts_isnull);
    return slot->deform.image;
}

void ztuple_store_first(TupleTableSlot *slot, Relation rel, ZImage image, BlockNumber block,
                        OffsetNumber offset, uint64 as_of)
{
    ItemPointerData tid;

    ItemPointerSet(&tid, block, offset);
    ztuple_store(slot, rel, image, tid,
                 &(ZOrigin){.relid = RelationGetRelid(rel), .as_of = as_of, .scanned = true});
}
