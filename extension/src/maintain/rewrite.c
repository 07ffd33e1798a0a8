/*
 * Copying a table's rows to a new file, in table order or by an index.
 */
#include "maintain/rewrite.h"

#include "maintain/lineage.h"
#include "mvcc/insert.h"
#include "mvcc/versions.h"
#include "row/fetch.h"
#include "row/index_shape.h"
#include "row/insert.h"
#include "row/table.h"
#include "row/toast.h"
#include "wal/log.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "commands/progress.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#define BATCH_ROWS 1024
#define BATCH_BYTES ((Size)8 * BLCKSZ)

typedef struct Rewrite {
    Relation target;
    ZPageHistory *source;
    ZLineage *lineage;
    TupleTableSlot *slot;
    Tuplesortstate *sort;

    /* Versions that wait to be inserted together. */
    MemoryContext batch_memory;
    ZImage batch[BATCH_ROWS];
    ZLife lives[BATCH_ROWS];
    int batch_rows;
    Size batch_bytes;

    double kept;
    double recently_dead;
    double removed;
} Rewrite;

typedef struct Version {
    ZValues row;
    TransactionId xmin; /* that it has stored, if any */
} Version;

static void flush_batch(Rewrite *rewrite)
{
    if (rewrite->batch_rows == 0)
        return;

    ItemPointerData tids[BATCH_ROWS];
    ZWriter writer = ztable_writer(rewrite->target, FirstCommandId, NULL);

    zinsert(&writer, &(ZInsert){.images = rewrite->batch,
                                .tids = tids,
                                .count = rewrite->batch_rows,
                                .skip_fsm = true,
                                .frozen = true});
    zlineage_write(rewrite->lineage, rewrite->lives, tids, rewrite->batch_rows);
    rewrite->batch_rows = 0;
    rewrite->batch_bytes = 0;
}

/* Builds the row anew, in the batch's memory: dropped columns go, and values get new chunks. */
static ZImage reform(Rewrite *rewrite, const Version *version)
{
    const ZValues *row = &version->row;
    TupleDesc desc = RelationGetDescr(rewrite->target);

    if (rewrite->batch_rows == 0)
        MemoryContextReset(rewrite->batch_memory);
    MemoryContext caller = MemoryContextSwitchTo(rewrite->batch_memory);

    for (int i = 0; i < desc->natts; i++)
        row->nulls[i] |= TupleDescAttr(desc, i)->attisdropped;
    ZImage image = zimage_form(desc, row->values, row->nulls);

    if (!ztoast_is_trivial(image)) {
        image = ztoast_row(rewrite->target, row, NULL, TABLE_INSERT_FROZEN | TABLE_INSERT_SKIP_FSM);
        rewrite->batch_bytes = MemoryContextMemAllocated(rewrite->batch_memory, false);
    }
    if (TransactionIdIsValid(version->xmin))
        image = zinsert_with_xmin(image, version->xmin);
    MemoryContextSwitchTo(caller);
    pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN, (int64)++rewrite->kept);
    return image;
}

/* The result lasts until the next call, and may be changed until then. */
static ZLife *write_version(Rewrite *rewrite, const Version *row, ZLife life)
{
    if (rewrite->batch_rows == BATCH_ROWS || rewrite->batch_bytes >= BATCH_BYTES)
        flush_batch(rewrite);
    ZImage image = reform(rewrite, row);

    rewrite->batch[rewrite->batch_rows] = image;
    rewrite->lives[rewrite->batch_rows] = life;
    rewrite->batch_bytes += image.len;
    return &rewrite->lives[rewrite->batch_rows++];
}

static Version stored_version(Rewrite *rewrite)
{
    slot_getallattrs(rewrite->slot);
    return (Version){{rewrite->slot->tts_values, rewrite->slot->tts_isnull},
                     ((ZTupleSlot *)rewrite->slot)->origin.stored_xmin};
}

static void write_versions(Rewrite *rewrite, ZVersionWalk *walk)
{
    ZSuccessor next = zsuccessor_of(walk);
    ZLife *last = NULL;

    do {
        CHECK_FOR_INTERRUPTS();
        if (walk->ended)
            next.mode = Max(next.mode, walk->ended->mode);
        /* Nobody else ever saw what a transaction both made and ended. */
        if (walk->born && walk->ended && walk->born->top == walk->ended->top &&
            walk->ended->status == ZXID_COMMITTED)
            continue;
        if (!zfetch_store_version(walk, NULL, rewrite->slot))
            continue;
        Version row = stored_version(rewrite);

        last = write_version(rewrite, &row, zlife_of(walk, next));
        rewrite->recently_dead += walk->ended != NULL;
        next = (ZSuccessor){.kind = ZSUCCESSOR_BEFORE};
    } while (zversions_next(walk));
    zlineage_note_row(rewrite->lineage, walk, next, last);
}

/* A row with a history is sorted by its last version, and marked to be read again afterwards. */
static void sort_row(Rewrite *rewrite, const ZVersionWalk *walk)
{
    if (!zfetch_store_version(walk, NULL, rewrite->slot))
        return;
    HeapTuple tuple = ExecCopySlotHeapTuple(rewrite->slot);

    HeapTupleHeaderSetXmin(tuple->t_data, ((ZTupleSlot *)rewrite->slot)->origin.stored_xmin);
    if (walk->born || walk->ended)
        tuple->t_data->t_infomask |= HEAP_UPDATED;
    tuplesort_putheaptuple(rewrite->sort, tuple);
    heap_freetuple(tuple);
}

