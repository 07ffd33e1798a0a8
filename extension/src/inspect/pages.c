/*
 * The SQL functions that decode a page's header, slots, undo, unwritten locks and trailers.
 */
#include "inspect/access.h"
#include "mvcc/key_share.h"
#include "page/trailer.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/memutils.h"
#include "utils/pg_lsn.h"
#include "utils/xid8.h"

static void open_page(FunctionCallInfo fcinfo, ZView *view)
{
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);

    zview_open(view, rel, zundo_for(rel), zinspect_block(rel, PG_GETARG_INT64(1)),
               BUFFER_LOCK_SHARE, NULL);
}

static void close_page(ZView *view)
{
    zview_close(view);
    relation_close(view->rel, AccessShareLock);
}

static const char *pointer_text(ZLink link)
{
    return link.block != 0 ? psprintf("%u:%u", link.block, link.recno) : NULL;
}

PG_FUNCTION_INFO_V1(zheap_page_image);
Datum zheap_page_image(PG_FUNCTION_ARGS)
{
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_BYTES);
    bytea *image = palloc(VARHDRSZ + BLCKSZ);
    PGIOAlignedBlock copy;

    zbuffer_copy(rel, zinspect_block(rel, PG_GETARG_INT64(1)), &copy);
    relation_close(rel, AccessShareLock);
    SET_VARSIZE(image, VARHDRSZ + BLCKSZ);
    memcpy(VARDATA(image), copy.data, BLCKSZ);
    PG_RETURN_BYTEA_P(image);
}

PG_FUNCTION_INFO_V1(zheap_page_header);
Datum zheap_page_header(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ZView view;

    open_page(fcinfo, &view);
    PageHeader header = (PageHeader)view.page;
    bool set_up = !PageIsNew(view.page);

    zresult_add(&result, LSNGetDatum(BufferGetLSNAtomic(view.buffer)));
    zresult_add(&result, Int32GetDatum(header->pd_checksum));
    zresult_add(&result, Int32GetDatum(header->pd_lower));
    zresult_add(&result, Int32GetDatum(header->pd_upper));
    zresult_add(&result, Int32GetDatum(header->pd_special));
    zresult_add_if(&result, set_up, Int32GetDatum(zpage_tail(view.page)->version));
    zresult_add_if(&result, set_up, Int32GetDatum(view.nlocal));
    zresult_add_if(&result, set_up, Int64GetDatum((int64)zpage_tail(view.page)->changes));
    zresult_add(&result, BoolGetDatum(PageIsAllVisible(view.page)));
    close_page(&view);
    zresult_emit(&result);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_page_slots);
Datum zheap_page_slots(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ZView view;

    open_page(fcinfo, &view);
    for (int i = 0; i < view.nslots; i++) {
        ZViewSlot *slot = &view.slots[i];
        bool used = slot->link.xid != 0;

        zresult_add(&result, Int32GetDatum(i + 1));
        zresult_add_if(&result, used, UInt64GetDatum(slot->link.xid));
        zresult_add_text(&result, used ? zxid_status_name(zview_status(&view, slot)) : "unused");
        zresult_add_text(&result, slot->status != ZXID_FROZEN ? pointer_text(slot->link) : NULL);
        zresult_add(&result, BoolGetDatum(i >= view.nlocal));
        zresult_emit(&result);
    }
    close_page(&view);
    return (Datum)0;
}

static void emit_record(ZResult *result, int slot, ZLink link, const ZUndoRecord *record)
{
    static const char *const modes[] = {"key share", "share", "no key update", "update"};
    ZPastChange author = zundo_author(record);

    zresult_add(result, Int32GetDatum(slot + 1));
    zresult_add_text(result, pointer_text(link));
    zresult_add(result, UInt64GetDatum(author.top));
    zresult_add(result, UInt64GetDatum(author.xid));
    zresult_add(result, Int64GetDatum(author.cid));
    zresult_add_text(result, zop_name(record->op));
    zresult_add(result, Int32GetDatum(record->offset));
    zresult_add_text(result, pointer_text(record->prev));
    zresult_add(result, Int32GetDatum(record->count));
    zresult_add_text(result, record->op != ZOP_INSERT ? modes[record->mode] : NULL);
    zresult_add(result, Int64GetDatum((int64)record->change));
    zresult_emit(result);
}

