/*
 * Remembering the rows that a reordering scan has queued.
 *
 * A row is found again by a hash of its values. Rows with equal values are equally far away, so it
 * does not matter which of them comes back first.
 */
#include "exec/reorder.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

typedef struct QueuedRow {
    struct QueuedRow *next;
    ItemPointerData tid;
    ZOrigin origin;
    ZImage stored;
} QueuedRow;

typedef struct EqualRows {
    uint64 hash;
    QueuedRow *first;
} EqualRows;

struct ZReorder {
    IndexScanState *node;
    MemoryContext memory;
    HTAB *rows;
    int64 count;
};

ZReorder *zreorder_create(IndexScanState *node)
{
    ZReorder *reorder = palloc0(sizeof(ZReorder));

    reorder->node = node;
    reorder->memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap queued rows", ALLOCSET_DEFAULT_SIZES);
    return reorder;
}

static uint64 hash_of(ZImage image)
{
    return hash_bytes_extended((const unsigned char *)image.data, (int)image.len, 0);
}

static void start_over(ZReorder *reorder)
{
    HASHCTL control = {
        .keysize = sizeof(uint64), .entrysize = sizeof(EqualRows), .hcxt = reorder->memory};

    MemoryContextReset(reorder->memory);
    reorder->rows =
        hash_create("zheap queued rows", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    reorder->count = 0;
}

void zreorder_note(ZReorder *reorder)
{
    TupleTableSlot *slot = reorder->node->ss.ss_ScanTupleSlot;

    /* A rescan empties the queue without telling us. */
    if (reorder->rows == NULL ||
        (reorder->count > 0 && pairingheap_is_empty(reorder->node->iss_ReorderQueue)))
        start_over(reorder);

    MemoryContext caller = MemoryContextSwitchTo(reorder->memory);
    ZImage whole = zimage_form(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
    uint64 hash = hash_of(whole);
    bool found;
    EqualRows *equal = hash_search(reorder->rows, &hash, HASH_ENTER, &found);
    QueuedRow *row = palloc(sizeof(QueuedRow));

    *row = (QueuedRow){found ? equal->first : NULL, slot->tts_tid, ((ZTupleSlot *)slot)->origin,
                       zimage_copy(((ZTupleSlot *)slot)->deform.image)};
    equal->first = row;
    reorder->count++;
    pfree(unconstify(char *, whole.data));
    MemoryContextSwitchTo(caller);
}

void zreorder_restore(ZReorder *reorder)
{
    ScanState *scan = &reorder->node->ss;
    uint64 hash = hash_of(((ZTupleSlot *)scan->ss_ScanTupleSlot)->deform.image);
    EqualRows *equal = reorder->rows ? hash_search(reorder->rows, &hash, HASH_FIND, NULL) : NULL;

    if (equal == NULL)
        elog(ERROR, "a reordering scan gave a row that it had not queued");
    QueuedRow *row = equal->first;

    ztuple_store(scan->ss_ScanTupleSlot, scan->ss_currentRelation, row->stored, row->tid,
                 &row->origin);
    equal->first = row->next;
    if (equal->first == NULL)
        hash_search(reorder->rows, &hash, HASH_REMOVE, NULL);
    ZAssert(reorder->count > 0);
    reorder->count--;
    pfree(unconstify(char *, row->stored.data));
    pfree(row);
}
