/*
 * UPDATE and DELETE.
 */
#include "row/update.h"
#include "am/callbacks.h"
#include "exec/ctids.h"
#include "mvcc/modify.h"
#include "row/logical.h"
#include "row/scratch.h"
#include "row/tag.h"
#include "row/toast.h"
#include "row/tuple.h"

static ZGrip grip_for_change(const ZStatement *statement, ItemPointer tid, CommandId cid,
                             Snapshot snapshot, Snapshot crosscheck, bool wait, XLTW_Oper purpose)
{
    bool newest = ztag_is_set(*tid) || snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC;

    return (ZGrip){
        .tid = ztid_plain(*tid),
        .snapshot = newest ? NULL : snapshot,
        .cid = cid,
        .crosscheck = crosscheck,
        .hint = statement->lookups.scanned,
        .mode = LockTupleExclusive,
        .wait = wait ? LockWaitBlock : LockWaitSkip,
        .purpose = purpose,
    };
}

static TM_Result refuse(ZGrip *grip, TM_Result result, TM_FailureData *failure)
{
    ZAssert(result != TM_Ok);
    zgrip_release(grip);
    if (result == TM_Invisible)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("attempted to %s invisible tuple",
                       grip->purpose == XLTW_Delete ? "delete" : "update"));
    *failure = grip->failure;
    return result == TM_WouldBlock ? TM_BeingModified : result;
}

/* The version that is being changed, in memory that lasts beyond the page lock. */
static ZImage copy_old_row(const ZGrip *grip, ZScratch *scratch)
{
    zscratch_enter(scratch);
    return zimage_copy(zrow_image(grip->version.row));
}

/* The executor reads OLD back by the TID that it gave us, and queues what that puts in the slot. */
static void name_ended_version(Relation rel, ItemPointerData row, ItemPointer given)
{
    if (unlikely(rel->trigdesc != NULL) && ztable_queues_rows(rel) &&
        !ztable_triggers_test_tid(rel))
        *given = zhandle_of(row, ZHANDLE_ENDED);
}

static TM_Result tuple_delete(Relation rel, ItemPointer tid, CommandId cid, Snapshot snapshot,
                              Snapshot crosscheck, bool wait, TM_FailureData *failure,
                              bool changes_partition)
{
    ZStatement *statement = zstatement_current();

    if (statement->changes != NULL && !changes_partition && crosscheck == InvalidSnapshot &&
        zchange_batch_delete(statement->changes, rel, tid))
        return TM_Ok;
    if (!zstatement_before_change(statement, rel, cid, failure))
        return TM_SelfModified;

    bool decoded = RelationIsLogicallyLogged(rel);
    ZColumns columns;
    ZWriter writer = ztable_writer(rel, cid, &columns);
    ZGrip grip = grip_for_change(statement, tid, cid, snapshot, crosscheck, wait, XLTW_Delete);
    TM_Result result = zgrip_take(&writer, &grip);
    ZScratch scratch = {0};
    ZImage old = {0};
    ItemPointerData marker;

    if (result != TM_Ok)
        return refuse(&grip, result, failure);
    if (decoded || zimage_has_external(zrow_image(grip.version.row)))
        old = copy_old_row(&grip, &scratch);
    ItemPointerSetMovedPartitions(&marker);
    zmodify_delete(&writer, &grip, changes_partition ? &marker : NULL);
    zgrip_release(&grip);

    if (decoded)
        zlogical_log(rel, &(ZRowChange){.old = old, .block = grip.view.block, .columns = &columns});
    if (old.data != NULL && zimage_has_external(old)) {
        ZValues row = zvalues_of(rel, grip.view.block, old);

        ztoast_delete_row(rel, &row);
    }
    zscratch_leave(&scratch);
    pgstat_count_heap_delete(rel);
    name_ended_version(rel, grip.tid, tid);
    return TM_Ok;
}

/*
 * Returns the image to store. Writing TOAST takes other locks, so the page is unlocked meanwhile.
 */
static ZImage toast_new_row(const ZWriter *writer, ZGrip *grip, ZImage old_image, ZImage image)
{
    ZAssert(old_image.data != grip->version.row.data + ZROW_STATE_SIZE);
    ZValues old = zvalues_of(writer->rel, grip->view.block, old_image);
    ZValues row = zvalues_of(writer->rel, InvalidBlockNumber, image);

    if (!ztoast_has_work(writer->rel, &row, &old))
        return image;
    zmodify_pause(writer, grip);
    image = ztoast_row(writer->rel, &row, &old, 0);
    zmodify_resume(writer, grip);
    return image;
}

/*
 * An index's expressions may run any code, so the page is unlocked meanwhile. The row needs no lock
 * if a snapshot will tell whether it has changed, unless we have a place in its queue to keep.
 */
static TM_Result compare_entries(const ZWriter *writer, ZGrip *grip, ZUpdate *update,
                                 ZTarget *target, ZImage old)
{
    bool locks = grip->snapshot == NULL || grip->queued != NoLock;

    if (locks)
        zmodify_pause(writer, grip);
    else
        zgrip_release(grip);
    zrenew_narrow(ztarget_indexes(target, writer->rel, &update->keys), update, old);
    if (locks) {
        zmodify_resume(writer, grip);
        return TM_Ok;
    }
    grip->choose_mode = NULL;
    return zgrip_take(writer, grip);
}

