/*
 * Telling an index which of its entries point to rows that no snapshot can see.
 */
#include "am/callbacks.h"
#include "mvcc/read.h"

/* A bottom-up pass is speculative, so it reads few table pages. */
#define BOTTOM_UP_BLOCKS 6

/* The entries for one table block. */
typedef struct Group {
    int first;
    int count;
    int promising;
} Group;

static int compare_tids(const void *a, const void *b)
{
    return ItemPointerCompare((ItemPointer)(&((const TM_IndexDelete *)a)->tid),
                              (ItemPointer)(&((const TM_IndexDelete *)b)->tid));
}

static int compare_promise(const void *left, const void *right)
{
    const Group *a = left;
    const Group *b = right;

    if (a->promising != b->promising)
        return b->promising - a->promising;
    return a->count != b->count ? b->count - a->count : a->first - b->first;
}

static int group_by_block(TM_IndexDeleteOp *op, Group *groups)
{
    int count = 0;

    qsort(op->deltids, op->ndeltids, sizeof(TM_IndexDelete), compare_tids);
    for (int i = 0; i < op->ndeltids; i++) {
        if (i == 0 || ItemPointerGetBlockNumber(&op->deltids[i].tid) !=
                          ItemPointerGetBlockNumber(&op->deltids[i - 1].tid))
            groups[count++] = (Group){.first = i};
        groups[count - 1].count++;
        groups[count - 1].promising += op->status[op->deltids[i].id].promising;
    }
    return count;
}

/* Returns the index space that the group's dead entries take. */
static int judge_group(Relation rel, ZUndo *undo, TM_IndexDeleteOp *op, Group group, ZXid *conflict)
{
    TM_IndexDelete *entries = op->deltids + group.first;
    int freed = 0;
    ZView view;

    zview_open(&view, rel, undo, ItemPointerGetBlockNumber(&entries->tid), BUFFER_LOCK_SHARE, NULL);
    for (int i = 0; i < group.count; i++) {
        TM_IndexStatus *status = &op->status[entries[i].id];
        OffsetNumber offset = ItemPointerGetOffsetNumber(&entries[i].tid);

        if (zread_is_dead(&view, offset, zview_horizon(&view), conflict)) {
            status->knowndeletable = true;
            freed += status->freespace;
        } else if (status->knowndeletable) {
            /* Another backend's horizon was further on than ours. */
            for (int slot = 0; slot < view.nslots; slot++)
                if (zview_status(&view, &view.slots[slot]) == ZXID_COMMITTED)
                    *conflict = Max(*conflict, view.slots[slot].link.xid);
        }
    }
    zview_close(&view);
    return freed;
}

static TransactionId index_delete_tuples(Relation rel, TM_IndexDeleteOp *op)
{
    ZUndo *undo = zundo_for(rel);
    Group *groups = palloc(op->ndeltids * sizeof(Group));
    int ngroups = group_by_block(op, groups);
    ZXid conflict = 0;
    int freed = 0;

    if (op->bottomup) {
        qsort(groups, ngroups, sizeof(Group), compare_promise);
        ngroups = Min(ngroups, BOTTOM_UP_BLOCKS);
    }
    for (int i = 0; i < ngroups; i++) {
        int gain = judge_group(rel, undo, op, groups[i], &conflict);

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
    return (TransactionId)conflict;
}

void zindex_delete_callbacks(TableAmRoutine *routine)
{
    routine->index_delete_tuples = index_delete_tuples;
}
