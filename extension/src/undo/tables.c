/*
 * Scanning pg_class for zheap tables.
 */
#include "undo/tables.h"

#include "shared/method.h"
#include "undo/file.h"

#include "access/genam.h"
#include "access/table.h"
#include "utils/snapmgr.h"

#include <sys/stat.h>

/* Returns copies of their catalog rows, in the order of their OIDs. */
static List *list_tables(char persistence, Snapshot snapshot)
{
    Oid method = zmethod_oid(false);
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, ClassOidIndexId, true, snapshot, 0, NULL);
    List *tables = NIL;
    HeapTuple tuple;

    while ((tuple = systable_getnext(scan)) != NULL) {
        Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);

        if (form->relam == method && form->relpersistence == persistence &&
            OidIsValid(form->relfilenode))
            tables = lappend(tables, memcpy(palloc(CLASS_TUPLE_SIZE), form, CLASS_TUPLE_SIZE));
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return tables;
}

/* A table that a prepared transaction has created counts too. */
bool ztables_have_pages(char persistence)
{
    List *tables = list_tables(persistence, SnapshotAny);
    bool found = false;
    ListCell *cell;

    foreach (cell, tables) {
        const FormData_pg_class *form = lfirst(cell);
        Oid tablespace = zfile_locator(form->reltablespace, form->relfilenode).spcOid;
        struct stat file;

        found |=
            stat(psprintf("%s/%u", GetDatabasePath(MyDatabaseId, tablespace), form->relfilenode),
                 &file) == 0 &&
            file.st_size > 0;
    }
    list_free_deep(tables);
    return found;
}

List *ztables_list(char persistence)
{
    List *relids = NIL;
    ListCell *cell;

    InvalidateCatalogSnapshot();
    foreach (cell, list_tables(persistence, NULL))
        relids = lappend_oid(relids, ((Form_pg_class)lfirst(cell))->oid);
    return relids;
}
