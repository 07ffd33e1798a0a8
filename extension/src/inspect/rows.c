/*
 * The SQL functions that show rows: those on a page, and the versions of one.
 */
#include "inspect/access.h"
#include "mvcc/versions.h"
#include "row/toast.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* Output functions may run any code, so all of this works on a copy, with the page unlocked. */
typedef struct PageCopy {
    ZPageHistory *page;
    MemoryContext scratch; /* for one row of the result */
    int sure_natts;        /* the most columns of any version that did not abort */
    bool shows_past;
} PageCopy;

static int most_columns(ZPageHistory *page)
{
    int natts = 0;

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(page->page.data); offset++) {
        ZVersionWalk walk;

        if (zversions_first(&walk, page, offset))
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

static PageCopy copy_page(Relation rel, int64 block)
{
    PageCopy copy = {
        .page = zpage_history_create(rel, ZLENS_RETAINED, NULL),
        .scratch = AllocSetContextCreate(CurrentMemoryContext, "zheap row", ALLOCSET_DEFAULT_SIZES),
        .shows_past = zinspect_may_see_past(rel),
    };

    zpage_history_load(copy.page, zinspect_block(rel, block), false);
    copy.sure_natts = most_columns(copy.page);
    return copy;
}

static void free_copy(PageCopy *copy)
{
    Relation rel = copy->page->rel;

    MemoryContextDelete(copy->scratch);
    zpage_history_free(copy->page);
    relation_close(rel, AccessShareLock);
}

/* Starts on a row's history. Returns false if there is no such row. */
static bool open_row(PageCopy *copy, OffsetNumber offset, const ZEvent **newest)
{
    do {
        *newest = NULL;
        if (!zpage_has_row(copy->page->page.data, offset))
            return false;
        zpage_history_start(copy->page, offset);
        *newest = zpage_history_next(copy->page, offset);
    } while (zpage_history_refresh(copy->page));
    return true;
}

/* The chunks of a version that no snapshot needs may be gone, so only a live one's are read. */
static Datum values_as_text(Relation rel, const ZValues *row, bool live)
{
    ZAssert(zlock_holds_none());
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
        {zrow_is_speculative(row), "speculative"},
        {zrow_is_stale(row), "stale"},
        {zrow_is_burnt(row), "burnt"},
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

/* Whether a query could give the row as the page has it. */
static bool is_current(ZRow row, const ZEvent *newest)
{
    return !zrow_is_deleted(row) &&
           (newest == NULL || (newest->status != ZXID_RUNNING && newest->status != ZXID_ABORTED));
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
    PageCopy copy = copy_page(rel, PG_GETARG_INT64(1));
    ZView *view = &copy.page->view;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(view->page);
         offset++) {
        const ZEvent *newest;
        bool has_row = open_row(&copy, offset, &newest);
        ItemId item = PageGetItemId(view->page, offset);
        ZRow row = has_row ? zview_row(view, offset) : (ZRow){0};
        bool decodable = has_row && can_decode(&copy, row, newest) &&
                         (copy.shows_past || is_current(row, newest));
        ZValues values = decodable ? zvalues_of(rel, view->block, zrow_image(row)) : (ZValues){0};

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
    free_copy(&copy);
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

/* Emits `row`, which `event` has made, and takes that back. Returns whether there is an older one.
 */
static bool emit_version(ZResult *result, PageCopy *copy, ZRow row, const ZEvent *event,
                         bool is_newest)
{
    ZPageHistory *page = copy->page;
    Relation rel = page->rel;
    bool decodable = can_decode(copy, row, event);
    ZValues after =
        decodable ? zvalues_of(rel, page->view.block, zimage_copy(zrow_image(row))) : (ZValues){0};
    bool live = is_newest && is_live(row, event);
    bool shown = decodable && (copy->shows_past || (is_newest && is_current(row, event)));

    /* With records lost, a patch might be applied to another version than its own. */
    bool has_older = event && !page->history.walk.lost && zpage_history_revert(page, event, row);
    bool compares = has_older && decodable && event->op == ZOP_UPDATE;
    ZValues before = compares ? zvalues_of(rel, page->view.block, zrow_image(row)) : (ZValues){0};

    zresult_add_if(result, event != NULL, UInt64GetDatum(event ? event->top : 0));
    zresult_add_text(result, zxid_status_name(event ? event->status : ZXID_FROZEN));
    zresult_add_text(result, event ? zop_name(event->op) : NULL);
    zresult_add_if(result, shown, shown ? values_as_text(rel, &after, live) : 0);
    zresult_add_if(result, compares, compares ? changed_columns(rel, &before, &after) : 0);
    zresult_emit(result);
    /* Records before an insert are of an earlier row with this line pointer. */
    return has_older && event->op != ZOP_INSERT;
}

static void emit_versions(ZResult *result, PageCopy *copy, OffsetNumber offset, int depth,
                          bool with_lp)
{
    const ZEvent *event;

    if (!open_row(copy, offset, &event))
        return;
    ZRow row = zview_row(&copy->page->view, offset);
    MemoryContext caller = MemoryContextSwitchTo(copy->scratch);

    for (int emitted = 0; emitted < depth; emitted++) {
        if (event != NULL && zpage_history_is_over(copy->page, event, row))
            event = NULL;
        if (event == NULL && zrow_is_deleted(row))
            break;
        CHECK_FOR_INTERRUPTS();
        MemoryContextReset(copy->scratch);
        if (with_lp)
            zresult_add(result, Int32GetDatum(offset));
        if (!emit_version(result, copy, row, event, emitted == 0))
            break;
        event = zpage_history_next(copy->page, offset);
        /* The rest was rolled back as we read it. */
        if (copy->page->view.is_stale)
            break;
    }
    MemoryContextSwitchTo(caller);
}

PG_FUNCTION_INFO_V1(zheap_row_versions);
Datum zheap_row_versions(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    ItemPointer tid = (ItemPointer)PG_GETARG_POINTER(1);
    PageCopy copy = copy_page(rel, ItemPointerGetBlockNumberNoCheck(tid));

    emit_versions(&result, &copy, tid->ip_posid, INT_MAX, false);
    free_copy(&copy);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_page_versions);
Datum zheap_page_versions(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    PageCopy copy = copy_page(rel, PG_GETARG_INT64(1));

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(copy.page->page.data); offset++)
        emit_versions(&result, &copy, offset, PG_GETARG_INT32(2), true);
    free_copy(&copy);
    return (Datum)0;
}
