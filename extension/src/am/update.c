/*
 * UPDATE and DELETE.
 */
#include "am/callbacks.h"
#include "am/change_batch.h"
#include "am/logical.h"
#include "am/scratch.h"
#include "am/slot.h"
#include "am/tag.h"
#include "mvcc/modify.h"

#include "utils/datum.h"

typedef struct Update {
    Relation rel;
    TupleTableSlot *slot;
    const ItemPointerData *tid;
    const ZColumns *columns;
    uint8 changed; /* the roles of the columns that change */
    int nmovers;
    ZColumnMoves movers[ZCOUNT_COLUMNS]; /* the changed columns that make the row move */
} Update;

static ZClaim claim_for_change(ItemPointer tid, CommandId cid, Snapshot snapshot,
                               Snapshot crosscheck, bool wait, XLTW_Oper purpose)
{
    bool newest = ztag_is_set(*tid) || snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC;

    return (ZClaim){
        .tid = ztag_strip(*tid),
        .snapshot = newest ? NULL : snapshot,
        .cid = cid,
        .crosscheck = crosscheck,
        .mode = LockTupleExclusive,
        .wait = wait ? LockWaitBlock : LockWaitSkip,
        .purpose = purpose,
    };
}

static TM_Result refuse(ZClaim *claim, TM_Result result, TM_FailureData *failure)
{
    zclaim_release(claim);
    if (result == TM_Invisible)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("attempted to %s invisible tuple",
                       claim->purpose == XLTW_Delete ? "delete" : "update"));
    *failure = claim->failure;
    return result == TM_WouldBlock ? TM_BeingModified : result;
}

/* The claimed row's values, which last beyond the page lock. */
static ZValues copy_old_row(ZClaim *claim, ZScratch *scratch)
{
    zscratch_enter(scratch);
    return zvalues_of(claim->view.rel, claim->view.block,
                      zimage_copy(zrow_image(claim->version.row)));
}

static TM_Result tuple_delete(Relation rel, ItemPointer tid, CommandId cid, Snapshot snapshot,
                              Snapshot crosscheck, bool wait, TM_FailureData *failure,
                              bool changes_partition)
{
    ZChangeBatch *batch = zchange_batch_for(rel, *tid);

    if (batch != NULL && !changes_partition && crosscheck == InvalidSnapshot &&
        zchange_batch_delete(batch))
        return TM_Ok;
    if (!zchange_batch_bypass(rel, cid, failure))
        return TM_SelfModified;

    bool decoded = RelationIsLogicallyLogged(rel);
    ZColumns columns;
    ZWriter writer = ztable_writer(rel, cid, &columns);
    ZClaim claim = claim_for_change(tid, cid, snapshot, crosscheck, wait, XLTW_Delete);
    TM_Result result = zclaim(&writer, &claim);
    ZScratch scratch = {0};
    ZValues old = {0};
    ItemPointerData marker;

    if (result != TM_Ok)
        return refuse(&claim, result, failure);
    if (decoded || zimage_has_external(zrow_image(claim.version.row)))
        old = copy_old_row(&claim, &scratch);
    ItemPointerSetMovedPartitions(&marker);
    zmodify_delete(&writer, &claim, changes_partition ? &marker : NULL);
    zclaim_release(&claim);

    if (decoded)
        zlogical_log(rel, &old, NULL, &columns, true);
    if (old.values)
        ztoast_delete_row(rel, &old);
    zscratch_leave(&scratch);
    pgstat_count_heap_delete(rel);
    return TM_Ok;
}

static void note_change(Update *update, int column)
{
    uint8 roles = update->columns->roles[column];

    update->changed |= roles;
    if ((roles & (ZCOLUMN_INDEXED | ZCOLUMN_FOREIGN_KEY)) && update->nmovers < ZCOUNT_COLUMNS)
        update->movers[update->nmovers++] =
            (ZColumnMoves){(AttrNumber)(column + 1), !(roles & ZCOLUMN_INDEXED), 1};
}

/* Compares bytes, as heap does: equal values in another form count as changed. */
static LockTupleMode compare_columns(void *state, ZImage version)
{
    static Datum values[MaxHeapAttributeNumber];
    static bool nulls[MaxHeapAttributeNumber];
    static ZDeform old;
    Update *update = state;
    TupleDesc desc = RelationGetDescr(update->rel);
    TupleTableSlot *slot = update->slot;

    old.context = TopMemoryContext;
    zvalues_decode(update->rel, ItemPointerGetBlockNumberNoCheck(update->tid), version,
                   update->columns->count, &old, (ZValues){values, nulls});

    update->changed = update->columns->whole_row;
    update->nmovers = 0;
    for (int i = 0; i < update->columns->count; i++) {
        CompactAttribute *att = TupleDescCompactAttr(desc, i);

        if (update->columns->roles[i] == 0)
            continue;
        if (nulls[i] != slot->tts_isnull[i] ||
            (!nulls[i] &&
             !datumIsEqual(values[i], slot->tts_values[i], att->attbyval, att->attlen)))
            note_change(update, i);
    }
    return (update->changed & ZCOLUMN_KEY) ? LockTupleExclusive : LockTupleNoKeyExclusive;
}

static bool is_own_insert(ZClaim *claim)
{
    ZOwnQuery query = {.offset = zclaim_offset(claim), .upto = UINT64_MAX};
    ZEvent newest;

    return zhistory_find_own(&claim->view, &query, &newest) && newest.op == ZOP_INSERT;
}

