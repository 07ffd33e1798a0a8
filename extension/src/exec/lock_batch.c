/*
 * Reading a scan ahead, locking the rows of a page, and giving them to the executor.
 */
#include "exec/lock_batch.h"

#include "exec/purity.h"
#include "mvcc/modify.h"
#include "row/table.h"

#include "access/sysattr.h"
#include "optimizer/optimizer.h"

struct ZLockBatch {
    ZFeed feed;
    LockTupleMode mode;
    LockWaitPolicy wait;
    bool holds;     /* the row that was given last */
    bool is_ahead;  /* the scan is being read ahead of the queued rows */
    bool has_tried; /* to lock them */

    /* The first `locked` rows in the feed's queue are, and are given from this copy. */
    int locked;
    uint64 as_of;
    PGAlignedBlock page;

    ItemPointerData pending; /* the row that showed the page's end; invalid if there is none */
    ZWrite writes[ZPAGE_MAX_ROWS];
};

/* Finds a LockRows node under nodes that take all its rows, and do nothing else meanwhile. */
static LockRowsState *find_locker(PlanState *node)
{
    if (IsA(node, LockRowsState))
        return (LockRowsState *)node;
    if (zpurity_may_tell((Node *)node->plan->targetlist) ||
        zpurity_may_tell((Node *)node->plan->qual))
        return NULL;
    if (IsA(node, SubqueryScanState))
        return find_locker(((SubqueryScanState *)node)->subplan);
    return IsA(node, AggState) ? find_locker(outerPlanState(node)) : NULL;
}

/* On heap, xmax and its like are read before the row is locked. */
static bool reads_header(const Scan *scan)
{
    Bitmapset *columns = NULL;

    pull_varattnos((Node *)scan->plan.targetlist, scan->scanrelid, &columns);
    for (AttrNumber column = MaxCommandIdAttributeNumber; column <= MinTransactionIdAttributeNumber;
         column++)
        if (bms_is_member(column - FirstLowInvalidHeapAttributeNumber, columns))
            return true;
    return false;
}

ZLockBatch *zlock_batch_create(PlanState *plan, Relation rel, LockTupleMode mode,
                               ExecProcNodeMtd give)
{
    LockRowsState *locker = find_locker(plan);
    PlanState *scan = locker != NULL ? outerPlanState(locker) : NULL;

    if (scan == NULL || list_length(locker->lr_arowMarks) != 1 || !zfeed_suits(scan, rel) ||
        reads_header((const Scan *)scan->plan))
        return NULL;
    ZLockBatch *batch = MemoryContextAlloc(plan->state->es_query_cxt, sizeof(ZLockBatch));

    batch->mode = mode;
    batch->wait = ((ExecAuxRowMark *)linitial(locker->lr_arowMarks))->rowmark->waitPolicy;
    batch->holds = batch->is_ahead = false;
    batch->locked = 0;
    ItemPointerSetInvalid(&batch->pending);
    zfeed_attach(&batch->feed, (ScanState *)scan, give);
    return batch;
}

/* Queues `first`, and the rows of its page that the scan gives next. */
static void read_ahead(ZLockBatch *batch, ItemPointerData first)
{
    ZFeed *feed = &batch->feed;

    ZAssert(feed->next == feed->count);
    ItemPointerSetInvalid(&batch->pending);
    zfeed_enqueue(feed, first);
    batch->is_ahead = true;
    batch->has_tried = false;
    while (zfeed_pull(feed) != NULL) {
        ItemPointerData tid = zfeed_row(feed)->base.tts_tid;

        if (feed->block != ItemPointerGetBlockNumber(&first) || batch->has_tried ||
            feed->count == ZPAGE_MAX_ROWS) {
            batch->pending = tid;
            break;
        }
        zfeed_enqueue(feed, tid);
    }
    batch->is_ahead = false;
}

static void lock_queued(ZLockBatch *batch)
{
    ZFeed *feed = &batch->feed;
    const EState *estate = feed->node->ps.state;
    ZWriter writer = ztable_writer(feed->node->ss_currentRelation, estate->es_output_cid, NULL);
    ZLens lens = zlens_snapshot(estate->es_snapshot, 0);
    ZView view;

    batch->has_tried = true;
    for (int i = 0; i < feed->count; i++)
        batch->writes[i] =
            (ZWrite){.op = ZOP_LOCK, .mode = batch->mode, .offset = feed->queue[i].ip_posid};
    /* Our own locks too, which the ordinary way does not take a second time. */
    lens.locks = ZLOCKS_ALL;
    zview_open(&view, writer.rel, writer.undo, ItemPointerGetBlockNumber(feed->queue),
               BUFFER_LOCK_EXCLUSIVE, NULL);
    batch->locked = zmodify_count_clear(&view, lens, batch->writes, feed->count);
    batch->as_of = zpage_tail(view.page)->changes;
    if (batch->locked > 0)
        memcpy(batch->page.data, view.page, BLCKSZ);
    zwrite_many(&writer, &view, batch->writes, batch->locked);
    zview_close(&view);
}

static TupleTableSlot *give_queued(ZLockBatch *batch)
{
    ZFeed *feed = &batch->feed;

    batch->holds = feed->next < batch->locked;
    if (!batch->holds)
        return zfeed_dequeue(feed);
    ItemPointer tid = &feed->queue[feed->next++];

    ztuple_store_scanned(&zfeed_row(feed)->base, feed->node->ss_currentRelation,
                         zrow_image(zpage_row(batch->page.data, tid->ip_posid)),
                         ItemPointerGetBlockNumber(tid), tid->ip_posid, batch->as_of);
    return zfeed_project(feed);
}

TupleTableSlot *zlock_batch_give(ZLockBatch *batch)
{
    ZFeed *feed = &batch->feed;
    ItemPointerData first = batch->pending;

    if (feed->next < feed->count)
        return give_queued(batch);
    batch->holds = false;
    batch->locked = 0;
    if (!ItemPointerIsValid(&first)) {
        TupleTableSlot *output = zfeed_pull(feed);

        if (output == NULL || !zfeed_is_clustered(feed))
            return output;
        first = zfeed_row(feed)->base.tts_tid;
    } else if (!zfeed_is_clustered(feed)) {
        ItemPointerSetInvalid(&batch->pending);
        zfeed_enqueue(feed, first);
        return give_queued(batch);
    }
    read_ahead(batch, first);
    if (!batch->has_tried)
        lock_queued(batch);
    return give_queued(batch);
}

void zlock_batch_finish(ZLockBatch *batch)
{
    zfeed_detach(&batch->feed);
}

bool zlock_batch_holds(const ZLockBatch *batch, Relation rel, ItemPointerData tid)
{
    return batch->holds && zscan_node_is_at(batch->feed.node, rel, tid);
}

void zlock_batch_before_page(ZLockBatch *batch, Relation rel, BlockNumber block)
{
    if (batch->is_ahead && !batch->has_tried && rel == batch->feed.node->ss_currentRelation &&
        block != ItemPointerGetBlockNumber(batch->feed.queue))
        lock_queued(batch);
}

bool zlock_batch_owes(const ZLockBatch *batch)
{
    return batch->is_ahead;
}

void zlock_batch_settle(ZLockBatch *batch)
{
    zfeed_claim_queued(&batch->feed, batch->mode, batch->wait);
}
