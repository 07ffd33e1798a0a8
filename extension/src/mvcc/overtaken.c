/*
 * Deciding whether a standby's snapshot may still trust a page or a table.
 */
#include "mvcc/overtaken.h"

#include "shared/dbstats.h"
#include "undo/meta.h"

#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

static __attribute__((noreturn)) void fail(Relation table)
{
    zdbstats_count(ZDB_SNAPSHOT_ERRORS, 1);
    ereport(
        ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
        errmsg("canceling statement due to conflict with recovery"),
        errdetail("The primary has discarded old rows of table \"%s\" that this snapshot may need.",
                  RelationGetRelationName(table)),
        errhint("Run the transaction again. For longer queries, turn hot_standby_feedback on, "
                "or raise zheap.standby_undo_time on the primary."));
    pg_unreachable();
}

/* The slot's occupant, or a bound on the one before a rollback. 0 if it never had one. */
static ZXid last_occupant(ZLink slot)
{
    return slot.xid == 0 && (slot.flags & ZLINK_VACATED) ? zxid_widen(slot.block) - 1 : slot.xid;
}

/*
 * Whoever sees a slot's occupant sees all earlier ones. Behind an unseen occupant there may be
 * others that the snapshot misses, and no chain leads to those that were below the mark.
 */
static bool sees_whole_page(ZView *view, Snapshot snapshot)
{
    ZXid xmin = zxid_widen(snapshot->xmin);

    for (int i = 0; i < view->nlocal; i++) {
        ZLink slot = zpage_slots(view->page)[i];
        ZXid xid = last_occupant(slot);

        if (xid >= xmin && (slot.xid != 0 ? XidInMVCCSnapshot((TransactionId)xid, snapshot)
                                          : zsnapshot_misses_commit(snapshot, xid)))
            return false;
    }
    return zpage_tail(view->page)->overflow_xid < xmin;
}

void zovertaken_judge_page(ZView *view, Snapshot snapshot)
{
    ZAssert(zview_is_readable(view));
    if (view->undo->kind != ZUNDO_LOGGED || PageIsNew(view->page))
        return;
    if (view->undo->space == NULL)
        zmeta_follow_replay(view->undo);
    ZXid mark = zundo_mark(view->undo);

    if (zxid_widen(snapshot->xmin) < mark && !sees_whole_page(view, snapshot) &&
        zsnapshot_misses_commit(snapshot, mark - 1))
        fail(view->rel);
}

void zovertaken_check_table(Relation table, Snapshot snapshot)
{
    pg_memory_barrier();
    ZXid bound = pg_atomic_read_u64(zshmem_cleanup_bound(MyDatabaseId));

    if (RelationIsPermanent(table) && zxid_widen(snapshot->xmin) <= bound &&
        zsnapshot_misses_commit(snapshot, bound))
        fail(table);
}

static bool misses_catalog_row(Snapshot snapshot, int cache, Oid index)
{
    HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(index));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for index %u", index);
    TransactionId writer = HeapTupleHeaderGetXmin(row->t_data);

    ReleaseSysCache(row);
    return XidInMVCCSnapshot(writer, snapshot) && !TransactionIdIsCurrentTransactionId(writer);
}

/* A build names its file in pg_class, and a concurrent one ends with a change to pg_index. */
bool zovertaken_by_index(Oid index, Snapshot snapshot)
{
    return snapshot->takenDuringRecovery && (misses_catalog_row(snapshot, RELOID, index) ||
                                             misses_catalog_row(snapshot, INDEXRELID, index));
}

void zovertaken_check_index(Relation table, Oid index, Snapshot snapshot)
{
    if (!zovertaken_by_index(index, snapshot))
        return;
    zdbstats_count(ZDB_SNAPSHOT_ERRORS, 1);
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("canceling statement due to conflict with recovery"),
            errdetail("Index \"%s\" of table \"%s\" is newer than this snapshot, and may lack rows "
                      "that it needs.",
                      get_rel_name(index), RelationGetRelationName(table)),
            errhint("Run the transaction again."));
}

void zovertaken_check_absence(ZUndo *undo, Relation table)
{
    if (undo->kind == ZUNDO_LOGGED && TransactionStartedDuringRecovery() &&
        TransactionIdIsNormal(MyProc->xmin) && zxid_widen(MyProc->xmin) < zmeta_current_mark(undo))
        fail(table);
}

ZXid zovertaken_bound(const ZView *view)
{
    ZAssert(zview_is_locked(view));
    if (PageIsNew(view->page) || view->mark == 0)
        return 0;
    ZXid bound = zpage_tail(view->page)->overflow_xid;

    for (int i = 0; i < view->nlocal; i++)
        bound = Max(bound, last_occupant(zpage_slots(view->page)[i]));
    return Min(bound, view->mark - 1);
}
