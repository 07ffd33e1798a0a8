/*
 * Setting a plan's scans up to remember and test ctids, and judging the rows that it locks.
 */
#include "exec/ctids.h"

#include "exec/scan_watch.h"

#include "access/parallel.h"
#include "nodes/nodeFuncs.h"

static Index table_of(const ScanState *node)
{
    return ((const Scan *)node->ps.plan)->scanrelid;
}

/* What a statement does with the ctids of one family. */
typedef struct Uses {
    bool is_known;
    ZCtidFlow flow;
    ZCtidTest test;
} Uses;

typedef struct Survey {
    const ZFamilies *families;
    List *scans; /* of zheap tables whose ctid the statement names */
    Uses *uses;  /* by family */
} Survey;

static bool find_scans(PlanState *node, void *state)
{
    Survey *survey = state;
    ScanState *scan = (ScanState *)node;

    if (zplan_scans_table(node) && ztuple_is_zheap(scan->ss_ScanTupleSlot) &&
        zctid_is_named_of(survey->families, table_of(scan)))
        survey->scans = lappend(survey->scans, scan);
    return planstate_tree_walker(node, find_scans, survey);
}

/*
 * Whether another scan in the plan reads the same table's ctids. If so, those that this scan is
 * tested for may be of this very snapshot, and not saved ones.
 */
static bool has_rival(const List *scans, const ScanState *node)
{
    ListCell *cell;

    foreach (cell, scans) {
        const ScanState *other = lfirst(cell);

        if (other->ss_currentRelation == node->ss_currentRelation &&
            table_of(other) != table_of(node))
            return true;
    }
    return false;
}

/* Returns whether the scan needs the session's memory. */
static bool watch_scan(const QueryDesc *query, Survey *survey, ScanState *scan)
{
    Uses *uses = &survey->uses[zfamily_of(survey->families, table_of(scan))];

    if (!uses->is_known) {
        uses->flow = zctid_flow_of(query, survey->families, table_of(scan));
        if (zsaved_in_use)
            uses->test = zctid_test_of(query->planstate, survey->families, table_of(scan));
        uses->is_known = true;
    }
    ZCtidFlow flow = uses->flow;
    ZCtidTest test = uses->test;

    if (test.source == ZCTIDS_MADE_UP ||
        (test.source == ZCTIDS_FROM_TABLE && has_rival(survey->scans, scan)))
        test.weight = ZCTID_UNTESTED;
    if (!zctid_flows(flow) && test.weight == ZCTID_UNTESTED)
        return false;
    ZScanWatch *watch = zscan_watch(scan);

    watch->flow = flow;
    watch->test = test;
    return true;
}

void zctid_prepare_plan(ZStatement *statement)
{
    QueryDesc *query = statement->query;

    if (likely(!zctid_is_named(query->plannedstmt)) || IsParallelWorker())
        return;
    MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
    ZFamilies *families = zfamilies_of(query->plannedstmt);
    Survey survey = {families, NIL, palloc0(families->count * sizeof(Uses))};
    bool watched = false;
    ListCell *cell;

    find_scans(query->planstate, &survey);
    statement->written_ctids = zctid_flow_of_written(query, families);
    foreach (cell, survey.scans)
        watched |= watch_scan(query, &survey, lfirst(cell));
    /* Workers do not share the session's memory, so the plan runs without them. */
    if (watched && query->plannedstmt->parallelModeNeeded) {
        query->plannedstmt =
            memcpy(palloc(sizeof(PlannedStmt)), query->plannedstmt, sizeof(PlannedStmt));
        query->plannedstmt->parallelModeNeeded = false;
    }
    MemoryContextSwitchTo(caller);
}

/* The node that has had a row locked into `slot`, and the range table entry that it did so for. */
typedef struct LockSearch {
    const TupleTableSlot *slot;
    PlanState *node;
    Index table;
} LockSearch;

static bool rechecks_in(LockSearch *search, PlanState *node, const EPQState *recheck, Index table)
{
    search->node = node;
    search->table = table;
    return recheck->relsubs_slot[table - 1] == search->slot;
}

static bool find_locker(PlanState *node, void *state)
{
    LockSearch *search = state;
    ListCell *cell;

    if (IsA(node, LockRowsState)) {
        foreach (cell, ((LockRowsState *)node)->lr_arowMarks)
            if (rechecks_in(search, node, &((LockRowsState *)node)->lr_epqstate,
                            ((ExecAuxRowMark *)lfirst(cell))->rowmark->rti))
                return true;
    } else if (IsA(node, ModifyTableState)) {
        const ModifyTableState *writer = (ModifyTableState *)node;

        for (const ResultRelInfo *target = writer->resultRelInfo;
             target < writer->resultRelInfo + writer->mt_nrels; target++)
            if (rechecks_in(search, node, &writer->mt_epqstate, target->ri_RangeTableIndex) ||
                target->ri_TrigOldSlot == search->slot || target->ri_oldTupleSlot == search->slot)
                return true;
    }
    return planstate_tree_walker(node, find_locker, search);
}

bool zctid_accepts_locked(const ZStatement *statement, Relation rel, TupleTableSlot *slot,
                          bool is_newer)
{
    const QueryDesc *query = statement->query;
    LockSearch search = {slot};

    if (!ztuple_is_zheap(slot))
        return true;
    ZImage image = ((ZTupleSlot *)slot)->deform.image;

    if (is_newer && query != NULL && zctid_is_named(query->plannedstmt) &&
        find_locker(query->planstate, &search)) {
        ZFamilies *families = zfamilies_of(query->plannedstmt);
        ZCtidWeight test = zctid_test_of(search.node, families, search.table).weight;

        if (test == ZCTID_OPTIONAL)
            zscan_watch_refuse_optional(rel);
        /* SELECT ... FOR UPDATE gives this version in place of the one that its scan gave. */
        if (test == ZCTID_UNTESTED && IsA(search.node, LockRowsState))
            zsaved_remember(rel, slot->tts_tid, image,
                            zctid_flow_of(query, families, search.table));
        pfree(families);
        if (test == ZCTID_REQUIRED)
            return false;
    }
    /* A BEFORE trigger is about to be given OLD.ctid. */
    if (unlikely(zsaved_in_use) && query != NULL && query->operation != CMD_SELECT &&
        rel->trigdesc != NULL &&
        (rel->trigdesc->trig_update_before_row || rel->trigdesc->trig_delete_before_row))
        zsaved_refresh(rel, slot->tts_tid, image);
    return true;
}
