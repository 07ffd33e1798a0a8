/*
 * The SQL functions that show rows: those on a page, and the versions of one.
 */
#include "am/toast.h"
#include "inspect/access.h"
#include "mvcc/read.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

/* Output functions may run any code, so all of this works on a copy, with the page unlocked. */
typedef struct PageCopy {
    ZView view;
    ZHistory history;
    PGAlignedBlock page;
    int sure_natts; /* the most columns of any version that did not abort */
} PageCopy;

static int most_columns(PageCopy *copy)
{
    PGAlignedBlock scratch = copy->page;
    int natts = 0;

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(scratch.data); offset++) {
        ZVersionWalk walk;

        if (zversions_first(&walk, &copy->view, scratch.data, &copy->history, offset))
            natts = Max(natts, zimage_natts(zrow_image(walk.row)));
    }
    return natts;
}

/* An aborted version may have columns that were rolled back, and have other types by now. */
static bool can_decode(const PageCopy *copy, ZRow row, const ZEvent *made_by)
{
    bool may_be_aborted = made_by ? made_by->status == ZXID_ABORTED : zrow_is_deleted(row);

    return !may_be_aborted || zimage_natts(zrow_image(row)) <= copy->sure_natts;
}

static PageCopy *copy_page(Relation rel, int64 block)
{
    PageCopy *copy = palloc(sizeof(PageCopy));
    ZLens lens = zlens_retained(0);

    zhistory_init(&copy->history);
    zview_open(&copy->view, rel, zundo_for(rel), zinspect_block(rel, block), BUFFER_LOCK_SHARE,
               NULL);
    memcpy(copy->page.data, copy->view.page, BLCKSZ);
    zhistory_collect(&copy->view, &lens, &copy->history);
    zview_close(&copy->view);
    copy->sure_natts = most_columns(copy);
    return copy;
}

/* The chunks of a version that no snapshot needs may be gone, so only a live one's are read. */
static Datum values_as_text(Relation rel, const ZValues *row, bool live)
{
    TupleDesc desc = RelationGetDescr(rel);
    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);

    for (int i = 0; i < desc->natts; i++) {
        Form_pg_attribute att = TupleDescAttr(desc, i);
        const char *text = "";
        Oid output;
        bool is_varlena;

        if (att->attisdropped)
            continue;
        getTypeOutputInfo(att->atttypid, &output, &is_varlena);
        if (!row->nulls[i] && !live && is_varlena &&
            VARATT_IS_EXTERNAL(DatumGetPointer(row->values[i])))
            text = "(out of line)";
        else if (!row->nulls[i])
            text = OidOutputFunctionCall(output, row->values[i]);
        accumArrayResult(array, CStringGetTextDatum(text), row->nulls[i], TEXTOID,
                         CurrentMemoryContext);
    }
    return makeArrayResult(array, CurrentMemoryContext);
}

static Datum flag_names(ZRow row)
{
    uint16 info = load_u16(zrow_image(row).data);
    const struct {
        bool set;
        const char *name;
    } flags[] = {
        {zrow_state(row) & ZROW_DELETED, "deleted"},
        {zrow_state(row) & ZROW_SPECULATIVE, "speculative"},
        {zrow_state(row) & ZROW_SLACK, "slack"},
        {info & ZIMAGE_HAS_NULLS, "has_nulls"},
        {info & ZIMAGE_HAS_EXTERNAL, "has_external"},
    };
    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);

    for (Size i = 0; i < lengthof(flags); i++)
        if (flags[i].set)
            accumArrayResult(array, CStringGetTextDatum(flags[i].name), false, TEXTOID,
                             CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

static const ZEvent *next_event(const ZHistory *history, OffsetNumber offset, int *next)
{
    while (*next < history->count)
        if (zevent_names(&history->events[(*next)++], offset))
            return &history->events[*next - 1];
    return NULL;
}

static bool is_live(ZRow row, const ZEvent *newest)
{
    return !zrow_is_deleted(row) && (newest == NULL || newest->status != ZXID_ABORTED);
}

PG_FUNCTION_INFO_V1(zheap_page_items);
Datum zheap_page_items(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    PageCopy *copy = copy_page(rel, PG_GETARG_INT64(1));
    Page page = copy->page.data;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page);
         offset++) {
        ItemId item = PageGetItemId(page, offset);
        bool has_row = ItemIdIsNormal(item);
        const ZEvent *newest = has_row ? next_event(&copy->history, offset, &(int){0}) : NULL;
        ZRow row = has_row ? zview_row_in(&copy->view, page, offset) : (ZRow){0};
        bool decodable = has_row && can_decode(copy, row, newest);
        ZValues values =
            decodable ? zvalues_of(rel, copy->view.block, zrow_image(row)) : (ZValues){0};

        CHECK_FOR_INTERRUPTS();
        zresult_add(&result, Int32GetDatum(offset));
        zresult_add(&result, Int32GetDatum(ItemIdGetOffset(item)));
        zresult_add_text(&result, has_row ? "normal" : (ItemIdIsUsed(item) ? "dead" : "unused"));
        zresult_add(&result, Int32GetDatum(ItemIdGetLength(item)));
        zresult_add_if(&result, newest != NULL, Int32GetDatum(newest ? newest->slot + 1 : 0));
        zresult_add_if(&result, has_row, has_row ? flag_names(row) : 0);
        zresult_add_if(&result, decodable,
                       decodable ? values_as_text(rel, &values, is_live(row, newest)) : 0);
        zresult_emit(&result);
    }
    relation_close(rel, AccessShareLock);
    return (Datum)0;
}

