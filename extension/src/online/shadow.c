/*
 * Creating the shadow and its indexes, and changing its rows one by one.
 */
#include "online/shadow.h"

#include "index/form.h"
#include "online/leftovers.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

/* The server marks it as a rewrite's, so logical decoding passes over its changes. */
ZShadow *zshadow_create(Relation table, Oid method)
{
    ZShadow *shadow = palloc0(sizeof(ZShadow));
    Oid relid = make_new_heap(RelationGetRelid(table), table->rd_rel->reltablespace, method,
                              RELPERSISTENCE_PERMANENT, ShareUpdateExclusiveLock);

    shadow->rel = table_open(relid, AccessExclusiveLock);
    Oid toast = shadow->rel->rd_rel->reltoastrelid;

    zleftovers_note(relid);
    if (OidIsValid(toast)) {
        zleftovers_note(toast);
        zleftovers_note(toast_get_valid_index(toast, AccessShareLock));
    }
    shadow->may_update = true;
    shadow->estate = CreateExecutorState();
    shadow->slot = table_slot_create(shadow->rel, NULL);
    GetPerTupleExprContext(shadow->estate)->ecxt_scantuple = shadow->slot;
    return shadow;
}

static Node *stored_tree(Relation index, AttrNumber column)
{
    bool null;
    Datum tree = SysCacheGetAttr(INDEXRELID, index->rd_indextuple, column, &null);

    return null ? NULL : stringToNode(TextDatumGetCString(tree));
}

/* With no constraint: the table has checked every row. Only the file of this index will last. */
static Oid create_index(ZShadow *shadow, Relation original)
{
    IndexInfo *info = BuildIndexInfo(original);
    HeapTuple class_row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(original)));
    List *columns = NIL;
    bool null;

    if (!HeapTupleIsValid(class_row))
        elog(ERROR, "cache lookup failed for index %u", RelationGetRelid(original));
    /* Those of BuildIndexInfo are simplified, and may have lost a column. */
    info->ii_Expressions = (List *)stored_tree(original, Anum_pg_index_indexprs);
    info->ii_Predicate = make_ands_implicit((Expr *)stored_tree(original, Anum_pg_index_indpred));
    info->ii_ExclusionOps = NULL;
    for (int i = 0; i < info->ii_NumIndexAttrs; i++)
        columns = lappend(columns, NameStr(TupleDescAttr(RelationGetDescr(original), i)->attname));

    oidvector *classes = (oidvector *)DatumGetPointer(
        SysCacheGetAttr(INDEXRELID, original->rd_indextuple, Anum_pg_index_indclass, &null));
    Datum options = SysCacheGetAttr(RELOID, class_row, Anum_pg_class_reloptions, &null);

    return compat_create_index_like(shadow->rel, original,
                                    psprintf("pg_temp_%u", RelationGetRelid(original)), info,
                                    columns, classes->values, null ? (Datum)0 : options);
}

/*
 * A temporal key is marked unique as well as exclusion, in an index that cannot check the first.
 */
static IndexInfo *describe_index(Relation index)
{
    IndexInfo *info = BuildIndexInfo(index);

    info->ii_Unique &= index->rd_indam->amcanunique;
    return info;
}

void zshadow_build_index(ZShadow *shadow, Oid original)
{
    ZShadowIndex *index = palloc0(sizeof(ZShadowIndex));
    Relation model = index_open(original, NoLock);
    Oid relid = create_index(shadow, model);

    /* An update could give the copy an entry with a generation, which the original cannot have. */
    shadow->may_update &= !model->rd_index->indisexclusion;
    index_close(model, NoLock);
    zleftovers_note(relid);

    index->original = original;
    index->rel = index_open(relid, AccessExclusiveLock);
    index_build(shadow->rel, index->rel, describe_index(index->rel), false, true);
    index->info = describe_index(index->rel);
    index->predicate = ExecPrepareQual(index->info->ii_Predicate, shadow->estate);
    shadow->indexes = lappend(shadow->indexes, index);
}

void zshadow_store(const ZShadow *shadow, TupleTableSlot *slot, const Datum *values,
                   const bool *nulls)
{
    TupleDesc desc = RelationGetDescr(shadow->rel);

    ExecClearTuple(slot);
    for (int i = 0; i < desc->natts; i++) {
        slot->tts_values[i] = values[i];
        slot->tts_isnull[i] = nulls[i] || TupleDescCompactAttr(desc, i)->attisdropped;
    }
    ExecStoreVirtualTuple(slot);
    ExecMaterializeSlot(slot);
}

/* A round goes in the order of blocks, so a key may come before its last holder has gone. */
static void insert_entries(ZShadow *shadow, bool only_summarizing)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    ListCell *cell;

    foreach (cell, shadow->indexes) {
        ZShadowIndex *index = lfirst(cell);

        if ((!only_summarizing || compat_executor_summarizes(index->rel)) &&
            zform_values(index->info, index->predicate, shadow->estate, values, nulls))
            index_insert(index->rel, values, nulls, &shadow->slot->tts_tid, shadow->rel,
                         UNIQUE_CHECK_NO, false, index->info);
    }
}

ItemPointerData zshadow_insert(ZShadow *shadow, const TupleTableSlot *row)
{
    zshadow_store(shadow, shadow->slot, row->tts_values, row->tts_isnull);
    table_tuple_insert(shadow->rel, shadow->slot, GetCurrentCommandId(true),
                       TABLE_INSERT_NO_LOGICAL, NULL);
    insert_entries(shadow, false);
    shadow->rows++;
    return shadow->slot->tts_tid;
}

void zshadow_delete(ZShadow *shadow, ItemPointerData tid)
{
    simple_table_tuple_delete(shadow->rel, &tid, GetActiveSnapshot());
    shadow->rows--;
}

ItemPointerData zshadow_update(ZShadow *shadow, ItemPointerData tid, const TupleTableSlot *row)
{
    TU_UpdateIndexes indexes;

    if (!shadow->may_update) {
        zshadow_delete(shadow, tid);
        return zshadow_insert(shadow, row);
    }
    zshadow_store(shadow, shadow->slot, row->tts_values, row->tts_isnull);
    simple_table_tuple_update(shadow->rel, &tid, shadow->slot, GetActiveSnapshot(), &indexes);
    if (indexes != TU_None)
        insert_entries(shadow, indexes != TU_All);
    return shadow->slot->tts_tid;
}

void zshadow_close(ZShadow *shadow)
{
    ListCell *cell;

    foreach (cell, shadow->indexes) {
        ZShadowIndex *index = lfirst(cell);

        index_insert_cleanup(index->rel, index->info);
        index_close(index->rel, NoLock);
    }
    ExecDropSingleTupleTableSlot(shadow->slot);
    FreeExecutorState(shadow->estate);
    table_close(shadow->rel, NoLock);
}
