#include "worker/visit.h"

#include "mvcc/prune.h"
#include "mvcc/rollback.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "storage/freespace.h"
#include "utils/fmgroids.h"

/*
 * Not RelidByRelfilenumber: it may remember a miss from before the table's creator committed.
 * With `dropped_by_us`, looks instead for a file that the current transaction has given up.
 */
static Oid table_with_file(const ZVisit *visit, bool dropped_by_us)
{
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    ScanKeyData keys[2];
    HeapTuple tuple;
    Oid relid = InvalidOid;

    ScanKeyInit(&keys[0], Anum_pg_class_reltablespace, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(visit->tablespace));
    ScanKeyInit(&keys[1], Anum_pg_class_relfilenode, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(visit->file));
    InvalidateCatalogSnapshot();
    SysScanDesc scan = systable_beginscan(catalog, ClassTblspcRelfilenodeIndexId, true,
                                          dropped_by_us ? SnapshotAny : NULL, 2, keys);

    while ((tuple = systable_getnext(scan)) != NULL) {
        Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);

        if (dropped_by_us &&
            !TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(tuple->t_data)))
            continue;
        if (form->relpersistence != RELPERSISTENCE_TEMP &&
            form->relam == get_table_am_oid("zheap", false))
            relid = form->oid;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return relid;
}

/* With the weaker lock an index may be under construction, so no line pointer may be freed. */
static void visit_table(ZUndo *undo, Relation rel, LOCKMODE lock, const ZVisit *visits, int count)
{
    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
    bool unindexed = lock == RowExclusiveLock && zprune_is_unindexed(rel);
    bool created;
    ZCounters *counters = zcounters_for(RelationGetRelid(rel), &created);
    BlockNumber freed_end = 0;

    /* TRUNCATE may have kept the file, so the page's slots say what to do, not the undo. */
    for (int i = 0; i < count && visits[i].block < nblocks; i++) {
        ZView view;

        CHECK_FOR_INTERRUPTS();
        zview_open(&view, rel, undo, visits[i].block, BUFFER_LOCK_EXCLUSIVE, NULL);
        zrollback_page(&view);
        bool pruned = zprune_if_due(&view, unindexed, counters) || visits[i].aborted == 0;
        Size space = zpage_free_space(view.page);

        zview_close(&view);
        if (pruned) {
            RecordPageWithFreeSpace(rel, view.block, space);
            freed_end = view.block + 1;
        }
    }
    if (freed_end > 0)
        FreeSpaceMapVacuumRange(rel, visits[0].block, freed_end);
}

/* All visits are to one file. Returns false if they must be tried again. */
static bool visit_file(ZUndo *undo, const ZVisit *visits, int count)
{
    Oid relid = table_with_file(visits, false);

    /* The file is gone for good, unless our own transaction dropped it and may yet abort. */
    if (!OidIsValid(relid))
        return !OidIsValid(table_with_file(visits, true));

    LOCKMODE lock = RowExclusiveLock;

    if (!ConditionalLockRelationOid(relid, lock)) {
        lock = AccessShareLock;
        if (!ConditionalLockRelationOid(relid, lock))
            return false;
    }
    Relation rel = try_relation_open(relid, NoLock);
    bool same = rel != NULL && rel->rd_rel->relfilenode == visits->file &&
                rel->rd_rel->reltablespace == visits->tablespace;

    if (same && RelationIsPermanent(rel) == (undo->kind == ZUNDO_LOGGED))
        visit_table(undo, rel, lock, visits, count);
    if (rel != NULL)
        relation_close(rel, NoLock);
    UnlockRelationOid(relid, lock);
    return same;
}

ZXid zvisit_pages(ZUndo *undo, const ZVisit *visits, int count)
{
    ZXid pending = 0;

    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && visits[end].file == visits[first].file &&
               visits[end].tablespace == visits[first].tablespace)
            end++;
        if (visit_file(undo, visits + first, end - first))
            continue;
        for (int i = first; i < end; i++)
            if (pending == 0 || visits[i].aborted < pending)
                pending = visits[i].aborted;
    }
    return pending;
}
