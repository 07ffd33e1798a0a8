/*
 * Gathering a page's updates or deletes, and writing those that nobody got in the way of.
 */
#include "exec/change_batch.h"

#include "exec/saved_tids.h"
#include "mvcc/modify.h"
#include "mvcc/xmin.h"
#include "page/patch.h"
#include "row/counts.h"
#include "row/logical.h"
#include "row/toast.h"
#include "row/update.h"

#include "access/xact.h"
#include "storage/predicate.h"

struct ZChangeBatch {
    ZFeed feed;
    ModifyTableState *node;
    Relation rel;
    ZUndo *undo;
    ZColumns columns;
    bool open;      /* the scan's current row may join */
    bool is_behind; /* the scan has passed rows that are neither written nor given again */

    BlockNumber block;
    int count;
    ZWrite writes[ZPAGE_MAX_ROWS]; /* until the flush, an update's data is its new image */
    Size images_used;
    char images[BLCKSZ];
    char patches[4 * BLCKSZ];
    PGAlignedBlock before; /* the page, for logical decoding */
};

/* Turns new images into patches. Returns how many of the first `count` keep their length. */
static int make_patches(ZChangeBatch *batch, const ZWriter *writer, ZView *view, int count)
{
    static ZPatch forward;
    static ZPatch back;
    char *end = batch->patches;

    for (int i = 0; i < count; i++) {
        ZWrite *write = &batch->writes[i];
        ZImage old = zrow_image(zview_row(view, write->offset));
        ZImage image = zupdate_dress(writer, (ZImage){write->data, write->len}, old, NULL);

        if (image.len != old.len)
            return i;
        zpatch_diff(old, image, &forward, &back);
        if (end + forward.len + back.len > batch->patches + sizeof(batch->patches))
            return i;
        write->data = memcpy(end, forward.data, forward.len);
        write->len = forward.len;
        write->payload = memcpy(end + forward.len, back.data, back.len);
        write->payload_len = back.len;
        write->seal = zwrite_seal(writer, image);
        end += forward.len + back.len;
    }
    return count;
}

/* Returns how many rows have won. */
static int write_winners(ZChangeBatch *batch, const ZWriter *writer, bool decoded)
{
    ZLens lens = zlens_snapshot(batch->node->ps.state->es_snapshot, 0);
    ZView view;

    lens.locks = ZLOCKS_HELD;
    zview_open(&view, batch->rel, writer->undo, batch->block, BUFFER_LOCK_EXCLUSIVE, NULL);
    int won = zmodify_count_clear(&view, lens, batch->writes, batch->count);

    if (batch->node->operation == CMD_UPDATE)
        won = make_patches(batch, writer, &view, won);
    for (int i = 0; i < won && IsolationIsSerializable(); i++) {
        ItemPointerData tid;

        ItemPointerSet(&tid, view.block, batch->writes[i].offset);
        CheckForSerializableConflictIn(view.rel, &tid, view.block);
    }
    if (decoded)
        memcpy(batch->before.data, view.page, BLCKSZ);
    zwrite_many(writer, &view, batch->writes, won);
    zview_close(&view);
    return won;
}

static void log_for_decoding(ZChangeBatch *batch, const ZWrite *write)
{
    PGAlignedBlock patched;
    ZRowChange change = {
        .old = zrow_image(zpage_row(batch->before.data, write->offset)),
        .block = batch->block,
        .columns = &batch->columns,
    };

    if (write->op == ZOP_UPDATE) {
        change.new =
            (ZImage){memcpy(patched.data, change.old.data, change.old.len), change.old.len};
        zpatch_apply(write->data, write->len, patched.data, change.old.len);
    }
    zlogical_log(batch->rel, &change);
}

/* The later rows too: taking rows out of order could deadlock where heap would not. */
static void give_back_from(ZChangeBatch *batch, int first)
{
    for (int i = first; i < batch->count; i++) {
        ItemPointerData tid;

        ItemPointerSet(&tid, batch->block, batch->writes[i].offset);
        zfeed_enqueue(&batch->feed, tid);
    }
    if (batch->node->canSetTag)
        batch->node->ps.state->es_processed -= batch->count - first;
}

static void flush(ZChangeBatch *batch)
{
    if (batch->count == 0)
        return;
    ZAssert(batch->feed.next == batch->feed.count);
    batch->is_behind = false;
    ZWriter writer = ztable_writer(batch->rel, batch->node->ps.state->es_output_cid, NULL);
    bool decoded = RelationIsLogicallyLogged(batch->rel);
    int won = write_winners(batch, &writer, decoded);

    for (const ZWrite *write = batch->writes; write < batch->writes + won; write++) {
        if (write->op == ZOP_UPDATE)
            zcounts_update(&writer, ZCOUNT_IN_PLACE, false, false);
        else
            pgstat_count_heap_delete(batch->rel);
        if (decoded)
            log_for_decoding(batch, write);
    }
    batch->is_behind = won < batch->count;
    give_back_from(batch, won);
    batch->count = 0;
    batch->images_used = 0;
}

