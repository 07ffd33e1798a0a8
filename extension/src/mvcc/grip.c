/*
 * Judging a row's history as heap would judge its header, and waiting for whoever is in the way.
 */
#include "mvcc/grip.h"

#include "mvcc/gather.h"
#include "mvcc/key_share.h"
#include "mvcc/own.h"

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

static const Verdict granted = {.step = STEP_DONE, .result = TM_Ok};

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

static Verdict finish(ZGrip *grip, TM_Result result, const ZEvent *event)
{
    grip->failure.ctid = event && event->op == ZOP_MOVE ? event->moved_to : grip->tid;
    grip->failure.xmax = event ? (TransactionId)event->xid : InvalidTransactionId;
    grip->failure.cmax = result == TM_SelfModified ? event->cid : InvalidCommandId;
    return (Verdict){.step = STEP_DONE, .result = result};
}

static Verdict wait_on(const ZEvent *event, bool passed, bool queue)
{
    return (Verdict){
        .step = STEP_WAIT, .blocker = event->xid, .queue = queue && !passed, .passed = passed};
}

static Verdict follow_move(const ZEvent *move)
{
    ZAssert(move->op == ZOP_MOVE);
    ItemPointerData next = move->moved_to;

    if (ItemPointerIndicatesMovedPartitions(&next))
        ereport(
            ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("tuple to be locked was already moved to another partition due to concurrent "
                   "update"));
    return (Verdict){.step = STEP_FOLLOW, .next = next};
}

/*
 * Goes through the changes since the version that is meant, oldest first. Returns true, with a
 * verdict, at the first one that is in the way.
 */
static bool judge_changes(ZGrip *grip, const ZMisses *misses, Verdict *verdict)
{
    verdict->passed = grip->mover != 0;
    for (int i = misses->count - 1; i >= 0; i--) {
        const ZMiss *miss = &misses->changes[i];
        const ZEvent *event = &miss->event;
        bool passable = event->status == ZXID_MINE ? verdict->passed
                        : event->op == ZOP_INSERT  ? grip->mover != 0
                                                   : zmiss_keeps_key(miss, !verdict->passed);

        if (grip->mode == LockTupleKeyShare && !grip->traversed && passable) {
            verdict->passed = true;
            if (event->op == ZOP_MOVE)
                grip->passed_move = *event;
            continue;
        }

        if (event->status == ZXID_MINE && !grip->traversed) {
            *verdict =
                finish(grip, event->op == ZOP_INSERT ? TM_Invisible : TM_SelfModified, event);
        } else if (event->status == ZXID_MINE &&
                   (event->op == ZOP_INSERT || event->op == ZOP_UPDATE)) {
            /* Heap reports the command of the newest version, so go on to our last change. */
            if (i > 0)
                continue;
            *verdict = finish(grip, TM_SelfModified, event);
        } else if (event->status == ZXID_RUNNING) {
            *verdict = wait_on(event, verdict->passed && !grip->traversed, !grip->traversed);
        } else if (event->op == ZOP_DELETE) {
            *verdict = finish(grip, TM_Deleted, event);
        } else if (!grip->follow) {
            *verdict = finish(grip, TM_Updated, event);
        } else {
            grip->traversed = true;
            if (event->op != ZOP_MOVE)
                continue;
            *verdict = follow_move(event);
        }
        return true;
    }
    return false;
}

/* A foreign key check under REPEATABLE READ must not touch what the transaction cannot see. */
static Verdict crosscheck(ZGrip *grip)
{
    ZLens lens = zlens_snapshot(grip->crosscheck, zgrip_offset(grip));

    lens.cid = InvalidCommandId;
    ZHistory *history = zhistory_borrow(&grip->view, &lens);
    const ZEvent *newest = zhistory_next(history);
    Verdict verdict = newest != NULL ? finish(grip, TM_Updated, newest) : granted;

    zhistory_give_back(history);
    return verdict;
}

static Verdict judge_misses(ZGrip *grip, const ZMisses *misses)
{
    ZView *view = &grip->view;
    OffsetNumber offset = zgrip_offset(grip);
    Verdict verdict = granted;

    if (grip->choose_mode)
        grip->mode = grip->choose_mode(grip->state, zrow_image(grip->version.row));
    if (judge_changes(grip, misses, &verdict))
        return verdict;
    if (grip->passed_move.xid == 0 && zrow_is_deleted(zview_row(view, offset)))
        return finish(grip, TM_Deleted, NULL);

    const ZEvent *locker = zmisses_locker(misses, weakest_conflict[grip->mode]);
    ZEvent unwritten;

    if (grip->mode == LockTupleExclusive && zkey_share_find_other(view, offset, &unwritten) &&
        (locker == NULL || unwritten.change <= locker->change))
        locker = &unwritten;
    if (locker != NULL)
        return wait_on(locker, verdict.passed && !grip->traversed, true);
    if (grip->traversed)
        grip->version = zread_newest(view, offset);
    return granted;
}

