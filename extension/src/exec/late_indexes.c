/*
 * Keeping the executor from opening an UPDATE's indexes, and opening them for it.
 */
#include "exec/late_indexes.h"

#include "row/tuple.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"

/* An insert into the same result relation would get no entries, so no row may be routed. */
void zlate_indexes_begin(ZLateIndexes *late, const QueryDesc *query)
{
    static Relation none[1];
    const ModifyTableState *node = (ModifyTableState *)query->planstate;

    if (!IsA(node, ModifyTableState) || node->operation != CMD_UPDATE || node->mt_nrels != 1 ||
        query->plannedstmt->hasModifyingCTE)
        return;
    ResultRelInfo *table = node->resultRelInfo;

    if (table != node->rootResultRelInfo || table->ri_IndexRelationDescs != NULL ||
        table_slot_callbacks(table->ri_RelationDesc) != &ztuple_ops)
        return;
    table->ri_IndexRelationDescs = none;
    late->indexes = (ZIndexes){table, query->estate};
    late->owner = CurrentResourceOwner;
}

static void open_some(ResultRelInfo *table, const ZColumnSet *columns)
{
    List *oids = ztable_indexes_using(table->ri_RelationDesc, columns);
    ListCell *cell;

    table->ri_IndexRelationDescs = palloc(list_length(oids) * sizeof(Relation));
    table->ri_IndexRelationInfo = (IndexInfo **)palloc(list_length(oids) * sizeof(IndexInfo *));
    foreach (cell, oids) {
        Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

        table->ri_IndexRelationDescs[table->ri_NumIndices] = index;
        table->ri_IndexRelationInfo[table->ri_NumIndices++] = BuildIndexInfo(index);
    }
}

typedef struct Scope {
    MemoryContext memory;
    ResourceOwner owner;
} Scope;

static Scope switch_scope(Scope scope)
{
    ZAssert(zlock_holds_none());
    Scope left = {MemoryContextSwitchTo(scope.memory), CurrentResourceOwner};

    CurrentResourceOwner = scope.owner;
    return left;
}

/* Indexes stay open for later rows, whoever asks now. */
static Scope enter_statement(const ZLateIndexes *late)
{
    return switch_scope((Scope){late->indexes.estate->es_query_cxt, late->owner});
}

void zlate_indexes_open_for(ZLateIndexes *late, const ZColumnSet *columns)
{
    if (late->indexes.table == NULL || zcolumns_cover(&late->columns, columns))
        return;
    if (late->indexes.table->ri_NumIndices > 0) {
        zlate_indexes_open_all(late);
        return;
    }
    Scope caller = enter_statement(late);

    open_some(late->indexes.table, columns);
    late->columns = *columns;
    switch_scope(caller);
}

void zlate_indexes_open_all(ZLateIndexes *late)
{
    ResultRelInfo *table = late->indexes.table;

    if (table == NULL)
        return;
    Scope caller = enter_statement(late);

    /* Afresh, so that constraints are checked in heap's order. */
    zlate_indexes_end(late);
    ExecOpenIndices(table, false);
    switch_scope(caller);
}

void zlate_indexes_refuse_drop(const ZLateIndexes *late, Oid relid)
{
    const ResultRelInfo *table = late->indexes.table;

    /* The executor sets the projection up for the first row, and would then open the indexes. */
    if (table != NULL && table->ri_projectNewInfoValid &&
        IndexGetRelation(relid, true) == RelationGetRelid(table->ri_RelationDesc))
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("cannot DROP INDEX \"%s\" because it is being used by active queries in "
                       "this session",
                       get_rel_name(relid)));
}

void zlate_indexes_end(ZLateIndexes *late)
{
    ResultRelInfo *table = late->indexes.table;

    if (table == NULL)
        return;
    ExecCloseIndices(table);
    table->ri_NumIndices = 0;
    table->ri_IndexRelationDescs = NULL;
    late->indexes.table = NULL;
}
