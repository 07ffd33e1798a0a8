/*
 * Filling the shadow, in table order or sorted, at the pace that the user allows.
 */
#include "online/copy.h"

#include "online/source.h"
#include "shared/stop.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_operator.h"
#include "executor/instrument.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/tuplesort.h"

#define BATCH_ROWS 256
#define BATCH_BYTES ((Size)4 * BLCKSZ)

/* How often WAL is read, so that the slot keeps little of it. */
#define READ_SECONDS 1.0

typedef struct Copy {
    ZJob *job;
    int options;
    BulkInsertState bulk;
    MemoryContext batch_memory;
    int count;
    Size bytes;
    TupleTableSlot *slots[BATCH_ROWS];
    ItemPointerData origins[BATCH_ROWS];

    /* With an order, the map's entries must be sorted back into that of the table. */
    Tuplesortstate *rows;
    Tuplesortstate *entries;
    TupleTableSlot *entry;
    double rows_sorted;

    TimestampTz start;
    TimestampTz last_read;
    double last_pause; /* these are seconds from the start */
    double due;
    double slept;
    uint64 wal_bytes;
} Copy;

/* Keeps the pages read, and the WAL written, to the rate. Time that was idle earns no burst. */
static void pause_after(Copy *copy, Size bytes_read)
{
    double rate = copy->job->request->max_rate;
    uint64 written = pgWalUsage.wal_bytes - copy->wal_bytes;

    if (rate > 0)
        copy->due =
            Max(copy->due, copy->last_pause - 0.1) + (double)Max(bytes_read, written) / rate;
    copy->job->progress.blocks_behind = (int64)copy->job->capture.changed.count;
    zprogress_show(&copy->job->progress);
    for (;;) {
        if (zseconds_since(copy->last_read) >= READ_SECONDS) {
            zcapture_read(&copy->job->capture);
            copy->last_read = GetCurrentTimestamp();
        }
        copy->last_pause = zseconds_since(copy->start);
        if (copy->last_pause >= copy->due)
            break;
        zsleep(Min(copy->due - copy->last_pause, READ_SECONDS));
        copy->slept += zseconds_since(copy->start) - copy->last_pause;
    }
    copy->wal_bytes = pgWalUsage.wal_bytes;
}

/* Until one is built, an index counts as much work as the rows, and a third as many bytes. */
static void estimate_rows(Copy *copy, double share)
{
    ZProgress *progress = &copy->job->progress;
    double elapsed = zseconds_since(copy->start);
    double index = Max(elapsed - copy->slept, elapsed / 3) / share;

    progress->seconds_left = elapsed * (1 - share) / share + progress->indexes_total * index;
}

static void note_entry(Copy *copy, ItemPointer origin, ItemPointer tid)
{
    if (copy->entries == NULL) {
        zmap_put(copy->job->map, ItemPointerGetBlockNumber(origin), origin->ip_posid, *tid);
        return;
    }
    ExecClearTuple(copy->entry);
    copy->entry->tts_values[0] = Int64GetDatum(itemptr_encode(origin));
    copy->entry->tts_values[1] = Int64GetDatum(itemptr_encode(tid));
    copy->entry->tts_isnull[0] = copy->entry->tts_isnull[1] = false;
    tuplesort_puttupleslot(copy->entries, ExecStoreVirtualTuple(copy->entry));
}

static void flush_batch(Copy *copy)
{
    ZJob *job = copy->job;

    if (copy->count == 0)
        return;
    MemoryContext caller = MemoryContextSwitchTo(copy->batch_memory);

    table_multi_insert(job->shadow->rel, copy->slots, copy->count, GetCurrentCommandId(true),
                       copy->options, copy->bulk);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(copy->batch_memory);
    for (int i = 0; i < copy->count; i++)
        note_entry(copy, &copy->origins[i], &copy->slots[i]->tts_tid);
    job->shadow->rows += copy->count;
    job->progress.rows_copied += copy->count;
    copy->count = 0;
    copy->bytes = 0;
}

static void add_row(Copy *copy, ItemPointerData origin, const TupleTableSlot *row, Size bytes)
{
    ZShadow *shadow = copy->job->shadow;

    if (copy->slots[copy->count] == NULL)
        copy->slots[copy->count] = table_slot_create(shadow->rel, NULL);
    zshadow_store(shadow, copy->slots[copy->count], row->tts_values, row->tts_isnull);
    copy->origins[copy->count++] = origin;
    /* A tuple slot has arrays for all columns, even if they are null. */
    copy->bytes += Max(bytes, row->tts_tupleDescriptor->natts * sizeof(Datum));
    if (copy->count == BATCH_ROWS || copy->bytes >= BATCH_BYTES)
        flush_batch(copy);
}

static void sort_row(Copy *copy, ItemPointerData origin, TupleTableSlot *row)
{
    HeapTuple tuple = heap_form_tuple(row->tts_tupleDescriptor, row->tts_values, row->tts_isnull);

    tuple->t_self = origin;
    tuplesort_putheaptuple(copy->rows, tuple);
    heap_freetuple(tuple);
    copy->rows_sorted++;
}