static void copy_row(Rewrite *rewrite, OffsetNumber offset, bool to_sort)
{
    ZVersionWalk walk;

    if (!zversions_first(&walk, rewrite->source, offset))
        rewrite->removed += zpage_has_row(rewrite->source->page.data, offset);
    else if (to_sort)
        sort_row(rewrite, &walk);
    else
        write_versions(rewrite, &walk);
}

static void copy_row_at(Rewrite *rewrite, ItemPointer tid)
{
    zpage_history_load(rewrite->source, ItemPointerGetBlockNumber(tid), true);
    copy_row(rewrite, ItemPointerGetOffsetNumber(tid), false);
}

static void copy_in_table_order(Rewrite *rewrite)
{
    BlockNumber nblocks = RelationGetNumberOfBlocks(rewrite->source->rel);

    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_CLUSTER_TOTAL_HEAP_BLKS, nblocks);
    for (BlockNumber block = 0; block < nblocks; block++) {
        zpage_history_load(rewrite->source, block, false);
        for (OffsetNumber offset = FirstOffsetNumber;
             offset <= PageGetMaxOffsetNumber(rewrite->source->page.data); offset++)
            copy_row(rewrite, offset, rewrite->sort != NULL);
        pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_BLKS_SCANNED, block + 1);
    }
}

/* A row may have several entries. That of its last version stands for all. */
static void copy_row_of_entry(Rewrite *rewrite, const ZIndexShape *shape, ItemPointerData entry)
{
    OffsetNumber offset = ztid_plain(entry).ip_posid;
    ZVersionWalk walk;
    ZTrailer trailer;

    zpage_history_load(rewrite->source, ItemPointerGetBlockNumber(&entry), true);
    if (!zversions_first(&walk, rewrite->source, offset)) {
        rewrite->removed += zpage_has_row(rewrite->source->page.data, offset);
        return;
    }
    ztrailer_read(zrow_image(walk.row), &trailer);
    if (zindex_generation(shape, &trailer) == zentry_generation(entry))
        write_versions(rewrite, &walk);
}

static void copy_in_index_order(Rewrite *rewrite, Relation index)
{
    IndexScanDesc scan = compat_index_beginscan(rewrite->source->rel, index, SnapshotAny, 0);
    ZIndexShape shape;
    ItemPointer tid;

    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_INDEX_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_CLUSTER_INDEX_RELID, RelationGetRelid(index));
    /* A standby may need the rows whose entries are marked as dead, so they count as left out. */
    scan->ignore_killed_tuples = false;
    index_rescan(scan, NULL, 0, NULL, 0);
    zindex_shape(index, &shape);
    while ((tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL)
        copy_row_of_entry(rewrite, &shape, *tid);
    index_endscan(scan);
}

static void copy_sorted(Rewrite *rewrite, Relation index)
{
    TupleDesc desc = RelationGetDescr(rewrite->source->rel);
    ZValues row = {palloc(desc->natts * sizeof(Datum)), palloc(desc->natts * sizeof(bool))};
    HeapTuple tuple;

    rewrite->sort =
        tuplesort_begin_cluster(desc, index, maintenance_work_mem, NULL, TUPLESORT_NONE);
    copy_in_table_order(rewrite);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SORT_TUPLES);
    tuplesort_performsort(rewrite->sort);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);

    while ((tuple = tuplesort_getheaptuple(rewrite->sort, true)) != NULL) {
        CHECK_FOR_INTERRUPTS();
        if (tuple->t_data->t_infomask & HEAP_UPDATED) {
            copy_row_at(rewrite, &tuple->t_self);
        } else {
            heap_deform_tuple(tuple, desc, row.values, row.nulls);
            write_version(rewrite, &(Version){row, HeapTupleHeaderGetRawXmin(tuple->t_data)},
                          (ZLife){0});
        }
    }
    tuplesort_end(rewrite->sort);
}

void zrewrite_table(Relation source, Relation target, Relation index, bool use_sort,
                    TransactionId oldest_xmin, TransactionId *frozen_xid, MultiXactId *min_multi,
                    double *kept, double *removed, double *recently_dead)
{
    ZAssert(CheckRelationLockedByMe(source, AccessExclusiveLock, false));
    Rewrite *rewrite = palloc0(sizeof(Rewrite));

    rewrite->target = target;
    rewrite->source = zpage_history_create(source, ZLENS_HORIZON, NULL);
    rewrite->source->reads_all = !use_sort && index == NULL;
    rewrite->lineage = zlineage_create(target);
    rewrite->slot = table_slot_create(source, NULL);
    rewrite->batch_memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap rewrite", ALLOCSET_DEFAULT_SIZES);

    if (use_sort)
        copy_sorted(rewrite, index);
    else if (index)
        copy_in_index_order(rewrite, index);
    else
        copy_in_table_order(rewrite);
    flush_batch(rewrite);
    zlineage_finish(rewrite->lineage);
    zpage_history_admit_loss(rewrite->source);
    zlog_rebuild(rewrite->source->undo, source, use_sort ? NULL : index,
                 zpage_history_bound(rewrite->source));

    *kept = rewrite->kept;
    *removed = rewrite->removed;
    *recently_dead = rewrite->recently_dead;
    MemoryContextDelete(rewrite->batch_memory);
    ExecDropSingleTupleTableSlot(rewrite->slot);
    zpage_history_free(rewrite->source);
    pfree(rewrite);
}
