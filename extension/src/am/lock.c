/*
 * Row locks, as the executor asks for them. See tag.h for what it is given back.
 */
#include "am/callbacks.h"
#include "am/fetch.h"
#include "am/scan.h"
#include "am/table.h"
#include "am/tag.h"
#include "mvcc/modify.h"

#include "access/xact.h"

/* Locks the row and, for KEY SHARE, whatever it has moved to. `*locked` is the version's TID. */
static TM_Result lock_row(const ZWriter *writer, ZClaim *claim, TupleTableSlot *slot,
                          ItemPointer locked)
{
    for (;;) {
        TM_Result result = zclaim(writer, claim);
        bool holds = result == TM_Ok && !claim->mover_aborted;
        bool goes_on = holds && claim->passed_move.xid != 0;

        if (holds && (claim->mover == 0 || claim->traversed)) {
            zfetch_store(writer->rel, claim->tid, claim->version, slot);
            *locked = claim->tid;
        }
        /* Once a move has committed, nobody looks for locks on the old row. */
        if (holds && !(goes_on && claim->passed_move.status == ZXID_COMMITTED))
            zmodify_lock(writer, claim);
        zclaim_release(claim);
        if (!goes_on)
            return result;
        ztrail_step(&claim->trail, writer->rel, claim->moved_to);
        claim->tid = claim->moved_to;
        claim->mover = claim->passed_move.xid;
    }
}

static TM_Result tuple_lock(Relation rel, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
                            CommandId cid, LockTupleMode mode, LockWaitPolicy wait, uint8 flags,
                            TM_FailureData *failure)
{
    bool tagged = ztag_is_set(*tid);
    ItemPointerData locked = ztag_strip(*tid);
    bool after_dirty_hit = zfetch_take_dirty_hit(rel, locked);

    /*
     * ON CONFLICT and logical apply pass no flags, and mean the row that a dirty snapshot found.
     * Above READ COMMITTED, so do BEFORE triggers, which mean what the snapshot sees.
     */
    bool means_newest = flags == 0 && !IsolationUsesXactSnapshot();
    bool is_upsert = flags == 0 && !tagged && (means_newest || after_dirty_hit);
    ZWriter writer = ztable_writer(rel, cid, NULL);
    ZClaim claim = {
        .tid = locked,
        .snapshot =
            tagged || means_newest || snapshot->snapshot_type != SNAPSHOT_MVCC ? NULL : snapshot,
        .cid = cid,
        .mode = mode,
        .wait = wait,
        .purpose = XLTW_Lock,
        .follow = (flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION) != 0,
    };
    TM_Result result = lock_row(&writer, &claim, slot, &locked);

    /* The upsert is bound to fail, but on heap only after it has waited for the newest version. */
    if (result == TM_Updated && is_upsert && !means_newest) {
        claim.snapshot = NULL;
        if (zclaim(&writer, &claim) == TM_Deleted)
            result = TM_Deleted;
        zclaim_release(&claim);
    }

    if (result == TM_Ok) {
        /*
         * A recheck of "WHERE ctid = ..." must fail for a newer version, as it does on heap. SELECT
         * ... FOR UPDATE, which passes a second flag, may also return the ctid, so it gets the tag
         * only if it must.
         */
        if ((claim.traversed || tagged) && (flags == TUPLE_LOCK_FLAG_FIND_LAST_VERSION ||
                                            (claim.traversed && zscan_finds_by_tid(rel, snapshot))))
            slot->tts_tid = ztag_add(locked);
        *tid = claim.failure.ctid = ztag_add(locked);
        claim.failure.xmax = InvalidTransactionId;
        claim.failure.cmax = InvalidCommandId;
    } else if (result == TM_Invisible || (result == TM_SelfModified && is_upsert)) {
        /* The caller reads the row's xmin, to find that this command would change it twice. */
        zfetch_row(rel, claim.tid, SnapshotAny, slot);
        result = TM_Invisible;
    }
    *failure = claim.failure;
    failure->traversed = claim.traversed;
    return result;
}

void zlock_callbacks(TableAmRoutine *routine)
{
    routine->tuple_lock = tuple_lock;
}
