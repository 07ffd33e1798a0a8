/*
 * Writing the past changes of copied versions, a page at a time.
 */
#include "maintain/lineage.h"

#include "mvcc/grip.h"
#include "mvcc/write.h"
#include "row/table.h"
#include "row/tag.h"

#include "utils/memutils.h"

typedef struct CopiedRow {
    ItemPointerData old_tid;
    ZSuccessor first;
} CopiedRow;

typedef struct PendingEnd {
    ItemPointerData tid;
    ZLife life;
} PendingEnd;

struct ZLineage {
    Relation target;
    MemoryContext memory;

    /* Sorted only if some move is to be resolved. */
    CopiedRow *rows;
    Size nrows;
    Size capacity;

    List *pending;
    ItemPointerData last_tid;
    ZWrite writes[2 * ZPAGE_MAX_ROWS];
};

ZLineage *zlineage_create(Relation target)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap lineage", ALLOCSET_DEFAULT_SIZES);
    ZLineage *lineage = MemoryContextAlloc(memory, sizeof(ZLineage));

    lineage->pending = NIL;
    lineage->target = target;
    lineage->memory = memory;
    lineage->nrows = 0;
    lineage->capacity = 64;
    lineage->rows = MemoryContextAlloc(memory, lineage->capacity * sizeof(CopiedRow));
    return lineage;
}

ZSuccessor zsuccessor_of(const ZVersionWalk *walk)
{
    if (walk->ended == NULL || walk->ended->op != ZOP_MOVE)
        return (ZSuccessor){.kind = ZSUCCESSOR_NONE};
    ItemPointerData tid = walk->ended->moved_to;

    return (ZSuccessor){.kind = ItemPointerIndicatesMovedPartitions(&tid) ? ZSUCCESSOR_COPIED
                                                                          : ZSUCCESSOR_MOVED,
                        .tid = tid};
}

static ZPastChange past_of(const ZEvent *event)
{
    ZAssert(event == NULL || event->status != ZXID_ABORTED);
    return event != NULL ? (ZPastChange){event->xid, event->top, event->cid} : (ZPastChange){0};
}

ZLife zlife_of(const ZVersionWalk *walk, ZSuccessor next)
{
    return (ZLife){.born = past_of(walk->born), .ended = past_of(walk->ended), .next = next};
}

static void note_row(ZLineage *lineage, ItemPointerData old_tid, ZSuccessor first)
{
    if (lineage->nrows == lineage->capacity) {
        lineage->capacity *= 2;
        lineage->rows = repalloc_huge(lineage->rows, lineage->capacity * sizeof(CopiedRow));
    }
    lineage->rows[lineage->nrows++] = (CopiedRow){old_tid, first};
}

void zlineage_note_row(ZLineage *lineage, const ZVersionWalk *walk, ZSuccessor first, ZLife *last)
{
    ItemPointerData old_tid;

    if (walk->born == NULL || walk->born->op != ZOP_INSERT)
        return;
    ItemPointerSet(&old_tid, walk->page->view.block, walk->offset);
    if (first.kind == ZSUCCESSOR_BEFORE)
        last->old_tid = old_tid;
    else
        note_row(lineage, old_tid, first);
}

static ZWrite in_name_of(ZPastChange author, ZOp op, LockTupleMode mode, ItemPointerData tid)
{
    return (ZWrite){.op = op,
                    .mode = mode,
                    .offset = ItemPointerGetOffsetNumber(&tid),
                    .author = ZAUTHOR_PAST,
                    .xid = author.xid,
                    .top = author.top,
                    .cid = author.cid,
                    .is_first = op == ZOP_INSERT};
}

/* The result points into `life`. */
static ZWrite end_of(const ZLife *life, ItemPointerData tid)
{
    ZAssert(life->next.kind == ZSUCCESSOR_NONE || life->next.kind == ZSUCCESSOR_COPIED);
    bool goes_on = life->next.kind == ZSUCCESSOR_COPIED;
    ZWrite write = in_name_of(life->ended, goes_on ? ZOP_MOVE : ZOP_DELETE,
                              goes_on ? life->next.mode : LockTupleExclusive, tid);

    write.payload = (const char *)&life->next.tid;
    write.payload_len = goes_on ? sizeof(ItemPointerData) : 0;
    write.is_first = life->born.xid == 0;
    return write;
}