/* The counter for why the row must move, or ZCOUNT_IN_PLACE if it need not. */
static ZCounter reason_to_move(const Update *update, ZClaim *claim)
{
    if (update->changed & ZCOLUMN_INDEXED)
        return ZCOUNT_MOVED_INDEX;
    if (update->changed & ZCOLUMN_FOREIGN_KEY)
        return ZCOUNT_MOVED_FOREIGN_KEY;
    ZTriggerNeed need = ztable_trigger_need(update->rel);

    if (need == ZTRIGGERS_ALL_ROWS || (need == ZTRIGGERS_OWN_ROWS && is_own_insert(claim)))
        return ZCOUNT_MOVED_TRIGGER;
    return ZCOUNT_IN_PLACE;
}

/* Writes the new version and releases the claim. */
static ZCounter place(const ZWriter *writer, const Update *update, ZClaim *claim, ZImage image,
                      ItemPointer new_tid)
{
    Size old_len = zrow_image(zview_row(&claim->view, zclaim_offset(claim))).len;
    ZCounter outcome = reason_to_move(update, claim);

    *new_tid = claim->tid;
    if (outcome == ZCOUNT_IN_PLACE && !zmodify_in_place(writer, claim, image))
        outcome = ZCOUNT_MOVED_NO_SPACE;
    if (outcome == ZCOUNT_IN_PLACE)
        zclaim_release(claim);
    else
        zmodify_move(writer, claim, image, new_tid);

    ztable_count_update(writer, outcome, ItemPointerGetBlockNumber(new_tid) != claim->view.block);
    if (image.len > old_len) {
        zcount(writer->counters, ZCOUNT_GROWN, 1);
        zcount(writer->counters, ZCOUNT_GROWTH_BYTES, image.len - old_len);
    }
    for (int i = 0; i < update->nmovers; i++)
        zcount_column_move(writer->counters, update->movers[i]);

    return outcome;
}

static bool join_batch(Relation rel, ItemPointer tid, TupleTableSlot *slot)
{
    ZChangeBatch *batch = zchange_batch_for(rel, *tid);
    Update update;

    if (batch == NULL || slot->tts_ops != &zheap_slot_ops)
        return false;
    ZImage image = zslot_image(slot);

    update.rel = rel;
    update.slot = slot;
    update.tid = tid;
    update.columns = zchange_batch_columns(batch);
    update.changed = update.columns->whole_row;
    if (update.columns->count > 0) {
        slot_getsomeattrs(slot, update.columns->count);
        compare_columns(&update, zchange_batch_row(batch));
    }
    return update.changed == 0 && zchange_batch_update(batch, image);
}

static TM_Result tuple_update(Relation rel, ItemPointer tid, TupleTableSlot *slot, CommandId cid,
                              Snapshot snapshot, Snapshot crosscheck, bool wait,
                              TM_FailureData *failure, LockTupleMode *mode,
                              TU_UpdateIndexes *indexes)
{
    *mode = LockTupleNoKeyExclusive;
    *indexes = TU_None;
    if (crosscheck == InvalidSnapshot && join_batch(rel, tid, slot))
        return TM_Ok;
    if (!zchange_batch_bypass(rel, cid, failure))
        return TM_SelfModified;

    bool decoded = RelationIsLogicallyLogged(rel);
    bool was_locked = ztag_is_set(*tid);
    ZScratch scratch = {0};
    ZColumns columns;
    Update update;

    if (slot->tts_ops != &zheap_slot_ops)
        zscratch_enter(&scratch);
    ZImage image = zslot_image(slot);
    ZWriter writer = ztable_writer(rel, cid, &columns);
    ZClaim claim = claim_for_change(tid, cid, snapshot, crosscheck, wait, XLTW_Update);

    update.rel = rel;
    update.slot = slot;
    update.tid = &claim.tid;
    update.columns = &columns;
    if (columns.count > 0)
        slot_getsomeattrs(slot, columns.count);
    claim.choose_mode = compare_columns;
    claim.state = &update;
    TM_Result result = zclaim(&writer, &claim);

    *mode = claim.mode;
    if (result != TM_Ok) {
        zscratch_leave(&scratch);
        return refuse(&claim, result, failure);
    }

    ZValues old = {0};
    ZValues row = {0};

    if (decoded || !ztoast_is_trivial(image) ||
        zimage_has_external(zrow_image(claim.version.row))) {
        old = copy_old_row(&claim, &scratch);
        row = zvalues_of(rel, InvalidBlockNumber, image);
        if (ztoast_has_work(rel, &row, &old)) {
            zmodify_pause(&writer, &claim);
            image = ztoast_row(rel, &row, &old, 0);
            zmodify_resume(&writer, &claim);
        }
    }

    ItemPointerData new_tid;

    if (place(&writer, &update, &claim, image, &new_tid) != ZCOUNT_IN_PLACE)
        *indexes = TU_All;
    else if (update.changed & ZCOLUMN_SUMMARIZED)
        *indexes = TU_Summarizing;
    if (decoded)
        zlogical_log(rel, &old, &row, &columns, (update.changed & ZCOLUMN_IDENTITY) != 0);
    zscratch_leave(&scratch);

    /* On heap the new version inherits the lock; applications tell an upsert's update by that. */
    zslot_written(slot, new_tid,
                  &(ZOrigin){.relid = RelationGetRelid(rel),
                             .xmin = (TransactionId)writer.xid,
                             .xmax = was_locked ? (TransactionId)writer.xid : InvalidTransactionId,
                             .cid = cid});
    return TM_Ok;
}

void zupdate_callbacks(TableAmRoutine *routine)
{
    routine->tuple_delete = tuple_delete;
    routine->tuple_update = tuple_update;
}
