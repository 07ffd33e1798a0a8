/*
 * Copying a heap or zheap page, and listing its visible rows.
 */
#include "online/source.h"

#include "row/tuple.h"
#include "shared/method.h"

#include "access/heapam.h"
#include "utils/snapmgr.h"

ZSource *zsource_create(Relation rel)
{
    ZSource *source = palloc0(sizeof(ZSource));
    bool is_zheap = rel->rd_rel->relam == zmethod_oid(false);

    source->rel = rel;
    source->undo = is_zheap ? zundo_for(rel) : NULL;
    source->slot =
        MakeSingleTupleTableSlot(RelationGetDescr(rel), is_zheap ? &ztuple_ops : &TTSOpsHeapTuple);
    return source;
}

void zsource_free(ZSource *source)
{
    ExecDropSingleTupleTableSlot(source->slot);
    pfree(source);
}

static HeapTuple heap_row(ZSource *source, Page page, OffsetNumber offset)
{
    ItemId item = PageGetItemId(page, offset);

    source->tuple.t_data = (HeapTupleHeader)PageGetItem(page, item);
    source->tuple.t_len = ItemIdGetLength(item);
    source->tuple.t_tableOid = RelationGetRelid(source->rel);
    ItemPointerSet(&source->tuple.t_self, source->block, offset);
    return &source->tuple;
}

static bool misses_writer(HeapTupleHeader row, Snapshot snapshot)
{
    if (HeapTupleHeaderXminInvalid(row))
        return false;
    if (XidInMVCCSnapshot(HeapTupleHeaderGetXmin(row), snapshot))
        return true;
    return !(row->t_infomask & HEAP_XMAX_INVALID) && !HEAP_XMAX_IS_LOCKED_ONLY(row->t_infomask) &&
           XidInMVCCSnapshot(HeapTupleHeaderGetUpdateXid(row), snapshot);
}

static void load_heap(ZSource *source, Snapshot snapshot, BufferAccessStrategy strategy)
{
    Buffer buffer =
        ReadBufferExtended(source->rel, MAIN_FORKNUM, source->block, RBM_NORMAL, strategy);
    Page page = BufferGetPage(buffer);
    ZPageCopy *copy = &source->page;

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    TestForOldSnapshot(snapshot, source->rel, page);
    OffsetNumber last = PageGetMaxOffsetNumber(page);

    if (last > MaxHeapTuplesPerPage)
        zheap_damaged(source->rel, source->block, "it has %u line pointers", last);
    copy->count = 0;
    source->is_unsettled = false;
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        if (!ItemIdIsNormal(PageGetItemId(page, offset)))
            continue;
        HeapTuple row = heap_row(source, page, offset);

        if (HeapTupleSatisfiesVisibility(row, snapshot, buffer))
            copy->visible[copy->count++] = offset;
        source->is_unsettled |= misses_writer(row->t_data, snapshot);
    }
    memcpy(copy->old.page.data, page, BLCKSZ);
    UnlockReleaseBuffer(buffer);
}

/* A snapshot that sees the end of a slot's occupant sees that of all earlier ones. */
static bool misses_occupant(const ZView *view, Snapshot snapshot)
{
    for (const ZViewSlot *slot = view->slots; slot < view->slots + view->nslots; slot++)
        if (slot->status != ZXID_FROZEN &&
            XidInMVCCSnapshot((TransactionId)slot->link.xid, snapshot))
            return true;
    return false;
}

void zsource_load(ZSource *source, BlockNumber block, Snapshot snapshot,
                  BufferAccessStrategy strategy)
{
    ZView view;

    CHECK_FOR_INTERRUPTS();
    source->block = block;
    if (source->undo == NULL) {
        load_heap(source, snapshot, strategy);
        return;
    }
    zview_open(&view, source->rel, source->undo, block, BUFFER_LOCK_SHARE, strategy);
    source->is_unsettled = misses_occupant(&view, snapshot);
    zread_page(&view, snapshot, NULL, -1, &source->page);
    zview_close(&view);
}

static ZImage image_at(ZSource *source, OffsetNumber offset)
{
    return zrow_image(zpage_row(source->page.old.page.data, offset));
}

TupleTableSlot *zsource_row(ZSource *source, OffsetNumber offset)
{
    if (source->undo == NULL)
        ExecStoreHeapTuple(heap_row(source, source->page.old.page.data, offset), source->slot,
                           false);
    else
        ztuple_store_scanned(source->slot, source->rel, image_at(source, offset), source->block,
                             offset, source->page.old.as_of[offset]);
    slot_getallattrs(source->slot);
    return source->slot;
}

/*
 * A heap tuple never changes, and the older snapshot keeps its line pointer from being used again.
 * It also keeps the ids of out-of-line values, so equal pointers mean equal values.
 */
bool zsource_same_row(ZSource *one, ZSource *other, OffsetNumber offset)
{
    ZAssert(one->block == other->block);
    if (one->undo == NULL)
        return true;
    ZImage first = image_at(one, offset);
    ZImage second = image_at(other, offset);

    return first.len == second.len && memcmp(first.data, second.data, first.len) == 0;
}
