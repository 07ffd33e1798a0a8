/*
 * Telling SERIALIZABLE what a snapshot has read, and whose changes it has missed.
 */
#ifndef ZHEAP_MVCC_SERIALIZABLE_H
#define ZHEAP_MVCC_SERIALIZABLE_H

#include "mvcc/events.h"
#include "mvcc/view.h"

#include "storage/predicate.h"

static inline void zserializable_report_writer(Relation rel, Snapshot snapshot, TransactionId top)
{
    if (TransactionIdFollowsOrEquals(top, TransactionXmin))
        CheckForSerializableConflictOut(rel, top, snapshot);
}

/* Returns the transaction reported, so that a run of its changes is reported once. */
static inline ZXid zserializable_report_missed(ZView *view, Snapshot snapshot, const ZEvent *event,
                                               ZXid reported)
{
    if (event->status == ZXID_MINE || event->status == ZXID_ABORTED || event->top == reported)
        return reported;
    zserializable_report_writer(view->rel, snapshot, (TransactionId)event->top);
    return event->top;
}

/* A writer must find this lock unless we have found its change. So keep the page locked between. */
static inline void zserializable_report_read(ZView *view, Snapshot snapshot, OffsetNumber offset)
{
    ItemPointerData tid;

    ItemPointerSet(&tid, view->block, offset);
    PredicateLockTID(view->rel, &tid, snapshot, InvalidTransactionId);
}

static inline bool zserializable_applies(ZView *view, Snapshot snapshot)
{
    return snapshot != NULL && CheckForSerializableConflictOutNeeded(view->rel, snapshot);
}

#endif
