/*
 * Reading the entries that a B-tree scan has copied from its leaf, and prefetching their rows.
 */
#include "index/lookahead.h"

#include "page/page.h"
#include "row/tag.h"
#include "shared/buffer_map.h"

#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "storage/buf_internals.h"

/* About as many waits as a processor has in flight. */
#define ENTRIES 16

typedef struct Target {
    Page page;
    OffsetNumber offset;
} Target;

/* The buffers may hold anything, and change meanwhile. What they say only leads to addresses. */
static void load_rows(Relation table, const BTScanPosItem *item, int step, int count)
{
    ZAssert(count <= ENTRIES);
    Target targets[ENTRIES];
    Target *end = targets;

    for (int i = 0; i < count; i++) {
        ItemPointerData tid = ztid_plain(item[(ptrdiff_t)i * step].heapTid);
        Buffer buffer = zbuffer_guess(table, ItemPointerGetBlockNumberNoCheck(&tid));

        if (buffer == InvalidBuffer)
            continue;
        *end = (Target){BufferGetPage(buffer), tid.ip_posid};
        __builtin_prefetch(GetBufferDescriptor(buffer - 1), 1);
        __builtin_prefetch(PageGetItemId(end->page, end->offset));
        zpage_prefetch_ends(end->page);
        end++;
    }
    for (const Target *target = targets; target < end; target++)
        zpage_prefetch_row(target->page, target->offset);
}

void zlookahead_advance(ZLookahead *ahead, IndexScanDesc scan)
{
    if (scan->indexRelation->rd_rel->relam != BTREE_AM_OID || scan->xs_want_itup ||
        RelationUsesLocalBuffers(scan->heapRelation))
        return;
    const BTScanPosData *position = &((BTScanOpaque)scan->opaque)->currPos;
    int item = position->itemIndex;
    bool is_same_leaf = ahead->leaf == position->currPage;

    ZAssert(item >= position->firstItem && item <= position->lastItem);
    if (is_same_leaf)
        ahead->is_backward = item < ahead->item;
    ahead->left = is_same_leaf ? ahead->left - abs(item - ahead->item) : 0;
    ahead->leaf = position->currPage;
    ahead->item = item;
    if (ahead->left > 0)
        return;
    ahead->left = Min(
        ENTRIES, 1 + (ahead->is_backward ? item - position->firstItem : position->lastItem - item));
    if (ahead->left > 1)
        load_rows(scan->heapRelation, &position->items[item], ahead->is_backward ? -1 : 1,
                  ahead->left);
}
