/*
 * INSERT, COPY, and the speculative inserts of ON CONFLICT.
 */
#include "am/callbacks.h"
#include "am/insert_batch.h"
#include "am/logical.h"
#include "am/scratch.h"
#include "am/slot.h"
#include "wal/log.h"

#include "access/heapam.h"
#include "access/hio.h"

static ZImage image_to_store(Relation rel, TupleTableSlot *slot, int options, ZScratch *scratch)
{
    if (slot->tts_ops != &zheap_slot_ops)
        zscratch_enter(scratch);
    ZImage image = zslot_image(slot);

    if (likely(ztoast_is_trivial(image)))
        return image;
    zscratch_enter(scratch);
    ZValues row = zvalues_of(rel, InvalidBlockNumber, image);

    return ztoast_row(rel, &row, NULL, options);
}

static void log_for_decoding(Relation rel, TupleTableSlot *slot, ZScratch *scratch)
{
    zscratch_enter(scratch);
    slot_getallattrs(slot);
    zlogical_log(rel, NULL, &(ZValues){slot->tts_values, slot->tts_isnull}, NULL, false);
}

static void insert_rows(Relation rel, TupleTableSlot **slots, int count, CommandId cid, int options,
                        BulkInsertState bulk, uint32 token)
{
    ZScratch scratch = {0};
    ZImage one_image;
    ItemPointerData one_tid;

    if (count > 1)
        zscratch_enter(&scratch);
    ZImage *images = count > 1 ? palloc(count * sizeof(ZImage)) : &one_image;
    ZInsert insert = {
        .images = images,
        .tids = count > 1 ? palloc(count * sizeof(ItemPointerData)) : &one_tid,
        .count = count,
        .token = token,
        .strategy = bulk ? bulk->strategy : NULL,
    };

    for (int i = 0; i < count; i++)
        images[i] = image_to_store(rel, slots[i], options, &scratch);
    ZOrigin origin = {.relid = RelationGetRelid(rel),
                      .xmin = zinsert_images(rel, cid, options, insert),
                      .cid = cid};
    bool decoded = zinsert_is_decoded(rel, options);

    for (int i = 0; i < count; i++) {
        zslot_written(slots[i], insert.tids[i], &origin);
        if (decoded && token == 0)
            log_for_decoding(rel, slots[i], &scratch);
    }
    zscratch_leave(&scratch);
}

static bool join_batch(ZInsertBatch *batch, Relation rel, TupleTableSlot *slot)
{
    ZImage image = zslot_image(slot);
    /* CREATE INDEX CONCURRENTLY may have begun, and the executor then wants a TID. */
    bool joins =
        ztoast_is_trivial(image) && !rel->rd_rel->relhasindex && zinsert_batch_is_open(batch);

    /* Rows keep their order. */
    if (joins)
        zinsert_batch_add(batch, image);
    else
        zinsert_batch_flush(batch);
    if (slot->tts_ops != &zheap_slot_ops)
        pfree(unconstify(char *, image.data));
    return joins;
}

static void tuple_insert(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
                         BulkInsertState bulk)
{
    ZInsertBatch *batch = zstatement_inserts(rel, cid, options, bulk != NULL);

    if (batch == NULL || !join_batch(batch, rel, slot))
        insert_rows(rel, &slot, 1, cid, options, bulk, 0);
}

/* The table is closed before the statement ends. */
static void finish_bulk_insert(Relation rel, int options)
{
    if (zstatement != NULL && zstatement->inserts != NULL)
        zinsert_batch_flush(zstatement->inserts);
}

static void multi_insert(Relation rel, TupleTableSlot **slots, int count, CommandId cid,
                         int options, BulkInsertState bulk)
{
    insert_rows(rel, slots, count, cid, options, bulk, 0);
}

static void tuple_insert_speculative(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
                                     BulkInsertState bulk, uint32 token)
{
    insert_rows(rel, &slot, 1, cid, options, bulk, token);
}

static void tuple_complete_speculative(Relation rel, TupleTableSlot *slot, uint32 token,
                                       bool succeeded)
{
    OffsetNumber offset = ItemPointerGetOffsetNumber(&slot->tts_tid);
    ZScratch scratch = {0};
    ZImage doomed = {0};
    ZView view;

    zview_open(&view, rel, zundo_for(rel), ItemPointerGetBlockNumber(&slot->tts_tid),
               BUFFER_LOCK_EXCLUSIVE, NULL);
    if (!zpage_has_row(view.page, offset) ||
        !(zrow_state(zview_row(&view, offset)) & ZROW_SPECULATIVE))
        zheap_damaged(rel, view.block, "row %u is not the speculative insert that it should be",
                      offset);
    if (!succeeded && zimage_has_external(zrow_image(zview_row(&view, offset)))) {
        zscratch_enter(&scratch);
        doomed = zimage_copy(zrow_image(zview_row(&view, offset)));
    }
    zlog_confirm(rel, view.buffer, offset, succeeded);
    zview_close(&view);

    if (doomed.data) {
        ZValues row = zvalues_of(rel, view.block, doomed);

        ztoast_delete_row(rel, &row);
    }
    if (!succeeded)
        pgstat_count_heap_delete(rel);
    else if (RelationIsLogicallyLogged(rel))
        log_for_decoding(rel, slot, &scratch);
    zscratch_leave(&scratch);
}

void zinsert_callbacks(TableAmRoutine *routine)
{
    routine->tuple_insert = tuple_insert;
    routine->multi_insert = multi_insert;
    routine->finish_bulk_insert = finish_bulk_insert;
    routine->tuple_insert_speculative = tuple_insert_speculative;
    routine->tuple_complete_speculative = tuple_complete_speculative;
}
