/*
 * Deciding whether a standby's snapshot may still trust a page or a table.
 */
#include "mvcc/overtaken.h"

#include "shared/dbstats.h"
#include "undo/meta.h"
#include "wal/standby.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

static __attribute__((noreturn)) void fail(Relation table, bool by_rebuild)
{
    zdbstats_count(ZDB_SNAPSHOT_ERRORS, 1);
    ereport(
        ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
        errmsg("canceling statement due to conflict with recovery"),
        errdetail("The primary has discarded old rows of table \"%s\" that this snapshot may need.",
                  RelationGetRelationName(table)),
        by_rebuild
            ? errhint("The table or an index of it was rebuilt. Run the transaction again.")
            : errhint(
                  "Run the transaction again. For longer queries, turn hot_standby_feedback on, "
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
        fail(view->rel, false);
}

bool zovertaken_by_rebuild(Relation rel, Snapshot snapshot)
{
    if (likely(!snapshot->takenDuringRecovery))
        return false;
    ZRebuild *rebuild = zshmem_rebuild(MyDatabaseId, zstandby_key(rel));

    return zxid_widen(snapshot->xmax) <= pg_atomic_read_u64(&rebuild->next_xid) &&
           zsnapshot_misses_commit(snapshot, pg_atomic_read_u64(&rebuild->bound));
}

void zovertaken_check_rebuild(Relation table, Relation rel, Snapshot snapshot)
{
    if (zovertaken_by_rebuild(rel, snapshot))
        fail(table, true);
}

void zovertaken_check_promotion(Relation table, Snapshot snapshot)
{
    if (!snapshot->takenDuringRecovery || TransactionStartedDuringRecovery())
        return;
    zdbstats_count(ZDB_SNAPSHOT_ERRORS, 1);
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not use an index of table \"%s\" with a snapshot from before the "
                   "server's promotion",
                   RelationGetRelationName(table)),
            errdetail("A parallel worker, or a transaction that has imported the snapshot, would "
                      "skip entries that it may need."),
            errhint("Run the transaction again."));
}

void zovertaken_check_table(Relation table, Snapshot snapshot)
{
    pg_memory_barrier();
    ZXid bound = pg_atomic_read_u64(zshmem_cleanup_bound(MyDatabaseId));

    if (RelationIsPermanent(table) && zxid_widen(snapshot->xmin) <= bound &&
        zsnapshot_misses_commit(snapshot, bound))
        fail(table, false);
    zovertaken_check_rebuild(table, table, snapshot);
}

void zovertaken_check_absence(ZUndo *undo, Relation table, Relation index)
{
    if (ActiveSnapshotSet())
        zovertaken_check_promotion(table, GetActiveSnapshot());
    if (undo->kind != ZUNDO_LOGGED || !TransactionStartedDuringRecovery() ||
        !TransactionIdIsNormal(MyProc->xmin))
        return;
    ZXid xmin = zxid_widen(MyProc->xmin);
    bool by_rebuild =
        xmin <= pg_atomic_read_u64(&zshmem_rebuild(MyDatabaseId, zstandby_key(index))->bound);

    if (by_rebuild || xmin < zmeta_current_mark(undo))
        fail(table, by_rebuild);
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
