/*
 * Every difference between PostgreSQL 15 and 18. The rest of the code uses the newest names.
 */
#ifndef ZHEAP_COMPAT_H
#define ZHEAP_COMPAT_H

#include "postgres.h"

#include "access/detoast.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "access/transam.h"
#include "access/visibilitymap.h"
#include "catalog/catalog.h"
#include "catalog/storage.h"
#include "commands/cluster.h"
#include "commands/vacuum.h"
#include "lib/dshash.h"
#include "miscadmin.h"
#include "nodes/tidbitmap.h"
#include "pgstat.h"
#include "replication/reorderbuffer.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/smgr.h"
#include "storage/standby.h"
#include "utils/rel.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "zheap supports PostgreSQL 15 to 18"
#endif

#if BLCKSZ != 8192
#error "zheap supports the default block size only"
#endif

/* From 17 the server has no use of its own for this code. */
#ifndef ERRCODE_SNAPSHOT_TOO_OLD
#define ERRCODE_SNAPSHOT_TOO_OLD MAKE_SQLSTATE('7', '2', '0', '0', '0')
#endif

/* Files */

#if PG_VERSION_NUM < 160000

typedef RelFileNode RelFileLocator;
typedef RelFileNodeBackend RelFileLocatorBackend;
#define rd_locator rd_node
#define smgr_rlocator smgr_rnode
#define spcOid spcNode
#define dbOid dbNode
#define relNumber relNode
#define relation_set_new_filelocator relation_set_new_filenode
#define GetNewRelFileNumber GetNewRelFileNode
typedef PGAlignedBlock PGIOAlignedBlock;

#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
#define compat_change_locator(change) ((change)->data.tp.relnode)
#define compat_block_locator(block) ((block)->rnode)
#else

#include "varatt.h"
#define compat_change_locator(change) ((change)->data.tp.rlocator)
#define compat_block_locator(block) ((block)->rlocator)
#endif

#if PG_VERSION_NUM < 170000
#define INVALID_PROC_NUMBER InvalidBackendId
#define ProcNumberForTempRelations BackendIdForTempRelations
#define MyProcNumber (MyProc->pgprocno)
#define TransamVariables ShmemVariableCache
#define AmAutoVacuumWorkerProcess IsAutoVacuumWorkerProcess
#endif

static inline void compat_extend(SMgrRelation file, BlockNumber first, int count)
{
#if PG_VERSION_NUM < 160000
    static PGAlignedBlock zeroes;

    for (int i = 0; i < count; i++)
        smgrextend(file, MAIN_FORKNUM, first + i, zeroes.data, false);
#else
    smgrzeroextend(file, MAIN_FORKNUM, first, count, false);
#endif
}

/* Shared memory */

#if PG_VERSION_NUM < 170000
#define COMPAT_DSHASH_KEYS dshash_memcmp, dshash_memhash
#else
#define COMPAT_DSHASH_KEYS dshash_memcmp, dshash_memhash, dshash_memcpy
#endif

/* Tuple descriptors and slots */

#if PG_VERSION_NUM < 180000
typedef FormData_pg_attribute CompactAttribute;
#define TupleDescCompactAttr TupleDescAttr
#define compat_is_packable(att) ((att)->attstorage != TYPSTORAGE_PLAIN)
#define compat_align(att, offset) att_align_nominal(offset, (att)->attalign)
#define COMPAT_MINIMAL_TUPLE_PARAMS
#define compat_form_minimal_tuple(desc, values, nulls) heap_form_minimal_tuple(desc, values, nulls)
#else
#define compat_is_packable(att) ((att)->attispackable)
#define compat_align(att, offset) att_nominal_alignby(offset, (att)->attalignby)
#define COMPAT_MINIMAL_TUPLE_PARAMS , Size extra
#define compat_form_minimal_tuple(desc, values, nulls)                                             \
    heap_form_minimal_tuple(desc, values, nulls, extra)
#endif

#if PG_VERSION_NUM < 170000
#define COMPAT_SLOT_IS_CURRENT(callback) .get_heap_tuple = NULL
#else
#define COMPAT_SLOT_IS_CURRENT(callback) .is_current_xact_tuple = (callback)
#endif

/* Updates and locks */

#if PG_VERSION_NUM < 160000
typedef bool TU_UpdateIndexes;
#define TU_None false
#define TU_All true
/* Unreachable: 15 counts a summarizing index like any other. */
#define TU_Summarizing true
#define INDEX_ATTR_BITMAP_HOT_BLOCKING INDEX_ATTR_BITMAP_ALL
#define compat_summarized_columns(rel) NULL
#define compat_index_summarizes(index) ((index)->rd_rel->relam == BRIN_AM_OID)
#define compat_count_update(rel, in_place, new_page) pgstat_count_heap_update(rel, in_place)
#define compat_resolve_conflict(xid, locator) ResolveRecoveryConflictWithSnapshot(xid, locator)
#else
#define compat_summarized_columns(rel) RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_SUMMARIZED)
#define compat_index_summarizes(index) ((index)->rd_indam->amsummarizing)
#define compat_count_update pgstat_count_heap_update
#define compat_resolve_conflict(xid, locator)                                                      \
    ResolveRecoveryConflictWithSnapshot(xid, false, locator)
