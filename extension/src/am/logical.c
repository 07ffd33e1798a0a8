#include "am/logical.h"

#include "wal/log.h"

/* Out-of-line values go in place, except those that an update keeps: plugins report them unchanged.
 */
static HeapTuple form_tuple(Relation rel, const ZValues *row, const ZValues *old,
                            const ZColumns *identity)
{
    TupleDesc desc = RelationGetDescr(rel);
    Datum *values = palloc(desc->natts * sizeof(Datum));
    bool *nulls = palloc(desc->natts * sizeof(bool));

    for (int i = 0; i < desc->natts; i++) {
        bool wanted = !identity || (i < identity->count && (identity->roles[i] & ZCOLUMN_IDENTITY));

        values[i] = row->values[i];
        nulls[i] = row->nulls[i] || !wanted;
        if (!nulls[i] && TupleDescCompactAttr(desc, i)->attlen == -1 &&
            VARATT_IS_EXTERNAL(DatumGetPointer(values[i])) && !ztoast_is_kept(rel, row, old, i))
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
        return form_tuple(rel, old, NULL, NULL);
    /* An unchanged key that is out of line is in the new row only as a pointer. */
    for (int i = 0; i < columns->count; i++)
        needed |= (columns->roles[i] & ZCOLUMN_IDENTITY) &&
                  (row == NULL || identity_changed || ztoast_is_kept(rel, row, old, i));
    return needed ? form_tuple(rel, old, NULL, columns) : NULL;
}

void zlogical_log(Relation rel, const ZValues *old, const ZValues *row, const ZColumns *columns,
                  bool identity_changed)
{
    zlog_logical(rel, !old ? ZOP_INSERT : (row ? ZOP_UPDATE : ZOP_DELETE),
                 old ? form_old_tuple(rel, old, row, columns, identity_changed) : NULL,
                 row ? form_tuple(rel, row, old, NULL) : NULL);
}