/* Returns the indexes that are left to the executor. */
static TU_UpdateIndexes update_indexes(const ZWriter *writer, const ZUpdate *update,
                                       ZTarget *target, ItemPointerData new_tid)
{
    TU_UpdateIndexes left = update->outcome != ZCOUNT_IN_PLACE       ? TU_All
                            : (update->changed & ZCOLUMN_SUMMARIZED) ? TU_Summarizing
                                                                     : TU_None;

    if (left != TU_None)
        ztarget_hand_over_indexes(target);
    if (update->generation != 0)
        zrenew_insert(ztarget_indexes(target, writer->rel, &update->keys), writer, update, new_tid);
    else if (update->outcome == ZCOUNT_MOVED_INDEX)
        zrenew_blame(ztarget_indexes(target, writer->rel, &update->keys), writer, update);
    return left;
}

static TM_Result tuple_update(Relation rel, ItemPointer tid, TupleTableSlot *slot, CommandId cid,
                              Snapshot snapshot, Snapshot crosscheck, bool wait,
                              TM_FailureData *failure, LockTupleMode *mode,
                              TU_UpdateIndexes *indexes)
{
    ZStatement *statement = zstatement_current();

    *mode = LockTupleNoKeyExclusive;
    *indexes = TU_None;
    statement->replaced.rel = NULL;
    if (statement->changes != NULL && crosscheck == InvalidSnapshot &&
        zchange_batch_update(statement->changes, rel, tid, slot))
        return TM_Ok;
    if (!zstatement_before_change(statement, rel, cid, failure))
        return TM_SelfModified;

    bool decoded = RelationIsLogicallyLogged(rel);
    bool was_locked = ztag_is_set(*tid);
    ZScratch scratch = {0};
    ZColumns columns;
    ZUpdate update;

    if (!ztuple_is_zheap(slot))
        zscratch_enter(&scratch);
    ZImage image = ztuple_image(slot);
    ZWriter writer = ztable_writer(rel, cid, &columns);
    ZGrip grip = grip_for_change(statement, tid, cid, snapshot, crosscheck, wait, XLTW_Update);
    ZTarget spare;
    ZTarget *target = ztarget_of(&statement->targets, statement->query, rel, &spare);

    zupdate_begin(&update, rel, slot, &grip.tid, &columns);
    update.spread = zspread_plan(&writer, image.len, statement->rows > 1);
    grip.choose_mode = zupdate_compare;
    grip.state = &update;
    TM_Result result = zgrip_take(&writer, &grip);

    *mode = grip.mode;
    if (zrecheck_is_outdated(&statement->recheck, &grip, result)) {
        *tid = grip.tid;
        grip.failure = (TM_FailureData){.ctid = grip.tid, .cmax = InvalidCommandId};
        result = TM_Updated;
    }
    if (result != TM_Ok)
        goto refused;

    zupdate_judge(&writer, &update, &grip, rel->trigdesc != NULL ? &target->triggers : NULL);
    ZImage version = zrow_image(grip.version.row);
    bool may_toast = !ztoast_is_trivial(image) || zimage_has_external(version);
    bool compares = update.outcome == ZCOUNT_IN_PLACE && (update.changed & ZCOLUMN_COMPUTED);
    ZImage old = decoded || may_toast || compares ? copy_old_row(&grip, &scratch) : (ZImage){0};
    bool supersedes = unlikely(zsaved_in_use) && zimage_has_same_values(image, version);
    ItemPointerData new_tid;

    if (compares && (result = compare_entries(&writer, &grip, &update, target, old)) != TM_Ok)
        goto refused;
    if (supersedes)
        zsaved_supersede(rel, grip.tid, image);
    if (may_toast)
        image = toast_new_row(&writer, &grip, old, image);
    zupdate_place(&writer, &update, &grip, image, &new_tid);
    zctid_note_written(statement, rel, new_tid, image, !ItemPointerEquals(&new_tid, &grip.tid));
    if (decoded)
        zlogical_log(rel, &(ZRowChange){old, image, grip.view.block, &columns,
                                        (update.changed & ZCOLUMN_IDENTITY) != 0});
    *indexes = update_indexes(&writer, &update, target, new_tid);
    ztarget_done(target);
    zscratch_leave(&scratch);

    if (update.outcome != ZCOUNT_IN_PLACE) {
        name_ended_version(rel, grip.tid, tid);
    } else if (update.handle != ZUPDATE_NO_HANDLE) {
        *tid = zhandle_of(new_tid, update.handle);
        new_tid = zhandle_of(new_tid, update.handle + 1);
    } else if (rel->trigdesc != NULL && !was_locked) {
        /* If it were ours, a foreign key's check would have needed a handle. */
        statement->replaced =
            (ZReplaced){rel, grip.tid, (TransactionId)writer.xid, target->triggers.checks_keys};
    }
    /* On heap the new version inherits the lock; applications tell an upsert's update by that. */
    ztuple_written(slot, new_tid,
                   &(ZOrigin){.relid = RelationGetRelid(rel),
                              .xmin = (TransactionId)writer.xid,
                              .xmax = was_locked ? (TransactionId)writer.xid : InvalidTransactionId,
                              .cid = cid});
    return TM_Ok;

refused:
    zscratch_leave(&scratch);
    result = refuse(&grip, result, failure);
    ztarget_done(target);
    return result;
}

void zupdate_callbacks(TableAmRoutine *routine)
{
    routine->tuple_delete = tuple_delete;
    routine->tuple_update = tuple_update;
}
