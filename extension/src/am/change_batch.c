#include "am/change_batch.h"

#include "am/logical.h"
#include "am/scratch.h"
#include "page/patch.h"

#include "access/xact.h"
#include "storage/predicate.h"

struct ZChangeBatch {
    ZScanObserver observer; /* first, to be cast */
    ModifyTableState *node;
    ZScan *scan;
    ZColumns columns;

    bool open;      /* rows of the scan's page may join */
    uint64 changes; /* the page's change number when the scan read it */

    int count;
    ZWrite writes[ZPAGE_MAX_ROWS];
    Size used;
    char patches[4 * BLCKSZ];
};

static bool is_untouched(const ZChangeBatch *batch, ZView *view, OffsetNumber offset)
{
    return zpage_has_row(view->page, offset) &&
           zpage_row_bound(view->page, zview_row(view, offset)) <= batch->changes;
}

/* Drops the later writes too: taking rows out of order could deadlock where heap would not. */
static void give_back_from(ZChangeBatch *batch, int first)
{
    ZScan *scan = batch->scan;

    for (scan->index = -1; scan->copy->visible[scan->index + 1] != batch->writes[first].offset;)
        scan->index++;
    if (batch->node->canSetTag)
        batch->node->ps.state->es_processed -= batch->count - first;
    batch->count = first;
    batch->open = false;
}

/* Returns whether nobody has touched any of the rows since the scan read them. */
static bool settle(ZChangeBatch *batch, ZView *view)
{
    int kept = 0;

    while (kept < batch->count && is_untouched(batch, view, batch->writes[kept].offset))
        kept++;
    bool won = kept == batch->count;

    if (!won)
        give_back_from(batch, kept);

    for (int i = 0; i < kept && IsolationIsSerializable(); i++) {
        ItemPointerData tid;

        ItemPointerSet(&tid, view->block, batch->writes[i].offset);
        CheckForSerializableConflictIn(view->rel, &tid, view->block);
    }
    return won;
}

static void log_for_decoding(ZChangeBatch *batch, Relation rel, const ZWrite *write)
{
    ZImage image = zrow_image(zpage_row(batch->scan->copy->old.page.data, write->offset));
    ZValues old = zvalues_of(rel, batch->scan->block, image);
    ZValues row;

    if (write->op == ZOP_UPDATE) {
        image = zimage_copy(image);
        zpatch_apply(write->data, write->len, unconstify(char *, image.data), image.len);
        row = zvalues_of(rel, InvalidBlockNumber, image);
    }
    zlogical_log(rel, &old, write->op == ZOP_UPDATE ? &row : NULL, &batch->columns,
                 write->op != ZOP_UPDATE);
}

/* Returns false if the scan has been set back, to give rows again. */
static bool flush(ZChangeBatch *batch)
{
    if (batch->count == 0)
        return true;

    Relation rel = batch->scan->base.rs_rd;
    ZWriter writer = ztable_writer(rel, batch->node->ps.state->es_output_cid, NULL);
    bool decoded = RelationIsLogicallyLogged(rel);
    ZScratch scratch = {0};
    ZView view;

    zview_open(&view, rel, writer.undo, batch->scan->block, BUFFER_LOCK_EXCLUSIVE, NULL);
    bool won = settle(batch, &view);
    zwrite_many(&writer, &view, batch->writes, batch->count);
    zview_close(&view);

    for (const ZWrite *write = batch->writes; write < batch->writes + batch->count; write++) {
        if (write->op == ZOP_UPDATE)
            ztable_count_update(&writer, ZCOUNT_IN_PLACE, false);
        else
            pgstat_count_heap_delete(rel);
        if (decoded) {
            zscratch_enter(&scratch);
            log_for_decoding(batch, rel, write);
            MemoryContextReset(scratch.own);
        }
    }
    zscratch_leave(&scratch);
    batch->count = 0;
    batch->used = 0;
    return won;
}

