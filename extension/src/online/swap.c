/*
 * Swapping catalog rows. The server's finish_heap_swap would build every index again.
 */
#include "online/swap.h"

#include "row/options.h"
#include "shared/method.h"

#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_am.h"
#include "commands/tablecmds.h"
#include "storage/predicate.h"

/* A relation, and the part of the shadow that takes its place. */
typedef struct Pair {
    Oid kept;
    Oid dropped;
    BlockNumber pages;
    double rows;
    BlockNumber all_visible;
    BlockNumber all_frozen;
} Pair;

static HeapTuple class_row(Oid relid)
{
    Datum options;

    return zoptions_copy_class_row(relid, &options);
}

static HeapTuple without_our_options(Relation catalog, HeapTuple row)
{
    int column = Anum_pg_class_reloptions;
    bool null;
    Datum array = heap_getattr(row, column, RelationGetDescr(catalog), &null);
    List *options = null ? NIL : untransformRelOptions(array);

    (void)zoptions_extract(&options);
    array = transformRelOptions((Datum)0, options, NULL, NULL, false, false);
    null = array == (Datum)0;
    return heap_modify_tuple_by_cols(row, RelationGetDescr(catalog), 1, &column, &array, &null);
}

static void take_storage(Form_pg_class to, const FormData_pg_class *from)
{
    to->relfilenode = from->relfilenode;
    to->reltablespace = from->reltablespace;
    to->relam = from->relam;
    to->reltoastrelid = from->reltoastrelid;
    to->relfrozenxid = from->relfrozenxid;
    to->relminmxid = from->relminmxid;
}

static void adopt_toast(const FormData_pg_class *table)
{
    if (!OidIsValid(table->reltoastrelid))
        return;
    deleteDependencyRecordsForClass(RelationRelationId, table->reltoastrelid, RelationRelationId,
                                    DEPENDENCY_INTERNAL);
    recordDependencyOn(&(ObjectAddress){RelationRelationId, table->reltoastrelid},
                       &(ObjectAddress){RelationRelationId, table->oid}, DEPENDENCY_INTERNAL);
}

static void swap_rows(Relation catalog, const Pair *pair)
{
    HeapTuple kept = class_row(pair->kept);
    HeapTuple dropped = class_row(pair->dropped);
    Form_pg_class shadow = (Form_pg_class)GETSTRUCT(dropped);

    if (shadow->relam == HEAP_TABLE_AM_OID)
        kept = without_our_options(catalog, kept);
    Form_pg_class form = (Form_pg_class)GETSTRUCT(kept);
    FormData_pg_class old = *form;

    take_storage(form, shadow);
    take_storage(shadow, &old);
    form->relpages = (int32)pair->pages;
    form->reltuples = (float4)pair->rows;
    form->relallvisible = (int32)pair->all_visible;
    compat_set_all_frozen(form, pair->all_frozen);
    CatalogTupleUpdate(catalog, &kept->t_self, kept);
    CatalogTupleUpdate(catalog, &dropped->t_self, dropped);
    adopt_toast(form);
    adopt_toast(shadow);
    InvokeObjectPostAlterHook(RelationRelationId, pair->kept, 0);
}

/* Even if the method stays: this row is how hooks/old_snapshots.c learns of the rewrite. */
static void renew_dependency(Oid relid, Oid method)
{
    deleteDependencyRecordsForClass(RelationRelationId, relid, AccessMethodRelationId,
                                    DEPENDENCY_NORMAL);
    recordDependencyOn(&(ObjectAddress){RelationRelationId, relid},
                       &(ObjectAddress){AccessMethodRelationId, method}, DEPENDENCY_NORMAL);
}

static void rename_toast(Oid relid, Oid toast)
{
    Oid index = toast_get_valid_index(toast, AccessExclusiveLock);

    RenameRelationInternal(toast, psprintf("pg_toast_%u", relid), true, false);
    RenameRelationInternal(index, psprintf("pg_toast_%u_index", relid), true, true);
    CommandCounterIncrement();
    /* Or else logical decoding would go on passing over its chunks. */
    ResetRelRewrite(toast);
}

/* Predicate locks on rows and pages would mean nothing in the new files. */
static Pair pair_of(Relation kept, Relation dropped, double rows)
{
    ZAssert(CheckRelationLockedByMe(kept, AccessExclusiveLock, false));
    TransferPredicateLocksToHeapRelation(kept);
    return (Pair){RelationGetRelid(kept), RelationGetRelid(dropped),
                  RelationGetNumberOfBlocks(dropped), rows};
}

void zswap(Relation table, ZShadow *shadow)
{
    Oid method = shadow->rel->rd_rel->relam;
    Oid toast = shadow->rel->rd_rel->reltoastrelid;
    Pair *pairs = palloc((1 + list_length(shadow->indexes)) * sizeof(Pair));
    int count = 0;
    ListCell *cell;

    if (list_length(RelationGetIndexList(table)) != list_length(shadow->indexes))
        elog(ERROR, "the indexes of \"%s\" have changed", RelationGetRelationName(table));
    pairs[count++] = pair_of(table, shadow->rel, shadow->rows);
    visibilitymap_count(shadow->rel, &pairs[0].all_visible, &pairs[0].all_frozen);
    foreach (cell, shadow->indexes) {
        const ZShadowIndex *index = lfirst(cell);
        Relation original = index_open(index->original, NoLock);

        pairs[count++] = pair_of(original, index->rel, index->rel->rd_rel->reltuples);
        index_close(original, NoLock);
    }
    zshadow_close(shadow);
    table_close(table, NoLock);

    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);

    for (int i = 0; i < count; i++)
        swap_rows(catalog, &pairs[i]);
    table_close(catalog, RowExclusiveLock);
    renew_dependency(pairs[0].kept, method);
    CommandCounterIncrement();

    performDeletion(&(ObjectAddress){RelationRelationId, pairs[0].dropped}, DROP_RESTRICT,
                    PERFORM_DELETION_INTERNAL);
    if (OidIsValid(toast))
        rename_toast(pairs[0].kept, toast);
}
