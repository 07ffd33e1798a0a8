/*
 * Noting the files of dropped indexes, and flagging the indexes that have taken them over.
 */
#include "hooks/reused_indexes.h"

#include "shared/method.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_index.h"

ZDroppedIndexes *zreused_dropped;

static Oid file_of(Oid relid)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for relation %u", relid);
    Oid file = ((Form_pg_class)GETSTRUCT(tuple))->relfilenode;

    ReleaseSysCache(tuple);
    return file;
}

void zreused_before_drop(Oid relid)
{
    HeapTuple tuple = zreused_dropped ? SearchSysCache1(INDEXRELID, ObjectIdGetDatum(relid)) : NULL;

    if (!HeapTupleIsValid(tuple))
        return;
    const FormData_pg_index *index = (Form_pg_index)GETSTRUCT(tuple);

    if (index->indcheckxmin && zmethod_is_of(index->indrelid)) {
        Oid file = file_of(relid);
        MemoryContext caller = MemoryContextSwitchTo(zreused_dropped->memory);

        zreused_dropped->tables = lappend_oid(zreused_dropped->tables, index->indrelid);
        zreused_dropped->files = lappend_oid(zreused_dropped->files, file);
        MemoryContextSwitchTo(caller);
    }
    ReleaseSysCache(tuple);
}

static void set_flag(Oid index)
{
    Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
    HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for index %u", index);
    ((Form_pg_index)GETSTRUCT(tuple))->indcheckxmin = true;
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
}

static void flag_heir(Oid relid, Oid file)
{
    ListCell *cell;

    CommandCounterIncrement();
    /* An event trigger may have dropped the table. Dropping its index has locked it. */
    Relation table = try_relation_open(relid, NoLock);

    if (table == NULL)
        return;
    foreach (cell, RelationGetIndexList(table))
        if (file_of(lfirst_oid(cell)) == file)
            set_flag(lfirst_oid(cell));
    relation_close(table, NoLock);
    CommandCounterIncrement();
}

void zreused_after_statement(void)
{
    ListCell *table;
    ListCell *file;

    if (zreused_dropped == NULL)
        return;
    forboth (table, zreused_dropped->tables, file, zreused_dropped->files)
        flag_heir(lfirst_oid(table), lfirst_oid(file));
}
