/*
 * Looking for xmin among the columns that a plan reads.
 */
#include "exec/xmin_users.h"

#include "exec/family.h"
#include "mvcc/xmin.h"
#include "shared/method.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xlog.h"

#define XMIN_COLUMN (MinTransactionIdAttributeNumber - FirstLowInvalidHeapAttributeNumber)

static void keep_xmin(Oid relid)
{
    Relation rel = relation_open(relid, AccessShareLock);

    if (zxmin_can_start(rel))
        zxmin_keep(rel);
    else if (RecoveryInProgress() && RelationIsPermanent(rel) &&
             zxmin_baseline(zundo_for(rel), relid) == 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("zheap table \"%s\" does not keep xmin", RelationGetRelationName(rel)),
                errhint("Set its option keep_xmin on the primary."));
    relation_close(rel, NoLock);
}

static bool is_named(const PlannedStmt *plan)
{
    ListCell *cell;

    foreach (cell, compat_permissions(plan))
        if (bms_is_member(XMIN_COLUMN, ((CompatPermissions *)lfirst(cell))->selectedCols))
            return true;
    return false;
}

/* Only a parent's entry lists the columns, for all its children. */
bool zxmin_users_prepare(const PlannedStmt *plan)
{
    if (likely(!is_named(plan)) || !OidIsValid(zmethod_oid(true)))
        return false;
    ZFamilies *families = zfamilies_of(plan);

    for (Index table = 1; table < families->count; table++) {
        const RangeTblEntry *entry = list_nth(plan->rtable, (int)table - 1);

        if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_PARTITIONED_TABLE &&
            zfamily_reads(families, table, XMIN_COLUMN) &&
            compat_rel_method(entry->relid) == zmethod_oid(true))
            keep_xmin(entry->relid);
    }
    pfree(families);
    return true;
}
