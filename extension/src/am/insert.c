/*
 * INSERT, COPY, and the speculative inserts of ON CONFLICT.
 */
#include "row/insert.h"
#include "am/callbacks.h"
#include "exec/ctids.h"
#include "mvcc/xmin.h"
#include "row/logical.h"
#include "row/scratch.h"
#include "row/toast.h"
#include "row/tuple.h"
#include "wal/log.h"

#include "access/heapam.h"
#include "access/hio.h"

static ZImage image_to_store(Relation rel, TupleTableSlot *slot, int options, ZScratch *scratch)
{
    if (!ztuple_is_zheap(slot))
        zscratch_enter(scratch);
    ZImage image = ztuple_image(slot);

    if (likely(ztoast_is_trivial(image)))
        return image;
    zscratch_enter(scratch);
    ZValues row = zvalues_of(rel, InvalidBlockNumber, image);

    return ztoast_row(rel, &row, NULL, options);
}

static void insert_rows(Relation rel, TupleTableSlot **slots, int count, CommandId cid, int options,
                        BulkInsertState bulk, uint32 token)
{
    const ZStatement *statement = zstatement_current();
    ZScratch scratch = {0};
    ZImage one_image;
    ItemPointerData one_tid;

    /* The plan does not list the partitions that rows are routed to. */
    if (unlikely(statement->names_xmin) && rel->rd_rel->relispartition && zxmin_can_start(rel))
        zxmin_keep(rel);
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

    for (int i = 0; i < count; i++) {
        ztuple_written(slots[i], insert.tids[i], &origin);
        zctid_note_written(statement, rel, insert.tids[i], images[i], true);
    }
    zscratch_leave(&scratch);
}

static bool join_batch(ZInsertBatch *batch, TupleTableSlot *slot)
{
    ZImage image = ztuple_image(slot);
    bool joins = ztoast_is_trivial(image) && zinsert_batch_is_open(batch);

    /* Rows keep their order. */
    if (joins)
        zinsert_batch_add(batch, image);
    else
        zinsert_batch_flush(batch);
    if (!ztuple_is_zheap(slot))
        pfree(unconstify(char *, image.data));
    return joins;
}

static void tuple_insert(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
                         BulkInsertState bulk)
{
    ZInsertBatch *batch = zstatement_inserts(zstatement_current(), rel, cid, options, bulk != NULL);

    if (batch == NULL || !join_batch(batch, slot))
        insert_rows(rel, &slot, 1, cid, options, bulk, 0);
}

/* The table is closed before the statement ends. */
static void finish_bulk_insert(Relation rel, int options)
{
    ZInsertBatch *batch = zstatement_current()->inserts;

    if (batch != NULL)
        zinsert_batch_flush(batch);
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
    bool decoded = RelationIsLogicallyLogged(rel);
    ZImage stored = {0};
    ZView view;

    zview_lock(&view, rel, zundo_for(rel),
               zbuffer_reread(rel, ItemPointerGetBlockNumber(&slot->tts_tid), InvalidBuffer),
               BUFFER_LOCK_EXCLUSIVE);
    if (!zpage_has_row(view.page, offset) || !zrow_is_speculative(zview_row(&view, offset)))
        zheap_damaged(rel, view.block, "row %u is not the speculative insert that it should be",
                      offset);
    bool has_external = zimage_has_external(zrow_image(zview_row(&view, offset)));

    if (has_external && (decoded || !succeeded)) {
        zscratch_enter(&scratch);
        stored = zimage_copy(zrow_image(zview_row(&view, offset)));
    }
    zlog_confirm(rel, view.buffer, offset, succeeded, decoded && !has_external);
    zview_close(&view);

    if (stored.data && succeeded) {
        zlogical_log(rel, &(ZRowChange){.new = stored});
    } else if (stored.data) {
        ZValues row = zvalues_of(rel, view.block, stored);

        ztoast_delete_row(rel, &row);
    }
    if (!succeeded)
        pgstat_count_heap_delete(rel);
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