static void page_read(ZScanObserver *observer, ZView *view)
{
    ZChangeBatch *batch = (ZChangeBatch *)observer;

    batch->changes = zpage_tail(view->page)->changes;
    batch->open = batch->scan->copy->is_newest;
    for (int i = 0; i < view->nslots && batch->open; i++) {
        ZXidStatus status = zview_status(view, &view->slots[i]);

        batch->open = status != ZXID_RUNNING && status != ZXID_ABORTED;
    }
}

static void page_done(ZScanObserver *observer)
{
    flush((ZChangeBatch *)observer);
}

ZChangeBatch *zchange_batch_create(ModifyTableState *node, ZScan *scan)
{
    ZChangeBatch *batch = MemoryContextAlloc(node->ps.state->es_query_cxt, sizeof(ZChangeBatch));

    batch->observer = (ZScanObserver){page_read, page_done};
    batch->node = node;
    batch->scan = scan;
    batch->open = false;
    batch->count = 0;
    batch->used = 0;
    ztable_writer(scan->base.rs_rd, node->ps.state->es_output_cid, &batch->columns);
    scan->observer = &batch->observer;
    return batch;
}

static inline OffsetNumber current_offset(const ZChangeBatch *batch)
{
    return batch->scan->copy->visible[batch->scan->index];
}

ZChangeBatch *zchange_batch_for(Relation rel, ItemPointerData tid)
{
    ZChangeBatch *batch = zstatement ? zstatement->changes : NULL;

    return batch && batch->open && batch->scan->base.rs_rd == rel &&
                   tid.ip_posid == current_offset(batch) &&
                   ItemPointerGetBlockNumberNoCheck(&tid) == batch->scan->block
               ? batch
               : NULL;
}

ZImage zchange_batch_row(const ZChangeBatch *batch)
{
    return zrow_image(zpage_row(batch->scan->copy->old.page.data, current_offset(batch)));
}

const ZColumns *zchange_batch_columns(const ZChangeBatch *batch)
{
    return &batch->columns;
}

void zchange_batch_store_row(const ZChangeBatch *batch, TupleTableSlot *slot)
{
    zscan_store(batch->scan, current_offset(batch), slot);
}

static const char *keep_patch(ZChangeBatch *batch, const ZPatch *patch)
{
    const char *kept = memcpy(batch->patches + batch->used, patch->data, patch->len);

    batch->used += patch->len;
    return kept;
}

/* A row of another length would make the outcome depend on the page's free space. */
bool zchange_batch_update(ZChangeBatch *batch, ZImage image)
{
    static ZPatch forward;
    static ZPatch back;
    ZImage old = zchange_batch_row(batch);

    if (image.len != old.len || zimage_has_external(old) || !ztoast_is_trivial(image))
        return false;
    zpatch_diff(old, image, &forward, &back);
    if (batch->used + forward.len + back.len > sizeof(batch->patches))
        return false;
    batch->writes[batch->count++] = (ZWrite){.op = ZOP_UPDATE,
                                             .mode = LockTupleNoKeyExclusive,
                                             .offset = current_offset(batch),
                                             .data = keep_patch(batch, &forward),
                                             .len = forward.len,
                                             .payload_len = back.len};
    batch->writes[batch->count - 1].payload = keep_patch(batch, &back);
    return true;
}

bool zchange_batch_delete(ZChangeBatch *batch)
{
    if (zimage_has_external(zchange_batch_row(batch)))
        return false;
    batch->writes[batch->count++] =
        (ZWrite){.op = ZOP_DELETE, .mode = LockTupleExclusive, .offset = current_offset(batch)};
    return true;
}

bool zchange_batch_bypass(Relation rel, CommandId cid, TM_FailureData *failure)
{
    if (zstatement == NULL || zstatement->changes == NULL) {
        zstatement_note_change(rel, cid);
        return true;
    }
    *failure = (TM_FailureData){.xmax = GetCurrentTransactionId(), .cmax = cid};
    return flush(zstatement->changes);
}

bool zchange_batch_is_empty(const ZChangeBatch *batch)
{
    return batch->count == 0;
}
