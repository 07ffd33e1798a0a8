/*
 * Reading a page's rows one by one, and reporting each that raises an error.
 */
#include "inspect/faults.h"

#include "row/fetch.h"
#include "shared/attempt.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

void zfault(ZFaults *faults, Relation rel, BlockNumber block, OffsetNumber offset,
            const char *format, ...)
{
    char text[512];
    va_list arguments;

    if (faults == NULL)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text[pg_mbcliplen(text, (int)strlen(text), sizeof(text) - 1)] = '\0';

    if (faults->names_relation)
        zresult_add(&faults->result, ObjectIdGetDatum(RelationGetRelid(rel)));
    zresult_add_if(&faults->result, block != InvalidBlockNumber, Int64GetDatum(block));
    zresult_add_if(&faults->result, offset != InvalidOffsetNumber, Int32GetDatum(offset));
    zresult_add_text(&faults->result, text);
    zresult_emit(&faults->result);
}

void zfault_of(ZFaults *faults, Relation rel, BlockNumber block, OffsetNumber offset,
               const ErrorData *error)
{
    int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

    if (category == ERRCODE_INTERNAL_ERROR || category == ERRCODE_SYSTEM_ERROR)
        zfault(faults, rel, block, offset, "%s", error->message);
    else
        zfault(faults, rel, block, offset, "reading it raises SQLSTATE %s",
               unpack_sql_state(error->sqlerrcode));
}

static void check_value(ZRowWalk *walk, Form_pg_attribute att, struct varlena *value)
{
    Size expected = toast_raw_datum_size(PointerGetDatum(value));

    value = detoast_attr(value);
    if (VARSIZE(value) != expected)
        zheap_damaged(walk->rel, walk->block, "column %d of row %u has the wrong length",
                      att->attnum, walk->offset);
    if ((att->atttypid == TEXTOID || att->atttypid == VARCHAROID || att->atttypid == BPCHAROID) &&
        !pg_verifymbstr(VARDATA(value), (int)VARSIZE(value) - VARHDRSZ, true))
        zheap_damaged(walk->rel, walk->block, "column %d of row %u is not valid text", att->attnum,
                      walk->offset);
}

static void check_row(ZRowWalk *walk)
{
    TupleTableSlot *slot = walk->slot;
    const ZDeform *deform = &((ZTupleSlot *)slot)->deform;
    bool has_external = false;

    slot_getallattrs(slot);
    if (zimage_natts(deform->image) > slot->tts_tupleDescriptor->natts ||
        Max(deform->offset, ZIMAGE_HEADER) != deform->image.len)
        zheap_damaged(walk->rel, walk->block, "the values of row %u do not fill it", walk->offset);

    for (int i = 0; i < deform->natts; i++) {
        Form_pg_attribute att = TupleDescAttr(slot->tts_tupleDescriptor, i);
        struct varlena *value = (struct varlena *)DatumGetPointer(slot->tts_values[i]);

        if (slot->tts_isnull[i] || att->attlen != -1)
            continue;
        has_external |= VARATT_IS_EXTERNAL(value);
        if (!att->attisdropped)
            check_value(walk, att, value);
    }
    if (has_external != zimage_has_external(deform->image))
        zheap_damaged(walk->rel, walk->block, "row %u has a wrong flag for out-of-line values",
                      walk->offset);
}

static void walk_remaining(void *state)
{
    ZRowWalk *walk = state;

    if (walk->offset == InvalidOffsetNumber) {
        ZView view;

        zview_open(&view, walk->rel, zundo_for(walk->rel), walk->block, BUFFER_LOCK_SHARE,
                   walk->strategy);
        walk->last = PageGetMaxOffsetNumber(view.page);
        zview_close(&view);
        walk->offset = FirstOffsetNumber;
    }
    for (; walk->offset <= walk->last; walk->offset++) {
        ItemPointerData tid;

        CHECK_FOR_INTERRUPTS();
        MemoryContextReset(walk->row_memory);
        ItemPointerSet(&tid, walk->block, walk->offset);
        if (!zfetch_row(walk->rel, tid, walk->snapshot, walk->slot, InvalidBuffer))
            continue;
        if (walk->deep)
            check_row(walk);
        if (walk->visit)
            walk->visit(walk);
    }
}

void zwalk_begin(ZRowWalk *walk)
{
    walk->slot = table_slot_create(walk->rel, NULL);
    walk->strategy = GetAccessStrategy(BAS_BULKREAD);
    walk->row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap row walk", ALLOCSET_DEFAULT_SIZES);
}

bool zwalk_page(ZRowWalk *walk, BlockNumber block)
{
    MemoryContext caller = MemoryContextSwitchTo(walk->row_memory);
    const ErrorData *error;
    bool sound = true;

    walk->block = block;
    walk->offset = InvalidOffsetNumber;
    while ((error = zattempt(walk_remaining, walk, ZCATCH_FAULTS)) != NULL) {
        zfault_of(walk->faults, walk->rel, block, walk->offset, error);
        sound = false;
        if (walk->offset++ == InvalidOffsetNumber)
            break;
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(walk->row_memory);
    return sound;
}

void zwalk_end(ZRowWalk *walk)
{
    ExecDropSingleTupleTableSlot(walk->slot);
    FreeAccessStrategy(walk->strategy);
    MemoryContextDelete(walk->row_memory);
}