/* Blocks that are added from now on will be in WAL. */
static void read_table(Copy *copy)
{
    ZJob *job = copy->job;
    ZSource *source = zsource_create(job->table);
    BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
    BlockNumber nblocks = RelationGetNumberOfBlocks(job->table);

    job->progress.phase = ZPHASE_COPY;
    job->progress.blocks_total = nblocks;
    for (BlockNumber block = 0; block < nblocks; block++) {
        zsource_load(source, block, job->copied, strategy);
        if (source->is_unsettled)
            zblocks_add(&job->capture.changed, block);
        for (int i = 0; i < source->page.count; i++) {
            OffsetNumber offset = source->page.visible[i];
            ItemPointerData origin;

            ItemPointerSet(&origin, block, offset);
            if (copy->rows != NULL)
                sort_row(copy, origin, zsource_row(source, offset));
            else
                add_row(copy, origin, zsource_row(source, offset), BLCKSZ / source->page.count);
        }
        job->progress.blocks_done = block + 1;
        estimate_rows(copy, (block + 1.0) / nblocks / (copy->rows != NULL ? 2 : 1));
        pause_after(copy, BLCKSZ);
        if (block == nblocks / 2)
            zstop("rewrite-copy");
    }
    FreeAccessStrategy(strategy);
    zsource_free(source);
}

static void write_sorted_rows(Copy *copy)
{
    ZJob *job = copy->job;
    TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(job->table), &TTSOpsHeapTuple);

    job->progress.phase = ZPHASE_SORT;
    zprogress_show(&job->progress);
    tuplesort_performsort(copy->rows);
    job->progress.phase = ZPHASE_WRITE;
    for (HeapTuple tuple; (tuple = tuplesort_getheaptuple(copy->rows, true)) != NULL;) {
        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(ExecStoreHeapTuple(tuple, slot, false));
        add_row(copy, tuple->t_self, slot, tuple->t_len);
        if (copy->count == 0) {
            estimate_rows(copy, (1 + job->shadow->rows / copy->rows_sorted) / 2);
            pause_after(copy, 0);
        }
    }
    flush_batch(copy);
    ExecDropSingleTupleTableSlot(slot);
}

static void write_sorted_entries(Copy *copy)
{
    tuplesort_performsort(copy->entries);
    while (tuplesort_gettupleslot(copy->entries, true, false, copy->entry, NULL)) {
        ItemPointerData origin;
        ItemPointerData tid;

        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(copy->entry);
        itemptr_decode(&origin, DatumGetInt64(copy->entry->tts_values[0]));
        itemptr_decode(&tid, DatumGetInt64(copy->entry->tts_values[1]));
        zmap_put(copy->job->map, ItemPointerGetBlockNumber(&origin), origin.ip_posid, tid);
    }
}

static void copy_sorted(Copy *copy)
{
    Relation index = index_open(copy->job->request->order_by, NoLock);
    TupleDesc pair = CreateTemplateTupleDesc(2);
    int kilobytes = maintenance_work_mem / 4;

    TupleDescInitEntry(pair, 1, NULL, INT8OID, -1, 0);
    TupleDescInitEntry(pair, 2, NULL, INT8OID, -1, 0);
    copy->entry = MakeSingleTupleTableSlot(pair, &TTSOpsMinimalTuple);
    copy->entries =
        tuplesort_begin_heap(pair, 1, &(AttrNumber){1}, &(Oid){Int8LessOperator},
                             &(Oid){InvalidOid}, &(bool){false}, kilobytes, NULL, TUPLESORT_NONE);
    copy->rows = tuplesort_begin_cluster(RelationGetDescr(copy->job->table), index, 3 * kilobytes,
                                         NULL, TUPLESORT_NONE);
    read_table(copy);
    write_sorted_rows(copy);
    tuplesort_end(copy->rows);
    write_sorted_entries(copy);
    ExecDropSingleTupleTableSlot(copy->entry);
    tuplesort_end(copy->entries);
    index_close(index, NoLock);
}

static void copy_rows(Copy *copy)
{
    /* Frozen rows make their pages all-visible, so index-only scans work from the start. */
    copy->options = TABLE_INSERT_FROZEN | TABLE_INSERT_SKIP_FSM;
    /* zheap would log each row a second time. Heap does not, and refuses the option. */
    if (copy->job->shadow->rel->rd_rel->relam != HEAP_TABLE_AM_OID)
        copy->options |= TABLE_INSERT_NO_LOGICAL;
    copy->bulk = GetBulkInsertState();
    copy->batch_memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap copy", ALLOCSET_DEFAULT_SIZES);
    if (OidIsValid(copy->job->request->order_by))
        copy_sorted(copy);
    else
        read_table(copy);
    flush_batch(copy);

    for (int i = 0; i < BATCH_ROWS && copy->slots[i] != NULL; i++)
        ExecDropSingleTupleTableSlot(copy->slots[i]);
    MemoryContextDelete(copy->batch_memory);
    FreeBulkInsertState(copy->bulk);
    table_finish_bulk_insert(copy->job->shadow->rel, copy->options);
}

/* A build cannot be slowed down, so its pause comes afterwards. */
static void build_indexes(Copy *copy, List *indexes)
{
    ZProgress *progress = &copy->job->progress;
    TimestampTz start = GetCurrentTimestamp();
    ListCell *cell;

    progress->phase = ZPHASE_INDEX;
    foreach (cell, indexes) {
        zprogress_show(progress);
        zshadow_build_index(copy->job->shadow, lfirst_oid(cell));
        zstop("rewrite-index");
        pause_after(copy, 0);
        progress->indexes_done++;
        progress->seconds_left = zseconds_since(start) / progress->indexes_done *
                                 (progress->indexes_total - progress->indexes_done);
    }
}

void zcopy_table(ZJob *job)
{
    List *indexes = RelationGetIndexList(job->table);
    TimestampTz now = GetCurrentTimestamp();
    Copy copy = {.job = job, .start = now, .last_read = now, .wal_bytes = pgWalUsage.wal_bytes};

    job->progress.indexes_total = list_length(indexes);
    copy_rows(&copy);
    CommandCounterIncrement();
    build_indexes(&copy, indexes);
}
