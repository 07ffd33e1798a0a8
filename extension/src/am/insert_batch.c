#include "am/insert_batch.h"

#include "am/logical.h"
#include "am/scratch.h"

#include "access/xact.h"

#define BATCH_ROWS 2048
#define BATCH_BYTES (8 * BLCKSZ)

struct ZInsertBatch {
    Relation rel;
    CommandId cid;
    int options;
    BufferAccessStrategy strategy;
    TransactionId borrower; /* the last subtransaction that was lent the rows */
    int count;
    Size used;
    ZImage images[BATCH_ROWS];
    ItemPointerData tids[BATCH_ROWS];
    char data[BATCH_BYTES];
};

TransactionId zinsert_images(Relation rel, CommandId cid, int options, ZInsert insert)
{
    ZWriter writer = ztable_writer(rel, cid, NULL);
    Size bytes = 0;

    insert.skip_fsm = (options & TABLE_INSERT_SKIP_FSM) != 0;

    insert.by.author = (options & TABLE_INSERT_FROZEN) ? ZAUTHOR_NOBODY : ZAUTHOR_SELF;
    zinsert(&writer, &insert);

    for (int i = 0; i < insert.count; i++)
        bytes += ZPAGE_NEED(insert.images[i].len);
    zcount(writer.counters, ZCOUNT_INSERTED, insert.count);
    zcount(writer.counters, ZCOUNT_INSERTED_BYTES, bytes);
    pgstat_count_heap_insert(rel, insert.count);
    return (TransactionId)writer.xid;
}

ZInsertBatch *zinsert_batch_create(MemoryContext memory, Relation rel, CommandId cid, int options,
                                   bool bulk)
{
    MemoryContext caller = MemoryContextSwitchTo(memory);
    ZInsertBatch *batch = palloc(sizeof(ZInsertBatch));

    batch->rel = rel;
    batch->cid = cid;
    batch->options = options;
    /* The caller's own is freed before the last rows are written. */
    batch->strategy = bulk ? GetAccessStrategy(BAS_BULKWRITE) : NULL;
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

/* Each loan costs an xid. */
bool zinsert_batch_is_open(const ZInsertBatch *batch)
{
    return !TransactionIdIsValid(batch->borrower);
}

void zinsert_batch_add(ZInsertBatch *batch, ZImage image)
{
    if (batch->count == BATCH_ROWS || batch->used + image.len > BATCH_BYTES)
        zinsert_batch_flush(batch);
    batch->images[batch->count++] =
        (ZImage){memcpy(batch->data + batch->used, image.data, image.len), image.len};
    batch->used += image.len;
}

static bool has_unwritten(const ZInsertBatch *batch)
{
    return batch->count > 0 && !TransactionIdIsCurrentTransactionId(batch->borrower);
}

static void write_rows(ZInsertBatch *batch)
{
    ZScratch scratch = {0};

    zinsert_images(batch->rel, batch->cid, batch->options,
                   (ZInsert){.images = batch->images,
                             .tids = batch->tids,
                             .count = batch->count,
                             .strategy = batch->strategy});
    for (int i = 0; i < batch->count && zinsert_is_decoded(batch->rel, batch->options); i++) {
        zscratch_enter(&scratch);
        ZValues row = zvalues_of(batch->rel, InvalidBlockNumber, batch->images[i]);

        zlogical_log(batch->rel, NULL, &row, NULL, false);
        MemoryContextReset(scratch.own);
    }
    zscratch_leave(&scratch);
}

void zinsert_batch_flush(ZInsertBatch *batch)
{
    if (has_unwritten(batch))
        write_rows(batch);
    batch->count = 0;
    batch->used = 0;
}

void zinsert_batch_lend(ZInsertBatch *batch)
{
    /*
     * Frozen rows would outlive an abort, and fill a table that no query names yet. In parallel
     * mode, no query gets a snapshot that sees the statement's rows.
     */
    if (!has_unwritten(batch) || (batch->options & TABLE_INSERT_FROZEN) || IsInParallelMode())
        return;
    batch->borrower = GetCurrentTransactionId();
    write_rows(batch);
}
