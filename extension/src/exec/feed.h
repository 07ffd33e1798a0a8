/*
 * Standing between a scan node and the node that changes or locks its rows, so that a batch can
 * have a row given later, or again. The scan's expressions must be pure; see exec/purity.h.
 */
#ifndef ZHEAP_EXEC_FEED_H
#define ZHEAP_EXEC_FEED_H

#include "page/page.h"
#include "row/tuple.h"

#include "executor/executor.h"

/* With fewer rows for each page, a batch costs more than it saves. */
#define ZFEED_CLUSTER 3

typedef struct ZFeed {
    ScanState *node;
    ExecProcNodeMtd run; /* the node's own */
    bool ended;          /* it would start afresh if it were run again */

    /* The page of the scan's last row, and the rows that it gave of that page and the one before.
     */
    BlockNumber block;
    int streak;
    int last_streak;

    /* Rows to give before the scan goes on. */
    int next;
    int count;
    ItemPointerData queue[ZPAGE_MAX_ROWS + 1];
} ZFeed;

/* Whether the node is a scan of `rel` that may be fed through. */
extern bool zfeed_suits(const PlanState *node, Relation rel);

/* What such a scan tests beside its `qual`. */
extern List *zfeed_index_conditions(const Plan *plan);

/* From now on, and until zfeed_detach, `give` is called for the node's rows. */
extern void zfeed_attach(ZFeed *feed, ScanState *node, ExecProcNodeMtd give);
extern void zfeed_detach(ZFeed *feed);

/* The table's row that the node stands on. */
static inline ZTupleSlot *zfeed_row(const ZFeed *feed)
{
    return (ZTupleSlot *)feed->node->ss_ScanTupleSlot;
}

static inline bool zscan_node_is_at(const ScanState *node, Relation rel, ItemPointerData tid)
{
    const TupleTableSlot *row = node->ss_ScanTupleSlot;

    return node->ss_currentRelation == rel && !TTS_EMPTY(row) &&
           row->tts_tid.ip_posid == tid.ip_posid &&
           ItemPointerGetBlockNumberNoCheck(&row->tts_tid) ==
               ItemPointerGetBlockNumberNoCheck(&tid);
}

static inline bool zfeed_is_clustered(const ZFeed *feed)
{
    return Max(feed->streak, feed->last_streak) >= ZFEED_CLUSTER;
}

/* Runs the scan. Returns the node's output, or NULL at the end. */
static inline TupleTableSlot *zfeed_pull(ZFeed *feed)
{
    TupleTableSlot *output = feed->ended ? NULL : feed->run(&feed->node->ps);

    feed->ended = TupIsNull(output);
    if (feed->ended)
        return NULL;
    BlockNumber block = ItemPointerGetBlockNumber(&zfeed_row(feed)->base.tts_tid);

    if (block != feed->block) {
        feed->last_streak = feed->streak;
        feed->streak = 0;
        feed->block = block;
    }
    feed->streak++;
    return output;
}

static inline void zfeed_enqueue(ZFeed *feed, ItemPointerData tid)
{
    if (feed->next == feed->count)
        feed->next = feed->count = 0;
    ZAssert(feed->count < (int)lengthof(feed->queue));
    feed->queue[feed->count++] = tid;
}

/* Reads the queue's first row again, and returns the node's output for it. */
extern TupleTableSlot *zfeed_dequeue(ZFeed *feed);

/*
 * After an error in a later row: locks the queued rows one by one, for the waits and errors that
 * heap would have had first.
 */
extern void zfeed_claim_queued(ZFeed *feed, LockTupleMode mode, LockWaitPolicy wait);

/* The node's output for a row that the caller has put in zfeed_row. */
extern TupleTableSlot *zfeed_project(ZFeed *feed);

#endif
