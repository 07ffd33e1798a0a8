/*
 * Making a small zheap table look as large as a bloated heap table would.
 */
#include "hooks/planner.h"

#include "am/handler.h"
#include "row/table.h"

#include "access/table.h"
#include "optimizer/plancat.h"

/* Scanning fewer rows than this costs no more than a look into an index. */
#define FEW_ROWS 32

static get_relation_info_hook_type next_hook;

/*
 * A small heap table that is changed often bloats, until its index wins. Ours would be scanned for
 * ever, and each scan takes back all running changes to its pages, and may cancel SERIALIZABLE
 * transactions that an index scan would spare.
 */
static void favour_indexes(PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *info)
{
    if (next_hook)
        next_hook(root, relid, inherits, info);
    if (info->indexlist == NIL || info->pages >= ZTABLE_NEW_BLOCKS || info->tuples < FEW_ROWS ||
        !bms_is_member((int)info->relid, root->all_result_relids))
        return;
    Relation rel = table_open(relid, NoLock);

    if (zheap_is_table(rel))
        info->pages = ZTABLE_NEW_BLOCKS;
    table_close(rel, NoLock);
}

void zplanner_install(void)
{
    next_hook = get_relation_info_hook;
    get_relation_info_hook = favour_indexes;
}
