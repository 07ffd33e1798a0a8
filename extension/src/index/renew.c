/*
 * Comparing a row's old and new index entries, and inserting the new ones.
 */
#include "index/renew.h"

#include "row/index_shape.h"
#include "row/tuple.h"

#include "access/genam.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"

typedef struct Entry {
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
} Entry;

/* Returns false if a partial index omits the row. */
static bool form_entry(IndexInfo *info, EState *estate, TupleTableSlot *row, Entry *entry)
{
    ExprContext *context = GetPerTupleExprContext(estate);
    TupleTableSlot *outer = context->ecxt_scantuple;

    context->ecxt_scantuple = row;
    if (info->ii_Predicate != NIL && info->ii_PredicateState == NULL)
        info->ii_PredicateState = ExecPrepareQual(info->ii_Predicate, estate);
    bool is_in = ExecQual(info->ii_PredicateState, context);

    if (is_in)
        FormIndexDatum(info, row, estate, entry->values, entry->nulls);
    context->ecxt_scantuple = outer;
    return is_in;
}

/* By the types of the values, as an index may store others. */
static bool keeps_entry(IndexInfo *info, EState *estate, const ZUpdate *update, TupleTableSlot *old)
{
    Entry before;
    Entry after;
    bool was_in = form_entry(info, estate, old, &before);
    bool same = was_in == form_entry(info, estate, update->new_row, &after);
    int expression = 0;

    for (int i = 0; same && was_in && i < info->ii_NumIndexAttrs; i++) {
        int16 len;
        bool by_value;

        if (info->ii_IndexAttrNumbers[i] != 0) {
            same = !zcolumns_has(&update->keys, info->ii_IndexAttrNumbers[i]);
            continue;
        }
        get_typlenbyval(exprType(list_nth(info->ii_Expressions, expression++)), &len, &by_value);
        same =
            before.nulls[i] == after.nulls[i] &&
            (before.nulls[i] || datum_image_eq(before.values[i], after.values[i], by_value, len));
    }
    return same;
}

/* Returns false for an index that the executor sees to, or that uses none of the update's keys. */
static bool is_concerned(Relation index, const ZUpdate *update, ZIndexShape *shape)
{
    if (compat_executor_summarizes(index))
        return false;
    zindex_shape(index, shape);
    return zcolumns_meet(&shape->columns, &update->keys);
}

void zrenew_narrow(ZIndexes indexes, ZUpdate *update, ZImage old)
{
    const ResultRelInfo *table = indexes.table;
    TupleTableSlot *before = MakeSingleTupleTableSlot(RelationGetDescr(update->rel), &ztuple_ops);
    ZColumnSet renewed = {0};

    ztuple_store(before, update->rel, old, *update->tid,
                 &(ZOrigin){.relid = RelationGetRelid(update->rel)});
    for (int i = 0; i < table->ri_NumIndices && update->outcome == ZCOUNT_IN_PLACE; i++) {
        ZIndexShape shape;

        if (!is_concerned(table->ri_IndexRelationDescs[i], update, &shape) ||
            (shape.is_computed &&
             keeps_entry(table->ri_IndexRelationInfo[i], indexes.estate, update, before)))
            continue;
        if (!shape.is_versioned) {
            update->outcome = ZCOUNT_MOVED_INDEX;
            update->blamed = RelationGetRelid(table->ri_IndexRelationDescs[i]);
        }
        for (Size word = 0; word < lengthof(renewed.words); word++)
            renewed.words[word] |= shape.columns.words[word] & update->keys.words[word];
    }
    update->keys = renewed;
    ExecDropSingleTupleTableSlot(before);
}

void zrenew_insert(ZIndexes indexes, const ZWriter *writer, const ZUpdate *update,
                   ItemPointerData tid)
{
    ZAssert(update->generation > 0);
    const ResultRelInfo *table = indexes.table;
    ItemPointerData entry_tid = zentry_of(tid, update->generation);
    int written = 0;

    for (int i = 0; i < table->ri_NumIndices; i++) {
        Relation index = table->ri_IndexRelationDescs[i];
        IndexInfo *info = table->ri_IndexRelationInfo[i];
        ZIndexShape shape;
        Entry entry;

        if (!info->ii_ReadyForInserts || !is_concerned(index, update, &shape) ||
            !shape.is_versioned || !form_entry(info, indexes.estate, update->new_row, &entry))
            continue;
        index_insert(index, entry.values, entry.nulls, &entry_tid, update->rel, UNIQUE_CHECK_NO,
                     false, info);
        written++;
    }
    zcount(writer->counters, ZCOUNT_INDEX_WRITES, written);
    zcount(writer->counters, ZCOUNT_INDEX_SPARES, writer->nindexes - written);
}

static bool is_to_blame(Relation index, const ZIndexShape *shape, const ZUpdate *update)
{
    if (update->cause != ZCAUSE_UNVERSIONED)
        return shape->is_versioned;
    if (OidIsValid(update->blamed))
        return RelationGetRelid(index) == update->blamed;
    return !index->rd_index->indisvalid || shape->uses_more ||
           (!shape->is_versioned && !shape->is_computed);
}

void zrenew_blame(ZIndexes indexes, const ZWriter *writer, const ZUpdate *update)
{
    ZAssert(update->outcome == ZCOUNT_MOVED_INDEX);
    ZColumnSet counted = {0};

    for (int i = 0; i < indexes.table->ri_NumIndices; i++) {
        Relation index = indexes.table->ri_IndexRelationDescs[i];
        ZIndexShape shape;

        if (!is_concerned(index, update, &shape) || !is_to_blame(index, &shape, update))
            continue;
        for (AttrNumber column = 1; column <= Min(update->columns->count, ZTRAILER_LAST_COLUMN);
             column++) {
            if (!zcolumns_has(&shape.columns, column) || !zcolumns_has(&update->keys, column) ||
                zcolumns_has(&counted, column))
                continue;
            zcolumns_add(&counted, column);
            zcount_column_move(
                writer->counters,
                (ZColumnMoves){column, index->rd_index->indisvalid ? update->cause : ZCAUSE_INVALID,
                               RelationGetRelid(index), 1});
        }
    }
}