PG_FUNCTION_INFO_V1(zheap_page_undo);
Datum zheap_page_undo(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ZUndoReader reader;
    ZView view;
    PGAlignedBlock copy;

    open_page(fcinfo, &view);
    zview_close_to_copy(&view, copy.data);
    zundo_reader_open(&reader, view.undo, view.rel, view.block);
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "zheap record", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    for (int i = 0; i < view.nslots; i++) {
        ZUndoRecord record = {.change = UINT64_MAX};

        for (ZLink link = view.slots[i].link;
             link.xid != 0 && link.xid >= view.mark &&
             zundo_read(&reader, link, record.change, &record) == ZUNDO_FOUND;
             link = record.prev) {
            zundo_reader_close(&reader);
            CHECK_FOR_INTERRUPTS();
            MemoryContextReset(scratch);
            emit_record(&result, i, link, &record);
        }
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    relation_close(view.rel, AccessShareLock);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_page_unwritten_locks);
Datum zheap_page_unwritten_locks(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    ZView view;

    open_page(fcinfo, &view);
    OffsetNumber last = PageGetMaxOffsetNumber(view.page);

    zview_close(&view);
    for (OffsetNumber offset = 1; offset <= last; offset++) {
        ZUnwritten locks[ZUNWRITTEN_PER_ROW];
        int count = zunwritten_read(zkey_share_row(&view, offset), locks);

        for (const ZUnwritten *lock = locks; lock < locks + count; lock++) {
            if (!zxid_is_open(zxid_status(view.undo, lock->xid)))
                continue;
            zresult_add(&result, Int32GetDatum(offset));
            zresult_add(&result, FullTransactionIdGetDatum(FullTransactionIdFromU64(lock->top)));
            zresult_add(&result, FullTransactionIdGetDatum(FullTransactionIdFromU64(lock->xid)));
            zresult_emit(&result);
        }
    }
    relation_close(view.rel, AccessShareLock);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_page_trailers);
Datum zheap_page_trailers(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    PGAlignedBlock copy;
    ZView view;

    zview_open(&view, rel, zundo_for(rel), zinspect_block(rel, PG_GETARG_INT64(1)),
               BUFFER_LOCK_SHARE, NULL);
    zview_close_to_copy(&view, copy.data);
    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(view.page); offset++) {
        Datum columns[ZTRAILER_MAX_COLUMNS];
        Datum numbers[ZTRAILER_MAX_COLUMNS];
        ZTrailer trailer;

        if (!zpage_has_row(view.page, offset) ||
            zimage_is_bare(zrow_image(zview_row(&view, offset))))
            continue;
        ztrailer_read(zrow_image(zview_row(&view, offset)), &trailer);
        for (int i = 0; i < trailer.count; i++) {
            columns[i] = Int16GetDatum(trailer.generations[i].column);
            numbers[i] = Int16GetDatum((int16)trailer.generations[i].number);
        }
        zresult_add(&result, Int32GetDatum(offset));
        zresult_add(&result, PointerGetDatum(construct_array(columns, trailer.count, INT2OID,
                                                             sizeof(int16), true, TYPALIGN_SHORT)));
        zresult_add(&result, PointerGetDatum(construct_array(numbers, trailer.count, INT2OID,
                                                             sizeof(int16), true, TYPALIGN_SHORT)));
        zresult_add_if(&result, TransactionIdIsValid(trailer.xmin),
                       TransactionIdGetDatum(trailer.xmin));
        zresult_emit(&result);
    }
    relation_close(rel, AccessShareLock);
    return (Datum)0;
}
