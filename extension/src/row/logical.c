/*
 * Forming the heap tuples and TOAST chunks that logical decoding expects.
 */
#include "row/logical.h"

#include "row/scratch.h"
#include "row/toast.h"
#include "wal/log.h"

#include "access/table.h"

/* Far above a stored chunk's size, which spares records, and far below a record's limit. */
#define DECODED_CHUNK_SIZE (256 * 1024)

/* Decoding puts the value together again for the next row that points to it, as it does heap's. */
static void log_chunks(Datum value)
{
    struct varatt_external pointer;

    VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value));
    Relation toast = table_open(pointer.va_toastrelid, AccessShareLock);
    int32 size = VARATT_EXTERNAL_GET_EXTSIZE(pointer);
    struct varlena *chunk = palloc(VARHDRSZ + Min(size, DECODED_CHUNK_SIZE));

    for (int32 done = 0; done < size; done += DECODED_CHUNK_SIZE) {
        int32 len = Min(size - done, DECODED_CHUNK_SIZE);
        Datum values[] = {ObjectIdGetDatum(pointer.va_valueid),
                          Int32GetDatum(done / DECODED_CHUNK_SIZE), PointerGetDatum(chunk)};

        SET_VARSIZE(chunk, VARHDRSZ + len);
        table_relation_fetch_toast_slice(toast, pointer.va_valueid, size, done, len, chunk);
        HeapTuple tuple = heap_form_tuple(RelationGetDescr(toast), values, (bool[3]){false});

        zlog_chunk(toast, tuple);
        heap_freetuple(tuple);
    }
    pfree(chunk);
    table_close(toast, AccessShareLock);
}

/* Out-of-line values go in place. With `identity`, the other columns are NULL. */
static HeapTuple form_flat_tuple(Relation rel, const ZValues *row, const ZColumns *identity)
{
    TupleDesc desc = RelationGetDescr(rel);
    Datum *values = palloc(desc->natts * sizeof(Datum));
    bool *nulls = palloc(desc->natts * sizeof(bool));

    for (int i = 0; i < desc->natts; i++) {
        bool wanted = !identity || (i < identity->count && (identity->roles[i] & ZCOLUMN_IDENTITY));

        values[i] = row->values[i];
        nulls[i] = row->nulls[i] || !wanted;
        if (wanted && ztoast_is_external(rel, row, i))
            values[i] = PointerGetDatum(
                detoast_external_attr((struct varlena *)DatumGetPointer(values[i])));
    }
    return heap_form_tuple(desc, values, nulls);
}

static HeapTuple form_old_tuple(Relation rel, const ZValues *old, const ZValues *row,
                                const ZColumns *columns, bool identity_changed)
{
    bool needed = false;

    if (rel->rd_rel->relreplident == REPLICA_IDENTITY_FULL)
        return form_flat_tuple(rel, old, NULL);
    /* An unchanged key that is out of line is in the new row only as a pointer. */
    for (int i = 0; i < columns->count; i++)
        needed |= (columns->roles[i] & ZCOLUMN_IDENTITY) &&
                  (row == NULL || identity_changed || ztoast_is_kept(rel, row, old, i));
    return needed ? form_flat_tuple(rel, old, columns) : NULL;
}

static void log_values(Relation rel, const ZValues *old, const ZValues *row,
                       const ZColumns *columns, bool identity_changed)
{
    HeapTuple old_tuple = old ? form_old_tuple(rel, old, row, columns, identity_changed) : NULL;

    /* A value that an update keeps has no chunks, and plugins report it as unchanged. */
    for (int i = 0; row != NULL && i < RelationGetNumberOfAttributes(rel); i++)
        if (ztoast_is_external(rel, row, i) && !ztoast_is_kept(rel, row, old, i))
            log_chunks(row->values[i]);
    zlog_logical(rel, !old ? ZOP_INSERT : (row ? ZOP_UPDATE : ZOP_DELETE), old_tuple,
                 row ? heap_form_tuple(RelationGetDescr(rel), row->values, row->nulls) : NULL);
}

void zlogical_log(Relation rel, const ZRowChange *change)
{
    ZAssert(zlock_holds_none() && RelationIsLogicallyLogged(rel));
    ZAssert(change->old.data != NULL ? change->columns != NULL : change->new.data != NULL);
    ZScratch scratch = {0};

    zscratch_enter(&scratch);
    ZValues old = change->old.data ? zvalues_of(rel, change->block, change->old) : (ZValues){0};
    ZValues row =
        change->new.data ? zvalues_of(rel, InvalidBlockNumber, change->new) : (ZValues){0};

    log_values(rel, old.values ? &old : NULL, row.values ? &row : NULL, change->columns,
               change->identity_changed);
    zscratch_leave(&scratch);
}
