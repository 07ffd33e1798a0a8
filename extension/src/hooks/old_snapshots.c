/*
 * Finding a rewrite in the history of pg_depend. Each one adds or deletes the row that ties the
 * table to zheap, which VACUUM FULL and TRUNCATE leave alone. An old snapshot itself keeps that
 * history from being removed, so this needs no state, and works on standbys and heap tables too.
 */
#include "hooks/old_snapshots.h"

#include "am/handler.h"
#include "mvcc/overtaken.h"
#include "shared/method.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_depend.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

static TransactionId writer_of(HeapTuple cached)
{
    if (!HeapTupleIsValid(cached))
        return InvalidTransactionId;
    TransactionId xid = HeapTupleHeaderGetXmin(cached->t_data);

    ReleaseSysCache(cached);
    return xid;
}

/* Only a grant alters a system column. The creator is then unknown, which errs towards an error. */
static TransactionId creator_of(Oid relid)
{
    HeapTuple column = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relid),
                                       Int16GetDatum(SelfItemPointerAttributeNumber));
    bool is_altered = HeapTupleIsValid(column) && (column->t_data->t_infomask & HEAP_UPDATED);
    TransactionId xid = writer_of(column);

    return is_altered ? InvalidTransactionId : xid;
}

static bool misses_commit(Snapshot snapshot, TransactionId xid)
{
    return TransactionIdIsNormal(xid) && XidInMVCCSnapshot(xid, snapshot) &&
           TransactionIdDidCommit(xid);
}

/* `creator` made the table, whose first rows rightly have its xid. */
static bool misses_change(Snapshot snapshot, HeapTupleHeader row, TransactionId creator)
{
    TransactionId xmin = HeapTupleHeaderGetXmin(row);

    if (xmin != creator && misses_commit(snapshot, xmin))
        return true;
    return !(row->t_infomask & HEAP_XMAX_INVALID) && !HEAP_XMAX_IS_LOCKED_ONLY(row->t_infomask) &&
           misses_commit(snapshot, HeapTupleHeaderGetUpdateXid(row));
}

/* The extension may have been dropped since its last table went back to heap. */
static bool is_on_zheap(const FormData_pg_depend *dependency)
{
    return dependency->refclassid == AccessMethodRelationId &&
           (dependency->refobjid == zmethod_oid(true) ||
            !SearchSysCacheExists1(AMOID, ObjectIdGetDatum(dependency->refobjid)));
}

static bool misses_rewrite(Snapshot snapshot, Oid relid)
{
    TransactionId creator = creator_of(relid);
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    ScanKeyData keys[2];
    bool misses = false;

    ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(RelationRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(relid));
    SysScanDesc scan =
        systable_beginscan(catalog, DependDependerIndexId, true, SnapshotAny, 2, keys);

    for (HeapTuple row; !misses && (row = systable_getnext(scan)) != NULL;)
        misses = is_on_zheap((Form_pg_depend)GETSTRUCT(row)) &&
                 misses_change(snapshot, row->t_data, creator);
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return misses;
}

void zold_snapshots_check_table(Relation rel, Snapshot snapshot)
{
    if (rel == NULL || snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC ||
        RelationGetRelid(rel) < FirstNormalObjectId || RELATION_IS_LOCAL(rel))
        return;
    TransactionId xid = writer_of(SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(rel))));

    /* Nearly always the snapshot sees the last change to the table's own catalog row. */
    if (likely(TransactionIdPrecedes(xid, snapshot->xmin)) ||
        (!XidInMVCCSnapshot(xid, snapshot) && !TransactionIdIsCurrentTransactionId(xid)) ||
        !misses_rewrite(snapshot, RelationGetRelid(rel)))
        return;
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not serialize access to table \"%s\", which was rewritten after this "
                   "snapshot was taken",
                   RelationGetRelationName(rel)),
            errhint("Run the transaction again."));
}

/* Any other INSERT takes nothing from its snapshot, and so goes on. */
static bool upserts_by_snapshot(const Plan *plan)
{
    return IsA(plan, ModifyTable) &&
           ((const ModifyTable *)plan)->onConflictAction != ONCONFLICT_NONE &&
           IsolationUsesXactSnapshot();
}