#endif

#if PG_VERSION_NUM < 180000
#define compat_try_lock_tuple ConditionalLockTuple
#define compat_try_wait_xact ConditionalXactLockTableWait
#else
#define compat_try_lock_tuple(rel, tid, mode) ConditionalLockTuple(rel, tid, mode, false)
#define compat_try_wait_xact(xid) ConditionalXactLockTableWait(xid, false)
#endif

/* Returns the snapshot for reading TOAST chunks, kept in `storage` where the server wants that. */
static inline Snapshot compat_toast_snapshot(SnapshotData *storage)
{
#if PG_VERSION_NUM < 180000
    init_toast_snapshot(storage);
    return storage;
#else
    return get_toast_snapshot();
#endif
}

/* The executor */

#if PG_VERSION_NUM < 180000
#define COMPAT_RUN_PARAMS , bool once
#define COMPAT_RUN_ARGUMENTS , once
#else
#define COMPAT_RUN_PARAMS
#define COMPAT_RUN_ARGUMENTS
#endif

/* Scans */

/* Before 17 there is no reading ahead, and no stream is ever begun. */
#if PG_VERSION_NUM < 170000
typedef struct ReadStream ReadStream;
typedef BlockNumber (*ReadStreamBlockNumberCB)(ReadStream *stream, void *state, void *data);
#define COMPAT_HAS_STREAMS false
#define read_stream_begin_relation(...) NULL
#define read_stream_next_buffer(stream, data) InvalidBuffer
#define read_stream_end(stream) ((void)0)
#else
#define COMPAT_HAS_STREAMS true
#endif

#if PG_VERSION_NUM < 170000
#define COMPAT_ANALYZE_PARAMS BlockNumber block, BufferAccessStrategy strategy
#define compat_analyze_buffer(rel)                                                                 \
    ReadBufferExtended(rel, MAIN_FORKNUM, block, RBM_NORMAL, strategy)
#else
#include "storage/read_stream.h"
#define COMPAT_ANALYZE_PARAMS ReadStream *stream
#define compat_analyze_buffer(rel) read_stream_next_buffer(stream, NULL)
#endif

/*
 * Bitmap scans: until 17 the executor walks the bitmap and reads ahead, from 18 the access method
 * does. This defines the callbacks over `block_of(scan, entry)`, which is invalid for an entry to
 * skip; `load(scan, entry, buffer, offsets, count)`, where a negative count means all rows; and
 * `next(scan, slot)`.
 */
#if PG_VERSION_NUM < 180000
#define COMPAT_DEFINE_BITMAP_SCAN(block_of, load, next)                                            \
    static bool bitmap_next_block(TableScanDesc scan, TBMIterateResult *page)                      \
    {                                                                                              \
        BlockNumber block = block_of(scan, page->blockno);                                         \
                                                                                                   \
        return block != InvalidBlockNumber &&                                                      \
               load(scan, page->blockno, zbuffer_read(scan->rs_rd, block, NULL), page->offsets,    \
                    page->ntuples);                                                                \
    }                                                                                              \
    static bool bitmap_next_tuple(TableScanDesc scan, TBMIterateResult *page,                      \
                                  TupleTableSlot *slot)                                            \
    {                                                                                              \
        return next(scan, slot);                                                                   \
    }
#define COMPAT_SET_BITMAP_CALLBACKS(routine)                                                       \
    ((routine)->scan_bitmap_next_block = bitmap_next_block,                                        \
     (routine)->scan_bitmap_next_tuple = bitmap_next_tuple)
