/*
 * Judging whether a recheck is sure to pass, and reading the row for it.
 */
#include "exec/recheck.h"

#include "exec/ctid_tests.h"
#include "exec/feed.h"
#include "exec/purity.h"
#include "row/fetch.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/timestamp.h"

/* An older statement takes the lock. So it keeps its place in the line, and cannot starve. */
#define PATIENCE_MS 5

/* The statement's only scan, if it stands on the row, and nothing else runs before the update. */
static ScanState *plain_scan(const QueryDesc *query, Relation rel, ItemPointerData tid)
{
    if (query == NULL || !IsA(query->planstate, ModifyTableState) ||
        query->operation != CMD_UPDATE || query->plannedstmt->subplans != NIL ||
        rel->rd_rel->relispartition ||
        TimestampDifferenceExceeds(GetCurrentStatementStartTimestamp(), GetCurrentTimestamp(),
                                   PATIENCE_MS))
        return NULL;
    const ModifyTableState *node = (ModifyTableState *)query->planstate;
    const ResultRelInfo *target = node->resultRelInfo;
    ScanState *scan = (ScanState *)outerPlanState(node);

    return node->mt_nrels == 1 && target->ri_RelationDesc == rel &&
                   target->ri_oldTupleSlot != NULL && target->ri_WithCheckOptions == NIL &&
                   (target->ri_TrigDesc == NULL || !target->ri_TrigDesc->trig_update_before_row) &&
                   zfeed_suits(&scan->ps, rel) && zscan_node_is_at(scan, rel, tid) &&
                   !zctid_is_named(query->plannedstmt) && !zpurity_table_may_tell(rel)
               ? scan
               : NULL;
}

/* Whether the scan's conditions read the same values in `newest` as in the row that has passed. */
static bool is_sure_to_pass(const ScanState *scan, TupleTableSlot *newest)
{
    const Scan *plan = (const Scan *)scan->ps.plan;
    Bitmapset *columns = NULL;
    bool is_same = true;

    pull_varattnos((Node *)plan->plan.qual, plan->scanrelid, &columns);
    pull_varattnos((Node *)zfeed_index_conditions(&plan->plan), plan->scanrelid, &columns);
    for (int member = -1; is_same && (member = bms_next_member(columns, member)) >= 0;) {
        int column = member + FirstLowInvalidHeapAttributeNumber;
        bool was_null;
        bool is_null;

        if (column <= 0)
            return false;
        const CompactAttribute *att = TupleDescCompactAttr(newest->tts_tupleDescriptor, column - 1);
        Datum old = slot_getattr(scan->ss_ScanTupleSlot, column, &was_null);
        Datum value = slot_getattr(newest, column, &is_null);

        is_same = was_null == is_null &&
                  (is_null || datumIsEqual(old, value, att->attbyval, att->attlen));
    }
    bms_free(columns);
    return is_same;
}

bool zrecheck_without_lock(ZRecheck *recheck, const QueryDesc *query, const ZWriter *writer,
                           ZGrip grip, TupleTableSlot *slot)
{
    ItemPointerData tid = grip.tid;
    const ScanState *scan = plain_scan(query, writer->rel, tid);

    recheck->old_row = NULL;
    if (scan == NULL)
        return false;
    bool is_newer =
        zgrip_take(writer, &grip) == TM_Ok && grip.traversed && ItemPointerEquals(&grip.tid, &tid);

    if (is_newer) {
        zfetch_store(writer->rel, tid, grip.version, slot);
        recheck->as_of = zpage_tail(grip.view.page)->changes;
    }
    zgrip_release(&grip);
    if (!is_newer || !is_sure_to_pass(scan, slot))
        return false;
    recheck->old_row =
        ExecCopySlot(((ModifyTableState *)query->planstate)->resultRelInfo->ri_oldTupleSlot, slot);
    return true;
}
