/*
 * Gathering a statement's new rows, and writing them when someone could miss them.
 */
#include "exec/insert_batch.h"

#include "mvcc/prune.h"
#include "row/insert.h"

#include "access/xact.h"

#define BATCH_ROWS 2048
#define BATCH_BYTES (8 * BLCKSZ)

struct ZInsertBatch {
    Relation rel;
    CommandId cid;
    int options;
    BufferAccessStrategy strategy;
    ZLateEntries *entries;
    SubTransactionId writer; /* while the rows are being written, and if that has failed */
    TransactionId borrower;  /* the last subtransaction that was lent the rows */
    int count;
    Size used;
    ZImage images[BATCH_ROWS];
    ItemPointerData tids[BATCH_ROWS];
    char data[BATCH_BYTES];
};

ZInsertBatch *zinsert_batch_create(MemoryContext memory, Relation rel, CommandId cid, int options,
                                   bool bulk, ZLateEntries *entries)
{
    MemoryContext caller = MemoryContextSwitchTo(memory);
    ZInsertBatch *batch = palloc(sizeof(ZInsertBatch));

    batch->rel = rel;
    batch->cid = cid;
    batch->options = options;
    /* The caller's own is freed before the last rows are written. */
    batch->strategy = bulk ? GetAccessStrategy(BAS_BULKWRITE) : NULL;
    batch->entries = entries;
    batch->writer = InvalidSubTransactionId;
    batch->borrower = InvalidTransactionId;
    batch->count = 0;
    batch->used = 0;
    MemoryContextSwitchTo(caller);
    return batch;
}

bool zinsert_batch_is_for(const ZInsertBatch *batch, Relation rel, CommandId cid)
{
    return batch->rel == rel && batch->cid == cid;
}

/*
 * A batch takes no more rows once it was lent, because each loan uses up an xid. Nor once CREATE
 * INDEX CONCURRENTLY has given its table a first index, for which the executor wants a TID.
 */
bool zinsert_batch_is_open(const ZInsertBatch *batch)
{
    return !TransactionIdIsValid(batch->borrower) &&
           (batch->entries != NULL || zprune_is_unindexed(batch->rel));
}

void zinsert_batch_add(ZInsertBatch *batch, ZImage image)
{
    ZAssert(zinsert_batch_is_open(batch) && !zimage_has_external(image) &&
            image.len <= BATCH_BYTES);
    if (batch->count == BATCH_ROWS || batch->used + image.len > BATCH_BYTES)
        zinsert_batch_flush(batch);
    batch->images[batch->count++] =
        (ZImage){memcpy(batch->data + batch->used, image.data, image.len), image.len};
    batch->used += image.len;
    if (batch->entries != NULL)
        zlate_entries_take_over(batch->entries, true);
}

/* An index's code may run a query, which would have the rows written. */
static bool is_being_written(const ZInsertBatch *batch)
{
    return batch->writer != InvalidSubTransactionId && SubTransactionIsActive(batch->writer);
}

static bool has_unwritten(const ZInsertBatch *batch)
{
    return batch->count > 0 && !is_being_written(batch) &&
           !TransactionIdIsCurrentTransactionId(batch->borrower);
}

bool zinsert_batch_owes_entries(const ZInsertBatch *batch)
{
    return batch->entries != NULL && has_unwritten(batch);
}

static void write_rows(ZInsertBatch *batch)
{
    ZInsert rows = {.images = batch->images,
                    .tids = batch->tids,
                    .count = batch->count,
                    .strategy = batch->strategy};

    batch->writer = GetCurrentSubTransactionId();
    zinsert_images(batch->rel, batch->cid, batch->options, rows);
    if (batch->entries != NULL)
        zlate_entries_insert(batch->entries, &rows);
    batch->writer = InvalidSubTransactionId;
}

void zinsert_batch_flush(ZInsertBatch *batch)
{
    if (is_being_written(batch))
        return;
    if (has_unwritten(batch))
        write_rows(batch);
    if (batch->entries != NULL)
        zlate_entries_take_over(batch->entries, false);
    batch->count = 0;
    batch->used = 0;
}

void zinsert_batch_lend(ZInsertBatch *batch)
{
    /*
     * Frozen rows are not lent: an abort would not remove them, and their table is one that no
     * query can name yet. Nor is there any need in parallel mode, where no new snapshot can be
     * taken.
     */
    if (!has_unwritten(batch) || (batch->options & TABLE_INSERT_FROZEN) || IsInParallelMode())
        return;
    batch->borrower = GetCurrentTransactionId();
    write_rows(batch);
}
