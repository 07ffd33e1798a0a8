/*
 * Visiting the table pages of an index page's entries, to find the dead ones.
 */
#include "index/delete.h"

#include "index/entries.h"
#include "mvcc/overtaken.h"
#include "wal/log.h"

/* A bottom-up pass is speculative, so it reads few table pages. */
#define BOTTOM_UP_BLOCKS 6

/* The entries for one table block. */
typedef struct BlockEntries {
    int first;
    int count;
    int promising;
} BlockEntries;

static int compare_promise(const void *left, const void *right)
{
    const BlockEntries *a = left;
    const BlockEntries *b = right;

    if (a->promising != b->promising)
        return b->promising - a->promising;
    return a->count != b->count ? b->count - a->count : a->first - b->first;
}

static int group_by_block(TM_IndexDeleteOp *op, BlockEntries *groups)
{
    int count = 0;

    qsort(op->deltids, op->ndeltids, sizeof(TM_IndexDelete), ztid_compare);
    for (int i = 0; i < op->ndeltids; i++) {
        if (i == 0 || ItemPointerGetBlockNumber(&op->deltids[i].tid) !=
                          ItemPointerGetBlockNumber(&op->deltids[i - 1].tid))
            groups[count++] = (BlockEntries){.first = i};
        groups[count - 1].count++;
        groups[count - 1].promising += op->status[op->deltids[i].id].promising;
    }
    return count;
}

/* Returns the index space that the group's dead entries take. */
static int judge_group(Relation rel, ZUndo *undo, TM_IndexDeleteOp *op, const ZIndexShape *shape,
                       BlockEntries group, ZXid *conflict)
{
    ZAssert(group.count > 0 && group.first + group.count <= op->ndeltids);
    TM_IndexDelete *entries = op->deltids + group.first;
    int freed = 0;
    ZView view;

    zview_open(&view, rel, undo, ItemPointerGetBlockNumber(&entries->tid), BUFFER_LOCK_SHARE, NULL);
    bool any_deletable = false;

    for (int i = 0; i < group.count; i++) {
        TM_IndexStatus *status = &op->status[entries[i].id];

        if (zentry_is_dead(&view, shape, entries[i].tid, zview_horizon(&view), ZEFFORT_CLEANUP,
                           conflict, NULL)) {
            status->knowndeletable = true;
            freed += status->freespace;
        } else if (status->knowndeletable) {
            /* Another backend's horizon was further on than ours. */
            for (int slot = 0; slot < view.nslots; slot++)
                if (zview_status(&view, &view.slots[slot]) == ZXID_COMMITTED)
                    *conflict = Max(*conflict, view.slots[slot].link.xid);
        }
        any_deletable |= status->knowndeletable;
    }
    if (any_deletable)
        zlog_cleanup(undo, zovertaken_bound(&view));
    zview_close(&view);
    return freed;
}

TransactionId zindex_find_deletable(Relation rel, TM_IndexDeleteOp *op)
{
    ZUndo *undo = zundo_for(rel);
    BlockEntries *groups = palloc(op->ndeltids * sizeof(BlockEntries));
    int ngroups = group_by_block(op, groups);
    ZXid conflict = 0;
    int freed = 0;
    ZIndexShape shape;

    zindex_shape(op->irel, &shape);
    if (op->bottomup) {
        qsort(groups, ngroups, sizeof(BlockEntries), compare_promise);
        ngroups = Min(ngroups, BOTTOM_UP_BLOCKS);
    }
    for (int i = 0; i < ngroups; i++) {
        int gain = judge_group(rel, undo, op, &shape, groups[i], &conflict);

        freed += gain;
        if (op->bottomup && (gain == 0 || freed >= op->bottomupfreespace))
            break;
    }
    pfree(groups);

    /* The index looks at the remaining entries only, and expects the last to be deletable. */
    int kept = 0;

    for (int i = 0; i < op->ndeltids; i++)
        if (op->status[op->deltids[i].id].knowndeletable)
            op->deltids[kept++] = op->deltids[i];
    op->ndeltids = kept;
    return zxid_as_conflict(conflict);
}