bool zchange_batch_make_way(ZChangeBatch *batch)
{
    flush(batch);
    if (!batch->is_behind)
        return true;
    if (!batch->feed.ended)
        zfeed_enqueue(&batch->feed, zfeed_row(&batch->feed)->base.tts_tid);
    batch->is_behind = false;
    return false;
}

void zchange_batch_before_page(ZChangeBatch *batch, Relation rel, BlockNumber block)
{
    if (rel == batch->rel && block != batch->block)
        flush(batch);
}

TupleTableSlot *zchange_batch_give(ZChangeBatch *batch)
{
    ZFeed *feed = &batch->feed;

    if (likely(feed->next == feed->count)) {
        TupleTableSlot *output = zfeed_pull(feed);
        bool stays = output != NULL && feed->block == batch->block && batch->count > 0;

        batch->open = zfeed_is_clustered(feed);
        if (stays || zchange_batch_make_way(batch))
            return output;
    }
    batch->open = false;
    return zfeed_dequeue(feed);
}

bool zchange_batch_owes(const ZChangeBatch *batch)
{
    return batch->is_behind;
}

void zchange_batch_settle(ZChangeBatch *batch)
{
    flush(batch);
    zfeed_claim_queued(&batch->feed, batch->writes[0].mode, LockWaitBlock);
}

ZChangeBatch *zchange_batch_create(ModifyTableState *node, ExecProcNodeMtd give)
{
    ZChangeBatch *batch = MemoryContextAlloc(node->ps.state->es_query_cxt, sizeof(ZChangeBatch));

    batch->node = node;
    batch->rel = node->resultRelInfo->ri_RelationDesc;
    batch->undo = ztable_writer(batch->rel, node->ps.state->es_output_cid, &batch->columns).undo;
    batch->open = batch->is_behind = false;
    batch->block = InvalidBlockNumber;
    batch->count = 0;
    batch->images_used = 0;
    zfeed_attach(&batch->feed, (ScanState *)outerPlanState(node), give);
    return batch;
}

void zchange_batch_finish(ZChangeBatch *batch)
{
    if (batch->count > 0 || batch->feed.next < batch->feed.count)
        elog(ERROR, "a zheap scan ended with changes unwritten");
    zfeed_detach(&batch->feed);
}

static inline bool may_join(const ZChangeBatch *batch, Relation rel, ItemPointer tid)
{
    return batch->open && zscan_node_is_at(batch->feed.node, rel, *tid) &&
           batch->count < ZPAGE_MAX_ROWS &&
           !zimage_has_external(zfeed_row(&batch->feed)->deform.image);
}

static inline ZWrite *join(ZChangeBatch *batch, ItemPointer tid, ZOp op, LockTupleMode mode)
{
    ZAssert(batch->count == 0 || batch->block == ItemPointerGetBlockNumber(tid));
    ZWrite *write = &batch->writes[batch->count++];

    batch->block = ItemPointerGetBlockNumber(tid);
    batch->is_behind = true;
    *write = (ZWrite){.op = op, .mode = mode, .offset = tid->ip_posid};
    return write;
}

/* A row of another length would make the outcome depend on the page's free space. */
static bool keeps_length(const ZChangeBatch *batch, ZImage image)
{
    const ZTupleSlot *old = zfeed_row(&batch->feed);

    return image.len == old->deform.image.len && ztoast_is_trivial(image) &&
           (TransactionIdIsValid(old->origin.stored_xmin) ||
            !zxmin_is_kept(batch->undo, batch->rel));
}

bool zchange_batch_update(ZChangeBatch *batch, Relation rel, ItemPointer tid,
                          TupleTableSlot *new_row)
{
    if (!may_join(batch, rel, tid) || !ztuple_is_zheap(new_row))
        return false;
    ZImage old = zfeed_row(&batch->feed)->deform.image;
    ZImage image = ztuple_image(new_row);
    ZUpdate update;

    if (!keeps_length(batch, image) || batch->images_used + image.len > sizeof(batch->images) ||
        (unlikely(zsaved_in_use) && zimage_equals(image, old)))
        return false;
    zupdate_begin(&update, rel, new_row, tid, &batch->columns);
    if (batch->columns.count > 0)
        zupdate_compare(&update, old);
    if (update.changed != 0)
        return false;
    ZWrite *write = join(batch, tid, ZOP_UPDATE, LockTupleNoKeyExclusive);

    write->data = memcpy(batch->images + batch->images_used, image.data, image.len);
    write->len = image.len;
    batch->images_used += image.len;
    return true;
}

bool zchange_batch_delete(ZChangeBatch *batch, Relation rel, ItemPointer tid)
{
    if (!may_join(batch, rel, tid))
        return false;
    join(batch, tid, ZOP_DELETE, LockTupleExclusive);
    return true;
}
