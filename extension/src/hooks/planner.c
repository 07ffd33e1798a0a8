/*
 * Correcting what the planner learns of a zheap table: its size, and its list of indexes.
 */
#include "hooks/planner.h"

#include "am/handler.h"
#include "mvcc/overtaken.h"
#include "row/table.h"

#include "access/genam.h"
#include "access/parallel.h"
#include "access/table.h"
#include "access/xact.h"
#include "optimizer/plancat.h"
#include "tcop/pquery.h"
#include "utils/plancache.h"

/* Scanning fewer rows than this costs no more than a look into an index. */
#define FEW_ROWS 32

static get_relation_info_hook_type next_hook;
static bool has_hidden;

/*
 * A small heap table that is changed often bloats, until its index wins. Ours would be scanned for
 * ever, and each scan takes back all running changes to its pages, and may cancel SERIALIZABLE
 * transactions that an index scan would spare.
 */
static void favour_indexes(const PlannerInfo *root, RelOptInfo *info)
{
    if (info->pages < ZTABLE_NEW_BLOCKS && info->tuples >= FEW_ROWS &&
        bms_is_member((int)info->relid, root->all_result_relids))
        info->pages = ZTABLE_NEW_BLOCKS;
}

/*
 * Under READ COMMITTED a client's own statement takes a new snapshot to run, so one that has waited
 * for a REINDEX keeps its index.
 */
static void hide_new_indexes(RelOptInfo *info)
{
    ListCell *cell;

    if (!ActiveSnapshotSet() || likely(!GetActiveSnapshot()->takenDuringRecovery) ||
        (ActivePortal == NULL && !IsParallelWorker() && !IsolationUsesXactSnapshot()))
        return;
    foreach (cell, info->indexlist) {
        Relation index = index_open(lfirst_node(IndexOptInfo, cell)->indexoid, NoLock);

        if (zovertaken_by_rebuild(index, GetActiveSnapshot())) {
            info->indexlist = foreach_delete_current(info->indexlist, cell);
            has_hidden = true;
        }
        index_close(index, NoLock);
    }
}

static void correct_table(PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *info)
{
    if (next_hook)
        next_hook(root, relid, inherits, info);
    if (info->indexlist == NIL)
        return;
    Relation rel = table_open(relid, NoLock);

    if (zheap_is_table(rel)) {
        favour_indexes(root, info);
        hide_new_indexes(info);
    }
    table_close(rel, NoLock);
}

/* A transient plan would last until xmin moves, which one transaction on the primary prevents. */
void zplanner_end_transaction(void)
{
    if (unlikely(has_hidden))
        ResetPlanCache();
    has_hidden = false;
}

void zplanner_install(void)
{
    next_hook = get_relation_info_hook;
    get_relation_info_hook = correct_table;
}
