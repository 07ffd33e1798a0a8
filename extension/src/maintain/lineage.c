/*
 * Writing the end of each copied version, once its successor's new place is known.
 */
#include "maintain/lineage.h"

#include "mvcc/grip.h"
#include "row/table.h"

#include "utils/memutils.h"

typedef struct CopiedRow {
    ItemPointerData old_tid;
    ZSuccessor first;
} CopiedRow;

typedef struct PendingEnd {
    ItemPointerData tid;
    ZEvent ended;
    ZSuccessor next;
} PendingEnd;

struct ZLineage {
    Relation target;
    MemoryContext memory;
    HTAB *rows;
    List *pending;
};

ZLineage *zlineage_create(Relation target)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap lineage", ALLOCSET_DEFAULT_SIZES);
    HASHCTL control = {
        .keysize = sizeof(ItemPointerData), .entrysize = sizeof(CopiedRow), .hcxt = memory};
    ZLineage *lineage = MemoryContextAllocZero(memory, sizeof(ZLineage));

    lineage->target = target;
    lineage->memory = memory;
    lineage->rows =
        hash_create("zheap copied rows", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    return lineage;
}

ZWrite zwrite_in_name_of(const ZEvent *event)
{
    ZAssert(event == NULL || event->status != ZXID_ABORTED);
    if (event == NULL)
        return (ZWrite){.author = ZAUTHOR_NOBODY};
    return (ZWrite){
        .author = ZAUTHOR_PAST, .xid = event->xid, .top = event->top, .cid = event->cid};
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

static void write_end(ZLineage *lineage, const PendingEnd *end)
{
    ZAssert(end->next.kind != ZSUCCESSOR_MOVED);
    ZWriter writer = ztable_writer(lineage->target, FirstCommandId, NULL);
    ZWrite write = zwrite_in_name_of(&end->ended);
    bool goes_on = end->next.kind == ZSUCCESSOR_COPIED;
    ZView view;

    write.op = goes_on ? ZOP_MOVE : ZOP_DELETE;
    write.mode = goes_on ? end->next.mode : LockTupleExclusive;
    write.offset = ItemPointerGetOffsetNumber(&end->tid);
    write.payload = (const char *)&end->next.tid;
    write.payload_len = goes_on ? sizeof(ItemPointerData) : 0;
    zview_open(&view, writer.rel, writer.undo, ItemPointerGetBlockNumber(&end->tid),
               BUFFER_LOCK_EXCLUSIVE, NULL);
    zwrite(&writer, &view, &write);
    zview_close(&view);
}

void zlineage_end_version(ZLineage *lineage, ItemPointerData tid, const ZEvent *ended,
                          ZSuccessor next)
{
    PendingEnd end = {tid, *ended, next};

    if (next.kind != ZSUCCESSOR_MOVED) {
        write_end(lineage, &end);
        return;
    }
    MemoryContext caller = MemoryContextSwitchTo(lineage->memory);

    lineage->pending = lappend(lineage->pending, memcpy(palloc(sizeof(end)), &end, sizeof(end)));
    MemoryContextSwitchTo(caller);
}

void zlineage_note_row(ZLineage *lineage, const ZVersionWalk *walk, ZSuccessor first)
{
    ItemPointerData old_tid;

    if (walk->born == NULL || walk->born->op != ZOP_INSERT)
        return;
    ItemPointerSet(&old_tid, walk->page->view.block, walk->offset);
    ((CopiedRow *)hash_search(lineage->rows, &old_tid, HASH_ENTER, NULL))->first = first;
}

/* A successor that is not found became visible to all meanwhile, and so did the move to it. */
static ZSuccessor resolve(ZLineage *lineage, ZSuccessor next)
{
    ZTrail trail = {0};

    while (next.kind == ZSUCCESSOR_MOVED) {
        const CopiedRow *row = hash_search(lineage->rows, &next.tid, HASH_FIND, NULL);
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

    foreach (cell, lineage->pending) {
        PendingEnd *end = lfirst(cell);

        end->next = resolve(lineage, end->next);
        write_end(lineage, end);
    }
    MemoryContextDelete(lineage->memory);
}
