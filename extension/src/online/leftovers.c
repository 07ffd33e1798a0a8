/*
 * Writing and sweeping zheap.rewrite_files.
 */
#include "online/leftovers.h"

#include "shared/method.h"
#include "shared/xid8.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/extension.h"
#include "utils/fmgroids.h"
#include "utils/relmapper.h"
#include "utils/snapmgr.h"

/* A row of the list. */
typedef struct Leftover {
    ZXid xid;
    Oid tablespace;
    Oid file;
} Leftover;

Oid zleftovers_list(void)
{
    Oid relid = get_relname_relid("rewrite_files", get_namespace_oid(ZMETHOD_NAME, true));
    Oid extension = get_extension_oid(ZMETHOD_NAME, true);

    return OidIsValid(relid) && OidIsValid(extension) &&
                   getExtensionOfObject(RelationRelationId, relid) == extension
               ? relid
               : InvalidOid;
}

/* The row is frozen, so it counts at once. Its deletion counts only if we commit. */
void zleftovers_note(Oid relid)
{
    Relation list = table_open(zleftovers_list(), RowExclusiveLock);
    Relation rel = relation_open(relid, AccessShareLock);
    Datum values[] = {UInt64GetDatum(U64FromFullTransactionId(GetTopFullTransactionId())),
                      ObjectIdGetDatum(rel->rd_locator.spcOid),
                      ObjectIdGetDatum(rel->rd_locator.relNumber)};
    HeapTuple row = heap_form_tuple(RelationGetDescr(list), values, (bool[3]){false});

    ZAssert(rel->rd_createSubid != InvalidSubTransactionId);
    heap_insert(list, row, GetCurrentCommandId(true), HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL,
                NULL);
    simple_heap_delete(list, &row->t_self);
    XLogFlush(XactLastRecEnd);
    relation_close(rel, NoLock);
    table_close(list, NoLock);
}

/* An abort drops the files itself and leaves their rows, so a number may have a new owner. */
static bool is_in_use(const Leftover *leftover)
{
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    Oid tablespace = leftover->tablespace == MyDatabaseTableSpace ? 0 : leftover->tablespace;
    ScanKeyData keys[2];
    SnapshotData dirty;

    InitDirtySnapshot(dirty);
    ScanKeyInit(&keys[0], Anum_pg_class_reltablespace, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(tablespace));
    ScanKeyInit(&keys[1], Anum_pg_class_relfilenode, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(leftover->file));
    SysScanDesc scan =
        systable_beginscan(catalog, ClassTblspcRelfilenodeIndexId, true, &dirty, 2, keys);
    bool found = systable_getnext(scan) != NULL;

    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found || OidIsValid(RelationMapFilenumberToOid(leftover->file, false));
}

/* The commit record names the file, so standbys drop theirs. */
static void drop_file(const Leftover *leftover)
{
    RelationData rel = {
        .rd_locator = {leftover->tablespace, MyDatabaseId, leftover->file},
        .rd_backend = INVALID_PROC_NUMBER,
    };

    if (smgrexists(smgropen(rel.rd_locator, INVALID_PROC_NUMBER), MAIN_FORKNUM))
        RelationDropStorage(&rel);
}

void zleftovers_drop(void)
{
    Oid relid = zleftovers_list();

    if (!OidIsValid(relid) || !ConditionalLockRelationOid(relid, ShareUpdateExclusiveLock))
        return;
    Relation list = try_relation_open(relid, NoLock);

    if (list == NULL)
        return;
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    SysScanDesc scan = systable_beginscan(list, InvalidOid, false, snapshot, 0, NULL);

    for (HeapTuple row; (row = systable_getnext(scan)) != NULL;) {
        const Leftover *leftover = (const Leftover *)GETSTRUCT(row);

        /* A snapshot that sees both the row and its transaction's end proves an abort. */
        if (leftover->xid >= zxid_widen(snapshot->xmin) &&
            XidInMVCCSnapshot((TransactionId)leftover->xid, snapshot))
            continue;
        if (!is_in_use(leftover))
            drop_file(leftover);
        simple_heap_delete(list, &row->t_self);
    }
    systable_endscan(scan);
    UnregisterSnapshot(snapshot);
    table_close(list, NoLock);
}
