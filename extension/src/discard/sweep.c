/*
 * Rolling back every page of every table, in steps that can be resumed.
 */
#include "discard/sweep.h"

#include "discard/lock.h"
#include "discard/visit.h"
#include "shared/method.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#define BLOCKS_PER_STEP 256

static bool any_aborted(ZUndo *undo, ZXid newest)
{
    for (ZXid xid = zundo_mark(undo); xid <= newest; xid++) {
        CHECK_FOR_INTERRUPTS();
        if (TransactionIdIsNormal((TransactionId)xid) && zxid_outcome(undo, xid) == ZXID_ABORTED)
            return true;
    }
    return false;
}

/* Finds the store's first table from `sweep->relid` on. Returns false if there is none. */
static bool find_table(ZUndo *undo, ZSweep *sweep, ZVisit *visit)
{
    char persistence = undo->file->rd_rel->relpersistence;
    Oid method = zmethod_oid(false);
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    Relation index = index_open(ClassOidIndexId, AccessShareLock);
    ScanKeyData key;
    HeapTuple tuple;
    bool found = false;

    ScanKeyInit(&key, Anum_pg_class_oid, BTGreaterEqualStrategyNumber, F_OIDGE,
                ObjectIdGetDatum(sweep->relid));
    InvalidateCatalogSnapshot();
    SysScanDesc scan = systable_beginscan_ordered(catalog, index, NULL, 1, &key);

    while (!found && (tuple = systable_getnext_ordered(scan, ForwardScanDirection)) != NULL) {
        Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);

        found = form->relam == method && form->relpersistence == persistence &&
                OidIsValid(form->relfilenode);
        if (found && (sweep->relid != form->oid || sweep->file != form->relfilenode))
            *sweep = (ZSweep){sweep->covers, form->oid, form->relfilenode, 0};
        *visit = (ZVisit){form->reltablespace, form->relfilenode, sweep->block,
                          .aborted = sweep->covers};
    }
    systable_endscan_ordered(scan);
    index_close(index, AccessShareLock);
    table_close(catalog, AccessShareLock);
    return found;
}

ZXid zsweep(ZUndo *undo, ZXid newest, ZXid horizon, bool (*must_stop)(void *), void *state)
{
    ZAssert(zdiscard_is_locked(undo) && newest < horizon);
    ZSweep *sweep = &undo->space->sweep;
    ZVisit visits[BLOCKS_PER_STEP];

    /* Our own transaction may have dropped a table, and may yet bring it back. */
    if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
        return 0;
    if (sweep->covers == 0 && !any_aborted(undo, newest))
        return newest + 1;
    if (sweep->covers == 0) {
        *sweep = (ZSweep){.covers = horizon};
        ereport(LOG, errmsg("reading all zheap tables of this database, to find the aborted "
                            "changes that damaged or missing undo may have named"));
    }

    while (find_table(undo, sweep, &visits[0])) {
        BlockNumber nblocks;

        for (int i = 1; i < BLOCKS_PER_STEP; i++) {
            visits[i] = visits[0];
            visits[i].block += i;
        }
        if (!zvisit_file(undo, visits, BLOCKS_PER_STEP, &nblocks))
            return 0;
        sweep->block += BLOCKS_PER_STEP;
        /* No file means that the table has got another, or is gone; look again. */
        if (sweep->block >= nblocks && nblocks != InvalidBlockNumber && ++sweep->relid == 0)
            break;
        if (must_stop(state))
            return 0;
    }
    ZXid covers = sweep->covers;

    *sweep = (ZSweep){0};
    return covers;
}
