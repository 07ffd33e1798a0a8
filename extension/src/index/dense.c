/*
 * Filling a TID bitmap with a dense table's rows, part by part.
 */
#include "index/dense.h"

#include "row/options.h"
#include "row/tag.h"

#include "access/amapi.h"
#include "access/relscan.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"

static BlockNumber part_block(Relation table, BlockNumber block, int part)
{
    ZAssert(part >= 0 && part < ZDENSE_PARTS);
    if (unlikely(block >= ZDENSE_MAX_BLOCKS))
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("dense table \"%s\" is too large for a bitmap scan",
                       RelationGetRelationName(table)),
                errhint("Partition the table, or turn enable_bitmapscan off."));
    return ZDENSE_FIRST_PART + block * ZDENSE_PARTS + (BlockNumber)part;
}

static void add_in_part(IndexScanDesc scan, TIDBitmap *bitmap)
{
    int index = ItemPointerGetOffsetNumber(&scan->xs_heaptid) - 1;
    ItemPointerData tid;

    ItemPointerSet(&tid,
                   part_block(scan->heapRelation, ItemPointerGetBlockNumber(&scan->xs_heaptid),
                              index / ZPAGE_PLAIN_ROWS),
                   index % ZPAGE_PLAIN_ROWS + 1);
    tbm_add_tuples(bitmap, &tid, 1, scan->xs_recheck);
}

static void add_or_take_page(IndexScanDesc scan, TIDBitmap *bitmap)
{
    if (ItemPointerGetOffsetNumber(&scan->xs_heaptid) <= ZPAGE_PLAIN_ROWS)
        tbm_add_tuples(bitmap, &scan->xs_heaptid, 1, scan->xs_recheck);
    else
        tbm_add_page(bitmap, ItemPointerGetBlockNumber(&scan->xs_heaptid));
}

/*
 * An index scan has its table set only by zdense_prepare_scan. That is not called for the copy of a
 * plan that rechecks a changed row, which would try to prefetch the parts' blocks. There, a row
 * beyond heap's limit puts its whole page in the bitmap.
 */
static int64 get_rows(IndexScanDesc scan, TIDBitmap *bitmap)
{
    bool in_parts = scan->heapRelation != NULL;
    int64 count = 0;

    if (!in_parts)
        scan->heapRelation = table_open(scan->indexRelation->rd_index->indrelid, NoLock);
    for (; scan->indexRelation->rd_indam->amgettuple(scan, ForwardScanDirection); count++) {
        CHECK_FOR_INTERRUPTS();
        scan->xs_heaptid = ztid_plain(scan->xs_heaptid);
        (in_parts ? add_in_part : add_or_take_page)(scan, bitmap);
    }
    if (!in_parts) {
        table_close(scan->heapRelation, NoLock);
        scan->heapRelation = NULL;
    }
    return count;
}

/* BRIN's pages must be in parts too, if they are to be combined with another index's rows. */
static int64 get_pages(IndexScanDesc scan, TIDBitmap *bitmap)
{
    IndexAmRoutine *method = GetIndexAmRoutine(scan->indexRelation->rd_amhandler);
    TIDBitmap *pages = scan->heapRelation ? tbm_create((Size)work_mem * 1024, NULL) : bitmap;
    int64 count = method->amgetbitmap(scan, pages);

    pfree(method);
    if (pages == bitmap)
        return count;
    CompatBitmapWalk *walk = compat_bitmap_begin(pages);

    for (BlockNumber block; (block = compat_bitmap_next(walk)) != InvalidBlockNumber;)
        for (int part = 0; part < ZDENSE_PARTS; part++)
            tbm_add_page(bitmap, part_block(scan->heapRelation, block, part));
    compat_bitmap_end(walk);
    tbm_free(pages);
    return count;
}

void zdense_prepare_scan(BitmapHeapScanState *node, List *scans)
{
    Relation table = node->ss.ss_currentRelation;
    bool has_rows = false;
    ListCell *cell;

    foreach (cell, scans)
        has_rows |= ((IndexScanDesc)lfirst(cell))->indexRelation->rd_indam->amgettuple != NULL;
    if (!has_rows)
        return;
    (void)part_block(table, RelationGetNumberOfBlocks(table), 0);
    compat_stop_prefetching(node);

    foreach (cell, scans) {
        IndexScanDesc scan = lfirst(cell);
        IndexAmRoutine *method = scan->indexRelation->rd_indam;

        method->amgetbitmap = method->amgettuple ? get_rows : get_pages;
        scan->heapRelation = table;
    }
}

int zdense_part_offsets(BlockNumber entry, const OffsetNumber *listed, int count, OffsetNumber *to)
{
    ZAssert((entry & ZDENSE_FIRST_PART) && count <= (int)ZPAGE_PLAIN_ROWS);
    int first = (int)(entry % ZDENSE_PARTS) * (int)ZPAGE_PLAIN_ROWS;
    bool whole = count < 0;

    if (whole)
        count = ZPAGE_PLAIN_ROWS;
    for (int i = 0; i < count; i++)
        to[i] = first + (whole ? i + 1 : listed[i]);
    return count;
}

void zdense_check_index(Relation table, Relation index)
{
    if (index->rd_indam->amgettuple == NULL && !compat_index_summarizes(index) &&
        zoptions_of(table).dense)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("dense table \"%s\" cannot have %s index \"%s\"",
                       RelationGetRelationName(table), get_am_name(index->rd_rel->relam),
                       RelationGetRelationName(index)),
                errdetail("That kind of index cannot find more than %d rows on a page.",
                          (int)ZPAGE_PLAIN_ROWS));
}
