/*
 * Running a watched scan node, and filtering or noting the rows that it gives.
 */
#include "exec/scan_watch.h"

#include "exec/saved_tids.h"
#include "exec/statement.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

static void note_queued(TupleTableSlot *slot)
{
    zreorder_note(((ZTupleSlot *)slot)->watch->reorder);
}

static void restore_queued(TupleTableSlot *slot)
{
    zreorder_restore(((ZTupleSlot *)slot)->watch->reorder);
}

static const ZTupleObserver reordering = {note_queued, restore_queued};

void zscan_watch_refuse_optional(Relation rel)
{
    ereport(
        ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
        errmsg("could not serialize access due to concurrent update"),
        errdetail("A row of zheap table \"%s\" has changed and kept its ctid, and the statement "
                  "picks rows both by ctid and otherwise.",
                  RelationGetRelationName(rel)));
    pg_unreachable();
}

/* Whether the node is a scan that stands on the row, in a statement that names ctids. */
static bool stands_on(PlanState *node, void *state)
{
    const ZTupleSlot *wanted = state;
    const TupleTableSlot *slot =
        zplan_scans_table(node) ? ((ScanState *)node)->ss_ScanTupleSlot : NULL;

    if (slot != NULL && ztuple_is_zheap(slot) && !TTS_EMPTY(slot) &&
        slot->tts_tableOid == wanted->base.tts_tableOid &&
        ItemPointerEquals(unconstify(ItemPointerData *, &slot->tts_tid),
                          unconstify(ItemPointerData *, &wanted->base.tts_tid)))
        return zimage_equals(((const ZTupleSlot *)slot)->deform.image, wanted->deform.image);
    return planstate_tree_walker(node, stands_on, state);
}

/* A scan calls a function with a row's ctid before the row comes out of it, to be remembered. */
static bool is_given_by_caller(ZTupleSlot *row)
{
    for (const ZStatement *outer = zstatement_current()->outer; outer != NULL; outer = outer->outer)
        if (outer->query != NULL && zctid_is_named(outer->query->plannedstmt) &&
            stands_on(outer->query->planstate, row))
            return true;
    return false;
}

/* Asks the scan's conditions again, as if the row had a ctid that nothing equals. */
static bool qualifies_otherwise(PlanState *node, TupleTableSlot *slot)
{
    OffsetNumber offset = slot->tts_tid.ip_posid;

    slot->tts_tid.ip_posid = MaxOffsetNumber;
    bool qualifies = ExecQual(node->qual, node->ps_ExprContext);

    slot->tts_tid.ip_posid = offset;
    return qualifies;
}

static bool passes_test(PlanState *node, ZTupleSlot *row, ZCtidTest test)
{
    Relation rel = ((ScanState *)node)->ss_currentRelation;

    if (test.weight == ZCTID_UNTESTED ||
        zsaved_matches(rel, row->base.tts_tid, row->deform.image, test.source) ||
        is_given_by_caller(row))
        return true;
    if (test.weight == ZCTID_OPTIONAL && !test.is_local)
        zscan_watch_refuse_optional(rel);
    return test.weight == ZCTID_OPTIONAL && qualifies_otherwise(node, &row->base);
}

static TupleTableSlot *run_watched(PlanState *node)
{
    ZTupleSlot *row = (ZTupleSlot *)((ScanState *)node)->ss_ScanTupleSlot;
    const ZScanWatch *watch = row->watch;

    for (;;) {
        /* Only while the node runs, because its parents take copies of its row too. */
        row->observer = watch->reorder ? &reordering : NULL;
        TupleTableSlot *result = watch->run(node);

        row->observer = NULL;
        if (TupIsNull(result))
            return result;
        if (passes_test(node, row, watch->test)) {
            zsaved_remember(((ScanState *)node)->ss_currentRelation, row->base.tts_tid,
                            row->deform.image, watch->flow);
            return result;
        }
        InstrCountFiltered1(node, 1);
    }
}

ZScanWatch *zscan_watch(ScanState *node)
{
    ZTupleSlot *row = (ZTupleSlot *)node->ss_ScanTupleSlot;

    ZAssert(ztuple_is_zheap(&row->base));
    if (row->watch == NULL) {
        row->watch = MemoryContextAllocZero(node->ps.state->es_query_cxt, sizeof(ZScanWatch));
        row->watch->run = node->ps.ExecProcNodeReal;
        ExecSetExecProcNode(&node->ps, run_watched);
    }
    return row->watch;
}
