#include "mvcc/claim.h"

#include "mvcc/rollback.h"

typedef enum Step {
    STEP_DONE,
    STEP_WAIT,
    STEP_FOLLOW
} Step;

typedef struct Verdict {
    Step step;
    TM_Result result;
    ZXid blocker;
    bool queue;  /* wait in line, on the tuple lock */
    bool passed; /* KEY SHARE has passed a change, after which heap waits whatever the policy */
    ItemPointerData next;
} Verdict;

/* The weakest mode that conflicts with each. Every stronger one does too. */
static const LockTupleMode weakest_conflict[] = {
    [LockTupleKeyShare] = LockTupleExclusive,
    [LockTupleShare] = LockTupleNoKeyExclusive,
    [LockTupleNoKeyExclusive] = LockTupleShare,
    [LockTupleExclusive] = LockTupleKeyShare,
};

/* Table lock modes with the same conflicts, for the tuple lock. */
static const LOCKMODE queue_modes[] = {
    [LockTupleKeyShare] = AccessShareLock,
    [LockTupleShare] = RowShareLock,
    [LockTupleNoKeyExclusive] = ExclusiveLock,
    [LockTupleExclusive] = AccessExclusiveLock,
};

static ZHistory *collect(ZClaim *claim)
{
    OffsetNumber offset = zclaim_offset(claim);
    ZLens lens = claim->snapshot ? zlens_snapshot(claim->snapshot, offset)
                                 : zlens_latest(claim->cid, offset);

    lens.exact = lens.locks = true;
    lens.weakest = claim->choose_mode ? LockTupleKeyShare : weakest_conflict[claim->mode];

    for (;;) {
        ZHistory *history = zhistory_collect(&claim->view, &lens, NULL);
        bool aborted = false;

        for (int i = 0; i < history->count; i++)
            aborted |= history->events[i].status == ZXID_ABORTED;
        if (!aborted)
            return history;
        /* Statuses are taken anew, because the abort may be younger than its slot's. */
        zview_load(&claim->view);
        if (!zrollback_page(&claim->view))
            zheap_damaged(claim->view.rel, claim->view.block,
                          "an aborted change to row %u lies under a live one", offset);
    }
}

static Verdict finish(ZClaim *claim, TM_Result result, const ZHistory *history, const ZEvent *event)
{
    claim->failure.ctid =
        event && event->op == ZOP_MOVE ? zevent_moved_to(history, event) : claim->tid;
    claim->failure.xmax = event ? (TransactionId)event->xid : InvalidTransactionId;
    claim->failure.cmax = result == TM_SelfModified ? event->cid : InvalidCommandId;
    return (Verdict){.step = STEP_DONE, .result = result};
}

static Verdict wait_on(const ZEvent *event, bool passed, bool queue)
{
    return (Verdict){
        .step = STEP_WAIT, .blocker = event->xid, .queue = queue && !passed, .passed = passed};
}

static Verdict follow_move(const ZHistory *history, const ZEvent *move)
{
    ItemPointerData next = zevent_moved_to(history, move);

    if (ItemPointerIndicatesMovedPartitions(&next))
        ereport(
            ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("tuple to be locked was already moved to another partition due to concurrent "
                   "update"));
    return (Verdict){.step = STEP_FOLLOW, .next = next};
}

static bool has_later_change(const ZHistory *history, const ZEvent *event)
{
    while (event-- > history->events)
        if (event->op != ZOP_LOCK)
            return true;
    return false;
}

/* Goes through the changes since the version that is meant. The oldest one in the way decides. */
static bool judge_changes(ZClaim *claim, const ZHistory *history, Verdict *verdict)
{
    ZXid exclusive_holder = 0;
    verdict->passed = claim->mover != 0;
    for (const ZEvent *event = history->events + history->count; event-- > history->events;) {
        if (event->op == ZOP_LOCK) {
            if (event->mode == LockTupleExclusive)
                exclusive_holder = event->top;
            continue;
        }

        /* As on heap, an update under FOR UPDATE counts as one of the key. */
        bool keeps_key = event->mode != LockTupleExclusive && event->top != exclusive_holder;
        bool passable = event->status == ZXID_MINE ? verdict->passed
                        : event->op == ZOP_INSERT  ? claim->mover != 0
                                                   : keeps_key;

        if (claim->mode == LockTupleKeyShare && !claim->traversed && passable) {
            verdict->passed = true;
            if (event->op == ZOP_MOVE) {
                claim->passed_move = *event;
                claim->moved_to = zevent_moved_to(history, event);
            }
            continue;
        }

        if (event->status == ZXID_MINE && !claim->traversed) {
            *verdict = finish(claim, event->op == ZOP_INSERT ? TM_Invisible : TM_SelfModified,
                              history, event);
        } else if (event->status == ZXID_MINE &&
                   (event->op == ZOP_INSERT || event->op == ZOP_UPDATE)) {
            /* On the way to the newest version, it is that version's command that counts. */
            if (has_later_change(history, event))
                continue;
            *verdict = finish(claim, TM_SelfModified, history, event);
        } else if (event->status == ZXID_RUNNING) {
            *verdict = wait_on(event, verdict->passed && !claim->traversed, !claim->traversed);
        } else if (event->op == ZOP_DELETE) {
            *verdict = finish(claim, TM_Deleted, history, event);
        } else if (!claim->follow) {
            *verdict = finish(claim, TM_Updated, history, event);
        } else {
            claim->traversed = true;
            if (event->op != ZOP_MOVE)
                continue;
            *verdict = follow_move(history, event);
        }
        return true;
    }
    return false;
}