#else
#define COMPAT_DEFINE_BITMAP_SCAN(block_of, load, next)                                            \
    static BlockNumber bitmap_block_ahead(ReadStream *stream, void *state, void *data)             \
    {                                                                                              \
        TableScanDesc scan = state;                                                                \
        TBMIterateResult *page = data;                                                             \
        BlockNumber block = InvalidBlockNumber;                                                    \
                                                                                                   \
        while (block == InvalidBlockNumber && tbm_iterate(&scan->st.rs_tbmiterator, page))         \
            block = block_of(scan, page->blockno);                                                 \
        return block;                                                                              \
    }                                                                                              \
    static bool bitmap_next_tuple(TableScanDesc scan, TupleTableSlot *slot, bool *recheck,         \
                                  uint64 *lossy_pages, uint64 *exact_pages)                        \
    {                                                                                              \
        while (!next(scan, slot)) {                                                                \
            TBMIterateResult *page;                                                                \
            OffsetNumber offsets[TBM_MAX_TUPLES_PER_PAGE];                                         \
            Buffer buffer = zscan_next_buffer((ZScan *)scan, bitmap_block_ahead, sizeof(*page),    \
                                              (void **)&page);                                     \
                                                                                                   \
            if (!BufferIsValid(buffer))                                                            \
                return false;                                                                      \
            *recheck = page->recheck;                                                              \
            *(page->lossy ? lossy_pages : exact_pages) += 1;                                       \
            load(scan, page->blockno, buffer, offsets,                                             \
                 page->lossy ? -1 : tbm_extract_page_tuple(page, offsets, lengthof(offsets)));     \
        }                                                                                          \
        return true;                                                                               \
    }
#define COMPAT_SET_BITMAP_CALLBACKS(routine) ((routine)->scan_bitmap_next_tuple = bitmap_next_tuple)
#endif

#if PG_VERSION_NUM < 180000
typedef TBMIterator CompatBitmapWalk;
#define compat_bitmap_begin tbm_begin_iterate
#define compat_bitmap_end tbm_end_iterate
#define compat_stop_prefetching(node) ((node)->prefetch_maximum = 0)
#else
typedef TBMPrivateIterator CompatBitmapWalk;
#define compat_bitmap_begin tbm_begin_private_iterate
#define compat_bitmap_end tbm_end_private_iterate
#define compat_stop_prefetching(node) ((void)0)
#endif

static inline BlockNumber compat_bitmap_next(CompatBitmapWalk *walk)
{
#if PG_VERSION_NUM < 180000
    const TBMIterateResult *page = tbm_iterate(walk);

    return page ? page->blockno : InvalidBlockNumber;
#else
    TBMIterateResult page;

    return tbm_private_iterate(walk, &page) ? page.blockno : InvalidBlockNumber;
#endif
}

#if PG_VERSION_NUM < 180000
#define compat_index_beginscan(table, index, snapshot) index_beginscan(table, index, snapshot, 0, 0)
#else
#define compat_index_beginscan(table, index, snapshot)                                             \
    index_beginscan(table, index, snapshot, NULL, 0, 0)
#endif

/* Vacuum and CLUSTER */

#if PG_VERSION_NUM < 160000
#define compat_set_vacuum_table(info, rel) ((void)0)
#define compat_sorted_datum(sort, value, null) tuplesort_getdatum(sort, true, value, null, NULL)
#else
#define compat_sorted_datum(sort, value, null)                                                     \
    tuplesort_getdatum(sort, true, false, value, null, NULL)
#define compat_set_vacuum_table(info, rel) ((info)->heaprel = (rel))
#endif

/* As VACUUM FULL does. The table is locked already. */
static inline void compat_rewrite_table(Oid relid)
{
#if PG_VERSION_NUM < 180000
    cluster_rel(relid, InvalidOid, &(ClusterParams){0});
#else
    cluster_rel(relation_open(relid, AccessExclusiveLock), InvalidOid, &(ClusterParams){0});
#endif
}

static inline void compat_update_relstats(Relation rel, BlockNumber pages, double rows,
                                          BlockNumber all_visible, bool has_index,
                                          TransactionId frozen, MultiXactId min_multi)
{
    vac_update_relstats(rel, pages, rows, all_visible,
#if PG_VERSION_NUM >= 180000
                        all_visible,
#endif
                        has_index, frozen, min_multi, NULL, NULL, false);
}

#if PG_VERSION_NUM < 180000
#define compat_vacuum_delay vacuum_delay_point
#define compat_report_vacuum(rel, live, dead, start)                                               \
    ((void)(start), pgstat_report_vacuum(RelationGetRelid(rel), false, live, dead))
#else
#define compat_vacuum_delay() vacuum_delay_point(false)
#define compat_report_vacuum(rel, live, dead, start)                                               \
    pgstat_report_vacuum(RelationGetRelid(rel), false, live, dead, start)
#endif

/* Logical decoding */

#if PG_VERSION_NUM < 170000
typedef ReorderBufferTupleBuf *CompatDecodedTuple;
#define compat_decoded_tuple(buffer) (&(buffer)->tuple)
#else
typedef HeapTuple CompatDecodedTuple;
#define compat_decoded_tuple(buffer) (buffer)
#endif

#if PG_VERSION_NUM < 180000
#define ReorderBufferAllocChange ReorderBufferGetChange
#define ReorderBufferAllocTupleBuf ReorderBufferGetTupleBuf
#endif

#endif