static Verdict judge(ZGrip *grip)
{
    ZAssert(zview_is_writable(&grip->view));
    ZView *view = &grip->view;
    OffsetNumber offset = zgrip_offset(grip);
    ZLens lens =
        grip->snapshot ? zlens_snapshot(grip->snapshot, offset) : zlens_latest(grip->cid, offset);
    ZMisses misses;

    lens.weakest = grip->choose_mode ? LockTupleKeyShare : weakest_conflict[grip->mode];
    bool has_row = zgather(view, lens, &grip->version, &misses);

    /* Checked last, under the lock: a rollback may have given the line pointer to another row. */
    grip->mover_aborted = grip->mover != 0 && grip->mover >= view->mark &&
                          zxid_status(view->undo, grip->mover) == ZXID_ABORTED;
    grip->passed_move.xid = 0;
    if (!has_row)
        return grip->mover_aborted ? granted
                                   : finish(grip, grip->snapshot ? TM_Invisible : TM_Deleted, NULL);

    Verdict verdict = grip->mover_aborted ? granted : judge_misses(grip, &misses);

    return grip->crosscheck && verdict.step == STEP_DONE && verdict.result == TM_Ok
               ? crosscheck(grip)
               : verdict;
}

static void leave_queue(ZGrip *grip)
{
    if (grip->queued != NoLock)
        UnlockTuple(grip->view.rel, &grip->tid, grip->queued);
    grip->queued = NoLock;
}

/* Unlocks the page and waits. Returns false instead if that is not allowed. */
static bool wait_for(ZGrip *grip, const Verdict *verdict)
{
    Relation rel = grip->view.rel;
    TransactionId xid = (TransactionId)verdict->blocker;
    ZOwnQuery any_lock = {.offset = zgrip_offset(grip), .upto = UINT64_MAX, .locks = true};
    ZEvent held;

    /* Those in the queue may be waiting for us, so a holder must not join it. */
    bool queue = verdict->queue && grip->queued == NoLock &&
                 !zown_find(&grip->view, &any_lock, &held) &&
                 !zkey_share_is_mine(zkey_share_row(&grip->view, any_lock.offset));

    zview_unlock(&grip->view);

    ZAssert(zlock_holds_none() && !zxid_is_mine(verdict->blocker));
    if (queue) {
        if (grip->wait == LockWaitBlock)
            LockTuple(rel, &grip->tid, queue_modes[grip->mode]);
        else if (!compat_try_lock_tuple(rel, &grip->tid, queue_modes[grip->mode]))
            return false;
        grip->queued = queue_modes[grip->mode];
    }
    if (grip->wait != LockWaitBlock && !verdict->passed)
        return compat_try_wait_xact(xid);
    XactLockTableWait(xid, rel, &grip->tid,
                      verdict->passed ? XLTW_LockUpdated
                                      : (verdict->queue ? grip->purpose : XLTW_FetchUpdated));
    return true;
}

TM_Result zgrip_take(const ZWriter *writer, ZGrip *grip)
{
    ZAssert(zlock_holds_none() && grip->queued == NoLock);
    ZAssert(!grip->follow || grip->choose_mode == NULL);
    Buffer buffer = InvalidBuffer;

    ztid_require_valid(writer->rel, grip->tid);
    for (;;) {
        buffer =
            zbuffer_switch(buffer, writer->rel, ItemPointerGetBlockNumber(&grip->tid), grip->hint);
        zview_lock(&grip->view, writer->rel, writer->undo, buffer, BUFFER_LOCK_EXCLUSIVE);

        Verdict verdict = judge(grip);

        if (verdict.step == STEP_DONE)
            return verdict.result;
        if (grip->gives_up)
            return finish(grip, TM_WouldBlock, NULL).result;
        if (verdict.step == STEP_FOLLOW) {
            zview_unlock(&grip->view);
            leave_queue(grip);
            ztrail_step(&grip->trail, writer->rel, verdict.next);
            grip->tid = verdict.next;
            grip->mover = 0;
        } else if (!wait_for(grip, &verdict)) {
            if (grip->wait == LockWaitError)
                ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                        errmsg("could not obtain lock on row in relation \"%s\"",
                               RelationGetRelationName(writer->rel)));
            zlock_page(buffer, BUFFER_LOCK_SHARE, ZRANK_TABLE_PAGE);
            return finish(grip, TM_WouldBlock, NULL).result;
        }
        CHECK_FOR_INTERRUPTS();
    }
}

void zgrip_release(ZGrip *grip)
{
    zview_close(&grip->view);
    leave_queue(grip);
}
