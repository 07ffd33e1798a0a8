/*
 * What the planner is told of a table's size.
 */
#include "am/callbacks.h"
#include "am/options.h"
#include "page/page.h"

#include "access/table.h"
#include "optimizer/plancat.h"

/* The planner takes a heap table that was never vacuumed to have at least so many. */
#define ASSUMED_BLOCKS 10

/* Scanning fewer rows than this costs no more than a look into an index. */
#define FEW_ROWS 32

static get_relation_info_hook_type next_hook;

static void estimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                          double *all_visible)
{
    /* The guess for a new table is arbitrary, so let it be heap's, and give the same plans. */
    if (rel->rd_rel->reltuples < 0 && RelationGetNumberOfBlocks(rel) < ASSUMED_BLOCKS) {
        GetHeapamTableAmRoutine()->relation_estimate_size(rel, widths, pages, rows, all_visible);
        return;
    }
    table_block_relation_estimate_size(rel, widths, pages, rows, all_visible,
                                       ZPAGE_NEED(ZIMAGE_HEADER),
                                       ZPAGE_CAPACITY(ZPAGE_DEFAULT_SLOTS));
    if (rel->rd_rel->reltuples < 0)
        *rows = Min(*rows,
                    (double)*pages * (zoptions_of(rel).dense ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS));
}

/*
 * A small heap table that is changed often bloats, until its index wins. Ours would be scanned for
 * ever, and each scan takes back all running changes to its pages, and may cancel SERIALIZABLE
 * transactions that an index scan would spare.
 */
static void favour_indexes(PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *info)
{
    if (next_hook)
        next_hook(root, relid, inherits, info);
    if (info->indexlist == NIL || info->pages >= ASSUMED_BLOCKS || info->tuples < FEW_ROWS ||
        !bms_is_member((int)info->relid, root->all_result_relids))
        return;
    Relation rel = table_open(relid, NoLock);

    if (rel->rd_tableam == zheap_routine())
        info->pages = ASSUMED_BLOCKS;
    table_close(rel, NoLock);
}

void zplanning_install(void)
{
    next_hook = get_relation_info_hook;
    get_relation_info_hook = favour_indexes;
}

void zplanning_callbacks(TableAmRoutine *routine)
{
    routine->relation_estimate_size = estimate_size;
}