/* A foreign key check under REPEATABLE READ must not touch what the transaction cannot see. */
static Verdict crosscheck(ZClaim *claim)
{
    ZLens lens = zlens_snapshot(claim->crosscheck, zclaim_offset(claim));

    lens.cid = InvalidCommandId;
    ZHistory *history = zhistory_collect(&claim->view, &lens, NULL);

    if (history->count > 0)
        return finish(claim, TM_Updated, history, &history->events[0]);
    return (Verdict){.step = STEP_DONE, .result = TM_Ok};
}

static Verdict judge(ZClaim *claim)
{
    ZView *view = &claim->view;
    OffsetNumber offset = zclaim_offset(claim);
    bool present = zpage_has_row(view->page, offset);
    ZHistory *history = present ? collect(claim) : NULL;
    Verdict verdict = {.step = STEP_DONE, .result = TM_Ok};

    /* Checked last, under the lock: a rollback may have given the line pointer to another row. */
    claim->mover_aborted = claim->mover != 0 && claim->mover >= view->mark &&
                           zxid_status(view->undo, claim->mover) == ZXID_ABORTED;
    claim->passed_move.xid = 0;
    if (claim->mover_aborted)
        return verdict;
    if (!present)
        return finish(claim, claim->snapshot ? TM_Invisible : TM_Deleted, NULL, NULL);

    claim->version = zread_before(view, offset, history);
    if (claim->choose_mode)
        claim->mode = claim->choose_mode(claim->state, zrow_image(claim->version.row));
    if (judge_changes(claim, history, &verdict))
        return verdict;
    if (claim->passed_move.xid == 0 && zrow_is_deleted(zview_row(view, offset)))
        return finish(claim, TM_Deleted, NULL, NULL);

    for (const ZEvent *event = history->events + history->count; event-- > history->events;)
        if (event->op == ZOP_LOCK && event->status == ZXID_RUNNING &&
            event->mode >= weakest_conflict[claim->mode])
            return wait_on(event, verdict.passed && !claim->traversed, true);

    if (claim->traversed)
        claim->version = zread_newest(view, offset);
    return claim->crosscheck ? crosscheck(claim) : verdict;
}

static void leave_queue(ZClaim *claim)
{
    if (claim->queued != NoLock)
        UnlockTuple(claim->view.rel, &claim->tid, claim->queued);
    claim->queued = NoLock;
}

/* Unlocks the page and waits. Returns false instead if that is not allowed. */
static bool wait_for(ZClaim *claim, const Verdict *verdict)
{
    Relation rel = claim->view.rel;
    TransactionId xid = (TransactionId)verdict->blocker;
    ZOwnQuery any_lock = {.offset = zclaim_offset(claim), .upto = UINT64_MAX, .locks = true};
    ZEvent held;

    /* Those in the queue may be waiting for us, so a holder must not join it. */
    bool queue = verdict->queue && claim->queued == NoLock &&
                 !zhistory_find_own(&claim->view, &any_lock, &held);

    zview_unlock(&claim->view);

    if (queue) {
        if (claim->wait == LockWaitBlock)
            LockTuple(rel, &claim->tid, queue_modes[claim->mode]);
        else if (!compat_try_lock_tuple(rel, &claim->tid, queue_modes[claim->mode]))
            return false;
        claim->queued = queue_modes[claim->mode];
    }
    if (claim->wait != LockWaitBlock && !verdict->passed)
        return compat_try_wait_xact(xid);
    XactLockTableWait(xid, rel, &claim->tid,
                      verdict->passed ? XLTW_LockUpdated
                                      : (verdict->queue ? claim->purpose : XLTW_FetchUpdated));
    return true;
}

TM_Result zclaim(const ZWriter *writer, ZClaim *claim)
{
    Buffer buffer = InvalidBuffer;

    for (;;) {
        buffer = zbuffer_switch(buffer, writer->rel, ItemPointerGetBlockNumber(&claim->tid),
                                zbuffer_scanned);
        zview_lock(&claim->view, writer->rel, writer->undo, buffer, BUFFER_LOCK_EXCLUSIVE);

        Verdict verdict = judge(claim);

        if (verdict.step == STEP_DONE)
            return verdict.result;
        if (verdict.step == STEP_FOLLOW) {
            zview_unlock(&claim->view);
            leave_queue(claim);
            ztrail_step(&claim->trail, writer->rel, verdict.next);
            claim->tid = verdict.next;
            claim->mover = 0;
        } else if (!wait_for(claim, &verdict)) {
            if (claim->wait == LockWaitError)
                ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                        errmsg("could not obtain lock on row in relation \"%s\"",
                               RelationGetRelationName(writer->rel)));
            LockBuffer(buffer, BUFFER_LOCK_SHARE);
            return finish(claim, TM_WouldBlock, NULL, NULL).result;
        }
        CHECK_FOR_INTERRUPTS();
    }
}

void zclaim_release(ZClaim *claim)
{
    zview_close(&claim->view);
    leave_queue(claim);
}
