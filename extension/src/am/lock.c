/*
 * Row locks, as the executor asks for them. See row/tag.h for what it is given back.
 */
#include "am/callbacks.h"
#include "exec/ctids.h"
#include "mvcc/modify.h"
#include "row/fetch.h"
#include "row/table.h"
#include "row/tag.h"
#include "row/values.h"

#include "access/xact.h"

/* `whole` has every column, and the stored version may be from before ADD COLUMN. */
static bool is_same_version(const ZGrip *grip, ZImage whole)
{
    Relation rel = grip->view.rel;
    ZImage image = zrow_image(grip->version.row);

    if (zimage_natts(image) != zimage_natts(whole)) {
        ZValues row = zvalues_of(rel, grip->view.block, image);

        image = zimage_form(RelationGetDescr(rel), row.values, row.nulls);
    }
    return zimage_has_same_values(image, whole);
}

/* A BEFORE trigger gets the locked version as OLD, with its xmin. */
static void store_locked(ZGrip *grip, TupleTableSlot *slot)
{
    Relation rel = grip->view.rel;

    zfetch_store(rel, grip->tid, grip->version, slot);
    if (rel->trigdesc != NULL && ztuple_is_zheap(slot) &&
        (rel->trigdesc->trig_update_before_row || rel->trigdesc->trig_delete_before_row))
        zsysattr_learn_owner(&((ZTupleSlot *)slot)->origin, &grip->view, zgrip_offset(grip));
}

/*
 * Locks the row and, for KEY SHARE, whatever it has moved to. `*locked` is the version's TID. If
 * `matched` has data, no other version will do.
 */
static TM_Result lock_row(const ZWriter *writer, ZGrip *grip, ZImage matched, TupleTableSlot *slot,
                          ItemPointer locked)
{
    for (;; matched.data = NULL) {
        TM_Result result = zgrip_take(writer, grip);

        if (result == TM_Ok && matched.data != NULL && !is_same_version(grip, matched)) {
            grip->failure = (TM_FailureData){.ctid = grip->tid, .cmax = InvalidCommandId};
            zgrip_release(grip);
            return TM_Updated;
        }
        bool holds = result == TM_Ok && !grip->mover_aborted;
        bool goes_on = holds && grip->passed_move.xid != 0;

        if (holds && (grip->mover == 0 || grip->traversed)) {
            store_locked(grip, slot);
            *locked = grip->tid;
        }
        /* Once a move has committed, nobody looks for locks on the old row. */
        if (holds && !(goes_on && grip->passed_move.status == ZXID_COMMITTED))
            zmodify_lock(writer, grip);
        zgrip_release(grip);
        if (!goes_on)
            return result;
        ztrail_step(&grip->trail, writer->rel, grip->passed_move.moved_to);
        grip->tid = grip->passed_move.moved_to;
        grip->mover = grip->passed_move.xid;
    }
}

static TM_Result grant(ItemPointer tid, bool traversed, TM_FailureData *failure)
{
    *tid = ztag_add(*tid);
    *failure = (TM_FailureData){.ctid = *tid, .cmax = InvalidCommandId, .traversed = traversed};
    return TM_Ok;
}

static TM_Result tuple_lock(Relation rel, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
                            CommandId cid, LockTupleMode mode, LockWaitPolicy wait, uint8 flags,
                            TM_FailureData *failure)
{
    ZAssert(zlock_holds_none());
    ZStatement *statement = zstatement_current();

    /* The executor reads `slot` only to recheck a row, and this one has not changed. */
    if (zstatement_has_locked(statement, rel, *tid, mode))
        return grant(tid, false, failure);
    bool tagged = ztag_is_set(*tid);
    ItemPointerData locked = ztid_plain(*tid);
    bool after_dirty_hit = zlookups_take_dirty_hit(&statement->lookups, rel, locked);

    /*
     * ON CONFLICT and logical apply pass no flags, and mean the row that a dirty snapshot found.
     * Above READ COMMITTED, so do BEFORE triggers, which mean what the snapshot sees.
     */
    bool means_newest = flags == 0 && !IsolationUsesXactSnapshot();
    bool is_upsert = flags == 0 && !tagged && (means_newest || after_dirty_hit);

    /* Logical apply passes the slot in which it has matched a version, perhaps by every column. */
    ZImage matched = tid == &slot->tts_tid && !TTS_EMPTY(slot) ? ztuple_image(slot) : (ZImage){0};
    bool wants_last = (flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION) != 0;
    ZWriter writer = ztable_writer(rel, cid, NULL);
    ZGrip grip = {
        .tid = locked,
        .snapshot =
            tagged || means_newest || snapshot->snapshot_type != SNAPSHOT_MVCC ? NULL : snapshot,
        .cid = cid,
        .hint = statement->lookups.scanned,
        .mode = mode,
        .wait = wait,
        .purpose = XLTW_Lock,
        .follow = wants_last && !IsolationUsesXactSnapshot(),
    };

    if (flags == TUPLE_LOCK_FLAG_FIND_LAST_VERSION && grip.follow && grip.snapshot != NULL &&
        zrecheck_without_lock(&statement->recheck, statement->query, &writer, grip, slot))
        return grant(tid, true, failure);
    TM_Result result = lock_row(&writer, &grip, matched, slot, &locked);

    /*
     * MERGE of older minor releases follows an update at any isolation level. The snapshot would
     * then miss a change that lies beneath one of its own, and take it back from the wrong version.
     */
    if (result == TM_Updated && wants_last && !grip.follow)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("could not serialize access due to concurrent update"));

    /*
     * The upsert will fail with 40001. Heap first waits for the newest version's writer, so we do.
     */
    if (result == TM_Updated && is_upsert && !means_newest) {
        ItemPointerData next = grip.tid;

        grip.snapshot = NULL;
        if (zgrip_take(&writer, &grip) == TM_Deleted && !zread_follow_move(&grip.view, &next))
            result = TM_Deleted;
        zgrip_release(&grip);
    }

    /* The caller passes over a deleted row, as it does over one that fails the recheck. */
    if (result == TM_Ok && !zctid_accepts_locked(statement, rel, slot, grip.traversed)) {
        grip.failure = (TM_FailureData){.ctid = locked, .cmax = InvalidCommandId};
        result = TM_Deleted;
    } else if (result == TM_Ok) {
        *tid = locked;
        return grant(tid, grip.traversed, failure);
    } else if (result == TM_Invisible || (result == TM_SelfModified && is_upsert)) {
        /* The caller reads the row's xmin, to find that this command would change it twice. */
        zfetch_row(rel, grip.tid, SnapshotAny, slot, InvalidBuffer);
        result = TM_Invisible;
    }
    *failure = grip.failure;
    failure->traversed = grip.traversed;
    return result;
}

void zlock_callbacks(TableAmRoutine *routine)
{
    routine->tuple_lock = tuple_lock;
}