static void write_page(ZLineage *lineage, BlockNumber block, const ZWrite *writes, int count)
{
    ZWriter writer = ztable_writer(lineage->target, FirstCommandId, NULL);
    ZView view;

    zview_open(&view, writer.rel, writer.undo, block, BUFFER_LOCK_EXCLUSIVE, NULL);
    zwrite_many(&writer, &view, writes, count);
    zview_close(&view);
}

static void postpone_end(ZLineage *lineage, const ZLife *life, ItemPointerData tid)
{
    MemoryContext caller = MemoryContextSwitchTo(lineage->memory);
    PendingEnd *end = palloc(sizeof(PendingEnd));

    *end = (PendingEnd){tid, *life};
    lineage->pending = lappend(lineage->pending, end);
    MemoryContextSwitchTo(caller);
}

/* Adds up to two writes, and returns the end of the list. */
static ZWrite *plan_life(ZLineage *lineage, ZLife *life, ItemPointerData tid, ZWrite *to)
{
    if (life->next.kind == ZSUCCESSOR_BEFORE)
        life->next = (ZSuccessor){ZSUCCESSOR_COPIED, lineage->last_tid, life->next.mode};
    if (life->born.xid != 0)
        *to++ = in_name_of(life->born, ZOP_INSERT, LockTupleNoKeyExclusive, tid);
    if (life->next.kind == ZSUCCESSOR_MOVED)
        postpone_end(lineage, life, tid);
    else if (life->ended.xid != 0)
        *to++ = end_of(life, tid);
    if (ItemPointerIsValid(&life->old_tid))
        note_row(lineage, life->old_tid, (ZSuccessor){.kind = ZSUCCESSOR_COPIED, .tid = tid});
    lineage->last_tid = tid;
    return to;
}

void zlineage_write(ZLineage *lineage, ZLife *lives, const ItemPointerData *tids, int count)
{
    for (int i = 0; i < count;) {
        BlockNumber block = ItemPointerGetBlockNumber(&tids[i]);
        ZWrite *end = lineage->writes;

        for (; i < count && ItemPointerGetBlockNumber(&tids[i]) == block; i++)
            end = plan_life(lineage, &lives[i], tids[i], end);
        ZAssert(end <= lineage->writes + lengthof(lineage->writes));
        if (end > lineage->writes)
            write_page(lineage, block, lineage->writes, (int)(end - lineage->writes));
    }
}

/* A successor that is not found became visible to all meanwhile, and so did the move to it. */
static ZSuccessor resolve(ZLineage *lineage, ZSuccessor next)
{
    ZTrail trail = {0};

    while (next.kind == ZSUCCESSOR_MOVED) {
        const CopiedRow *row =
            bsearch(&next.tid, lineage->rows, lineage->nrows, sizeof(CopiedRow), ztid_compare);
        LockTupleMode mode = next.mode;

        CHECK_FOR_INTERRUPTS();
        ztrail_step(&trail, lineage->target, next.tid);
        next = row ? row->first : (ZSuccessor){.kind = ZSUCCESSOR_NONE};
        next.mode = Max(next.mode, mode);
    }
    return next;
}

void zlineage_finish(ZLineage *lineage)
{
    ListCell *cell;

    if (lineage->pending != NIL)
        qsort(lineage->rows, lineage->nrows, sizeof(CopiedRow), ztid_compare);
    foreach (cell, lineage->pending) {
        PendingEnd *end = lfirst(cell);

        end->life.next = resolve(lineage, end->life.next);
        ZWrite write = end_of(&end->life, end->tid);

        write_page(lineage, ItemPointerGetBlockNumber(&end->tid), &write, 1);
    }
    MemoryContextDelete(lineage->memory);
}