static Datum changed_columns(Relation rel, const ZValues *a, const ZValues *b)
{
    TupleDesc desc = RelationGetDescr(rel);
    ArrayBuildState *array = initArrayResult(INT2OID, CurrentMemoryContext, false);

    for (int i = 0; i < desc->natts; i++) {
        Form_pg_attribute att = TupleDescAttr(desc, i);

        if (!att->attisdropped && (a->nulls[i] != b->nulls[i] ||
                                   (!a->nulls[i] && !datumIsEqual(a->values[i], b->values[i],
                                                                  att->attbyval, att->attlen))))
            accumArrayResult(array, Int16GetDatum(att->attnum), false, INT2OID,
                             CurrentMemoryContext);
    }
    return makeArrayResult(array, CurrentMemoryContext);
}

static void emit_versions(ZResult *result, PageCopy *copy, OffsetNumber offset, int depth,
                          bool with_lp)
{
    Relation rel = copy->view.rel;
    ZRow row = zview_row_in(&copy->view, copy->page.data, offset);

    for (int next = 0, emitted = 0; emitted < depth; emitted++) {
        const ZEvent *event = next_event(&copy->history, offset, &next);
        bool decodable = can_decode(copy, row, event);
        ZValues after = decodable ? zvalues_of(rel, copy->view.block, zimage_copy(zrow_image(row)))
                                  : (ZValues){0};
        bool live = emitted == 0 && is_live(row, event);

        CHECK_FOR_INTERRUPTS();
        if (event == NULL && zrow_is_deleted(row))
            return;
        /* With records lost, a patch might be applied to another version than its own. */
        bool has_older = event && !copy->history.lost &&
                         zread_try_revert(&copy->view, row, &copy->history, event);
        bool compares = has_older && decodable && event->op == ZOP_UPDATE;
        ZValues before =
            compares ? zvalues_of(rel, copy->view.block, zrow_image(row)) : (ZValues){0};

        if (with_lp)
            zresult_add(result, Int32GetDatum(offset));
        zresult_add_if(result, event != NULL, UInt64GetDatum(event ? event->top : 0));
        zresult_add_text(result, zxid_status_name(event ? event->status : ZXID_FROZEN));
        zresult_add_text(result, event ? zop_name(event->op) : NULL);
        zresult_add_if(result, decodable, decodable ? values_as_text(rel, &after, live) : 0);
        zresult_add_if(result, compares, compares ? changed_columns(rel, &before, &after) : 0);
        zresult_emit(result);
        /* Records before an insert are of an earlier row with this line pointer. */
        if (!has_older || event->op == ZOP_INSERT)
            return;
    }
}

PG_FUNCTION_INFO_V1(zheap_row_versions);
Datum zheap_row_versions(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    ItemPointer tid = (ItemPointer)PG_GETARG_POINTER(1);
    PageCopy *copy = copy_page(rel, ItemPointerGetBlockNumberNoCheck(tid));

    if (zpage_has_row(copy->page.data, tid->ip_posid))
        emit_versions(&result, copy, tid->ip_posid, INT_MAX, false);
    relation_close(rel, AccessShareLock);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_page_versions);
Datum zheap_page_versions(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    PageCopy *copy = copy_page(rel, PG_GETARG_INT64(1));

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(copy->page.data); offset++)
        if (zpage_has_row(copy->page.data, offset))
            emit_versions(&result, copy, offset, PG_GETARG_INT32(2), true);
    relation_close(rel, AccessShareLock);
    return (Datum)0;
}