static Relation scanned_index(const PlanState *node)
{
    switch (nodeTag(node)) {
    case T_IndexScanState:
        return ((const IndexScanState *)node)->iss_RelationDesc;
    case T_IndexOnlyScanState:
        return ((const IndexOnlyScanState *)node)->ioss_RelationDesc;
    case T_BitmapIndexScanState:
        return ((const BitmapIndexScanState *)node)->biss_RelationDesc;
    default:
        return NULL;
    }
}

/* The planner leaves such an index out, but the plan may have been made for a newer snapshot. */
static void check_standby_index(Relation index, Snapshot snapshot)
{
    Relation table = table_open(index->rd_index->indrelid, NoLock);

    if (zheap_is_table(table)) {
        zovertaken_check_rebuild(table, index, snapshot);
        zovertaken_check_promotion(table, snapshot);
    }
    table_close(table, NoLock);
}

/*
 * The same for indcheckxmin, which a plan passes by under an imported snapshot. The row in pg_index
 * also changes without a build, as for CLUSTER ON, and that of the first column does not.
 */
static void check_new_index(Relation index, Snapshot snapshot)
{
    if (!IsolationUsesXactSnapshot() || snapshot->snapshot_type != SNAPSHOT_MVCC ||
        !misses_commit(snapshot, HeapTupleHeaderGetXmin(index->rd_indextuple->t_data)) ||
        !zmethod_is_of(index->rd_index->indrelid))
        return;
    HeapTuple column =
        SearchSysCache2(ATTNUM, ObjectIdGetDatum(RelationGetRelid(index)), Int16GetDatum(1));

    if (misses_commit(snapshot, writer_of(column)))
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("could not use index \"%s\", which was built after this snapshot was taken",
                       RelationGetRelationName(index)),
                errhint("Run DISCARD PLANS before importing a snapshot, and try again."));
}

void zold_snapshots_check_node(const PlanState *node)
{
    Snapshot snapshot = node->state->es_snapshot;
    Relation index = snapshot != NULL ? scanned_index(node) : NULL;

    if (index != NULL && unlikely(snapshot->takenDuringRecovery))
        check_standby_index(index, snapshot);
    if (index != NULL && index->rd_index->indcheckxmin)
        check_new_index(index, snapshot);
    switch (nodeTag(node)) {
    case T_SeqScanState:
    case T_SampleScanState:
    case T_IndexScanState:
    case T_IndexOnlyScanState:
    case T_BitmapHeapScanState:
    case T_TidScanState:
    case T_TidRangeScanState:
    case T_CustomScanState:
        zold_snapshots_check_table(((const ScanState *)node)->ss_currentRelation, snapshot);
        zold_snapshots_check_table(((const ScanState *)node)->ss_currentRelation,
                                   node->state->es_crosscheck_snapshot);
        break;
    default:
        if (upserts_by_snapshot(node->plan))
            zold_snapshots_check_table(
                ((const ModifyTableState *)node)->resultRelInfo->ri_RelationDesc, snapshot);
    }
}

void zold_snapshots_check_routed(const QueryDesc *query)
{
    ListCell *cell;

    foreach (cell, query->estate->es_tuple_routing_result_relations) {
        const ResultRelInfo *partition = lfirst(cell);

        if (partition->ri_onConflictArbiterIndexes != NIL && IsolationUsesXactSnapshot())
            zold_snapshots_check_table(partition->ri_RelationDesc, query->estate->es_snapshot);
    }
}

/* COPY takes the same lock next, also before it checks any privilege. */
void zold_snapshots_check_copy(const CopyStmt *copy)
{
    if (copy->is_from || copy->relation == NULL || !ActiveSnapshotSet())
        return;
    Relation rel = relation_openrv_extended(copy->relation, AccessShareLock, true);

    if (rel == NULL)
        return;
    zold_snapshots_check_table(rel, GetActiveSnapshot());
    relation_close(rel, NoLock);
}
