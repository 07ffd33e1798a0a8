/*
 * Choosing what to compress and what to move out of line.
 */
#include "row/toast.h"

#include "mvcc/insert.h"
#include "row/toast_chunks.h"

#include "access/toast_helper.h"

/* What heap would make of the row. All limits are in these terms, so that they are the same. */
static Size heap_size(Relation rel, const ZValues *row)
{
    TupleDesc desc = RelationGetDescr(rel);
    bool has_nulls = memchr(row->nulls, true, desc->natts) != NULL;

    return MAXALIGN(SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(desc->natts) : 0)) +
           heap_compute_data_size(desc, row->values, row->nulls);
}

bool ztoast_is_external(Relation rel, const ZValues *row, int column)
{
    return !row->nulls[column] &&
           TupleDescCompactAttr(RelationGetDescr(rel), column)->attlen == -1 &&
           VARATT_IS_EXTERNAL(DatumGetPointer(row->values[column]));
}

bool ztoast_is_kept(Relation rel, const ZValues *row, const ZValues *old, int column)
{
    const char *value = DatumGetPointer(row->values[column]);

    return ztoast_is_external(rel, row, column) && VARATT_IS_EXTERNAL_ONDISK(value) &&
           old != NULL && ztoast_is_external(rel, old, column) &&
           memcmp(value, DatumGetPointer(old->values[column]), TOAST_POINTER_SIZE) == 0;
}

bool ztoast_has_work(Relation rel, const ZValues *row, const ZValues *old)
{
    for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
        if ((ztoast_is_external(rel, row, i) || (old && ztoast_is_external(rel, old, i))) &&
            !ztoast_is_kept(rel, row, old, i))
            return true;
    return heap_size(rel, row) > TOAST_TUPLE_THRESHOLD;
}

static void move_out(ToastTupleContext *context, int column, int options)
{
    ToastAttrInfo *info = &context->ttc_attr[column];
    Datum value = context->ttc_values[column];

    context->ttc_values[column] =
        ztoast_save_value(context->ttc_rel, value, info->tai_oldexternal, options);
    if (info->tai_colflags & TOASTCOL_NEEDS_FREE)
        pfree(DatumGetPointer(value));
    info->tai_colflags |= TOASTCOL_IGNORE | TOASTCOL_NEEDS_FREE;
}

static int next_column(ToastTupleContext *context, Size target, bool to_compress, bool main)
{
    ZValues row = {context->ttc_values, context->ttc_isnull};

    if (heap_size(context->ttc_rel, &row) <= target)
        return -1;
    return toast_tuple_find_biggest_attribute(context, to_compress, main);
}

static void shorten(ToastTupleContext *context, Size header, int options)
{
    Relation rel = context->ttc_rel;
    Size target = RelationGetToastTupleTarget(rel, TOAST_TUPLE_TARGET);
    bool can_move = OidIsValid(rel->rd_rel->reltoastrelid);
    int column;

    while ((column = next_column(context, target, true, false)) >= 0) {
        if (TupleDescAttr(RelationGetDescr(rel), column)->attstorage == TYPSTORAGE_EXTENDED)
            toast_tuple_try_compression(context, column);
        else
            context->ttc_attr[column].tai_colflags |= TOASTCOL_INCOMPRESSIBLE;
        /* A value that is too long by itself goes at once, which may spare the others. */
        if (can_move && (Size)context->ttc_attr[column].tai_size > target - header)
            move_out(context, column, options);
    }
    while (can_move && (column = next_column(context, target, false, false)) >= 0)
        move_out(context, column, options);

    /* Columns with storage MAIN come last, and leave the row only if it would not fit a page. */
    while ((column = next_column(context, target, true, true)) >= 0)
        toast_tuple_try_compression(context, column);
    while (can_move && (column = next_column(context, TOAST_TUPLE_TARGET_MAIN, false, true)) >= 0)
        move_out(context, column, options);
}

static void check_size(Relation rel, const ZValues *row, ZImage image)
{
    Size size = MAXALIGN(heap_size(rel, row));

    if (size > MaxHeapTupleSize || image.len > ZIMAGE_MAX)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("row is too big: size %zu, maximum size %zu",
                       Max(size, MaxHeapTupleSize + 1), (Size)MaxHeapTupleSize));
}

ZImage ztoast_row(Relation rel, const ZValues *row, const ZValues *old, int options)
{
    ZAssert(zlock_holds_none());
    TupleDesc desc = RelationGetDescr(rel);
    ZValues result = {
        memcpy(palloc(desc->natts * sizeof(Datum)), row->values, desc->natts * sizeof(Datum)),
        row->nulls};
    ToastTupleContext context = {
        .ttc_rel = rel,
        .ttc_values = result.values,
        .ttc_isnull = result.nulls,
        .ttc_oldvalues = old ? old->values : NULL,
        .ttc_oldisnull = old ? old->nulls : NULL,
        .ttc_attr = palloc(desc->natts * sizeof(ToastAttrInfo)),
    };
    bool any_external = false;

    for (int i = 0; i < desc->natts; i++)
        any_external |= ztoast_is_external(rel, row, i) || (old && ztoast_is_external(rel, old, i));

    if (any_external || heap_size(rel, row) > TOAST_TUPLE_THRESHOLD) {
        toast_tuple_init(&context);
        shorten(&context,
                heap_size(rel, &result) - heap_compute_data_size(desc, result.values, result.nulls),
                options);
        for (int i = 0; i < desc->natts; i++)
            if (old && (context.ttc_attr[i].tai_colflags & TOASTCOL_NEEDS_DELETE_OLD))
                ztoast_delete_value(old->values[i]);
    }
    ZImage image = zimage_form(desc, result.values, result.nulls);

    check_size(rel, &result, image);
    return image;
}

void ztoast_delete_row(Relation rel, const ZValues *row)
{
    ZAssert(zlock_holds_none());
    for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
        if (ztoast_is_external(rel, row, i))
            ztoast_delete_value(row->values[i]);
}
