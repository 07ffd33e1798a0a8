/*
 * Every difference between PostgreSQL 15 and 18. The rest of the code uses the newest names.
 */
#ifndef ZHEAP_COMPAT_H
#define ZHEAP_COMPAT_H

#include "postgres.h"

#include "access/amapi.h"
#include "access/detoast.h"
#include "access/nbtree.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "access/transam.h"
#include "access/visibilitymap.h"
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "catalog/storage.h"
#include "commands/cluster.h"
#include "commands/vacuum.h"
#include "lib/dshash.h"
#include "miscadmin.h"
#include "nodes/plannodes.h"
#include "nodes/tidbitmap.h"
#include "pgstat.h"
#include "replication/reorderbuffer.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/smgr.h"
#include "storage/standby.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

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
#define RelFileLocatorEquals RelFileNodeEquals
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

#define COMPAT_MOST_NEW_PAGES (PG_VERSION_NUM < 160000 ? 1 : 64)

/* Adds up to `count` blank pages, and pins the first. The caller has the lock for that. */
static inline Buffer compat_add_pages(Relation rel, BufferAccessStrategy strategy, uint32 count)
{
#if PG_VERSION_NUM < 160000
    return ReadBufferExtended(rel, MAIN_FORKNUM, P_NEW, RBM_NORMAL, strategy);
#else
    Buffer buffers[COMPAT_MOST_NEW_PAGES];

    ExtendBufferedRelBy(BMR_REL(rel), MAIN_FORKNUM, strategy, EB_SKIP_EXTENSION_LOCK, count,
                        buffers, &count);
    while (count > 1)
        ReleaseBuffer(buffers[--count]);
    return buffers[0];
#endif
}

/* Locks */

#if PG_VERSION_NUM < 170000
#define compat_holds_exclusively(tag) LockHeldByMe(tag, AccessExclusiveLock)
#else
#define compat_holds_exclusively(tag) LockHeldByMe(tag, AccessExclusiveLock, false)
#endif

/* Shared memory */

#if PG_VERSION_NUM < 170000
#define COMPAT_DSHASH_KEYS dshash_memcmp, dshash_memhash
#else
#define COMPAT_DSHASH_KEYS dshash_memcmp, dshash_memhash, dshash_memcpy
#endif

#if PG_VERSION_NUM < 170000
static inline void pg_atomic_monotonic_advance_u64(pg_atomic_uint64 *variable, uint64 value)
{
    uint64 seen = pg_atomic_read_u64(variable);

    while (seen < value && !pg_atomic_compare_exchange_u64(variable, &seen, value))
        continue;
}
#endif

/* Processes */

#if PG_VERSION_NUM < 180000
#define ProcessStartupProcInterrupts HandleStartupProcInterrupts
#endif

#if PG_VERSION_NUM < 170000
#define compat_lock_is_held LockHeldByMe
#else
#define compat_lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#endif

#if PG_VERSION_NUM < 170000
#define COMPAT_WAIT_FOR_PIN PG_WAIT_BUFFER_PIN
#else
#define COMPAT_WAIT_FOR_PIN WAIT_EVENT_BUFFER_PIN
#endif

/* Catalogs */

/* InvalidOid if there is no such relation. The server's get_rel_relam, from 17, raises an error. */
static inline Oid compat_rel_method(Oid relid)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(tuple))
        return InvalidOid;
    Oid method = ((Form_pg_class)GETSTRUCT(tuple))->relam;

    ReleaseSysCache(tuple);
    return method;
}

#if PG_VERSION_NUM < 160000
#define compat_schema_aclcheck pg_namespace_aclcheck
#else
#define compat_schema_aclcheck(schema, role, mode)                                                 \
    object_aclcheck(NamespaceRelationId, schema, role, mode)
#endif

/* Statistics */

#if PG_VERSION_NUM < 160000
#define compat_stat_relid(table) ((table)->t_id)
#define compat_stat_count(table, name) ((table)->t_counts.t_##name)
#define compat_dead_rows(stats) ((stats)->n_dead_tuples)
#define compat_inserted_rows(stats) ((stats)->inserts_since_vacuum)
#else
#define compat_stat_relid(table) ((table)->id)
#define compat_stat_count(table, name) ((table)->counts.name)
#define compat_dead_rows(stats) ((stats)->dead_tuples)
#define compat_inserted_rows(stats) ((stats)->ins_since_vacuum)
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
#define compat_executor_summarizes(index) false
#define compat_index_summarizes(index) ((index)->rd_rel->relam == BRIN_AM_OID)
#define compat_count_update(rel, in_place, new_page) pgstat_count_heap_update(rel, in_place)
#define compat_resolve_conflict(xid, locator) ResolveRecoveryConflictWithSnapshot(xid, locator)
#else
#define compat_summarized_columns(rel) RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_SUMMARIZED)
#define compat_index_summarizes(index) ((index)->rd_indam->amsummarizing)
/* The executor gives it its entry for an update in place too. */
#define compat_executor_summarizes compat_index_summarizes
#define compat_count_update pgstat_count_heap_update
#define compat_resolve_conflict(xid, locator)                                                      \
    ResolveRecoveryConflictWithSnapshot(xid, false, locator)
#endif

#if PG_VERSION_NUM < 160000
#define compat_count_io_hit() ((void)0)
#elif PG_VERSION_NUM < 180000
#define compat_count_io_hit() pgstat_count_io_op(IOOBJECT_RELATION, IOCONTEXT_NORMAL, IOOP_HIT)
#else
#define compat_count_io_hit()                                                                      \
    pgstat_count_io_op(IOOBJECT_RELATION, IOCONTEXT_NORMAL, IOOP_HIT, 1, 0)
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

#if PG_VERSION_NUM < 160000
#define compat_insert_entries(table, row, estate)                                                  \
    ExecInsertIndexTuples(table, row, estate, false, false, NULL, NIL)
#else
#define compat_insert_entries(table, row, estate)                                                  \
    ExecInsertIndexTuples(table, row, estate, false, false, NULL, NIL, false)
#endif

/* Which columns a statement names. From 16 that is kept apart from the range table. */
#if PG_VERSION_NUM < 160000
typedef RangeTblEntry CompatPermissions;
#define compat_permissions(statement) ((statement)->rtable)
#else
typedef RTEPermissionInfo CompatPermissions;
#define compat_permissions(statement) ((statement)->permInfos)
#endif

static inline Bitmapset *compat_selected_columns(const PlannedStmt *statement, int table)
{
#if PG_VERSION_NUM >= 160000
    table = (int)list_nth_node(RangeTblEntry, statement->rtable, table - 1)->perminfoindex;
#endif
    return table > 0 ? ((CompatPermissions *)list_nth(compat_permissions(statement), table - 1))
                           ->selectedCols
                     : NULL;
}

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
 * skip; `load(scan, entry, buffer, offsets, count, &recheck)`, where a negative count means all
 * rows; and `next(scan, slot)`.
 */
#if PG_VERSION_NUM < 180000
#define COMPAT_DEFINE_BITMAP_SCAN(block_of, load, next)                                            \
    static bool bitmap_next_block(TableScanDesc scan, TBMIterateResult *page)                      \
    {                                                                                              \
        BlockNumber block = block_of(scan, page->blockno);                                         \
                                                                                                   \
        return block != InvalidBlockNumber &&                                                      \
               load(scan, page->blockno, zbuffer_read(scan->rs_rd, block, NULL), page->offsets,    \
                    page->ntuples, &page->recheck);                                                \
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
                 page->lossy ? -1 : tbm_extract_page_tuple(page, offsets, lengthof(offsets)),      \
                 recheck);                                                                         \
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
#define compat_index_beginscan(table, index, snapshot, nkeys)                                      \
    index_beginscan(table, index, snapshot, nkeys, 0)
#else
#define compat_index_beginscan(table, index, snapshot, nkeys)                                      \
    index_beginscan(table, index, snapshot, NULL, nkeys, 0)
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

/* Descends a B-tree to the leaf where the key belongs, and locks that exclusively. */
static inline Buffer compat_lock_leaf(Relation index, Relation table, BTScanInsert key)
{
    Buffer leaf;

#if PG_VERSION_NUM < 160000
    _bt_freestack(_bt_search(index, key, &leaf, BT_WRITE, NULL));
#elif PG_VERSION_NUM < 170000
    _bt_freestack(_bt_search(index, table, key, &leaf, BT_WRITE, NULL));
#else
    _bt_freestack(_bt_search(index, table, key, &leaf, BT_WRITE));
#endif
    return leaf;
}

/* Starts to count costs against vacuum_cost_limit. */
static inline void compat_begin_throttle(void)
{
#if PG_VERSION_NUM < 160000
    VacuumCostActive = VacuumCostDelay > 0;
#else
    VacuumUpdateCosts();
#endif
}

static inline bool compat_may_truncate(Relation rel)
{
    const StdRdOptions *options = (const StdRdOptions *)rel->rd_options;

#if PG_VERSION_NUM < 180000
    return options == NULL || options->vacuum_truncate;
#else
    return options != NULL && options->vacuum_truncate_set ? options->vacuum_truncate
                                                           : vacuum_truncate;
#endif
}

#if PG_VERSION_NUM < 170000
#define RestrictSearchPath() ((void)0)
#endif

/* As VACUUM FULL does or, with an index, CLUSTER. The table is locked already. */
static inline void compat_rewrite_table(Oid relid, Oid index)
{
#if PG_VERSION_NUM < 180000
    cluster_rel(relid, index, &(ClusterParams){0});
#else
    cluster_rel(relation_open(relid, AccessExclusiveLock), index, &(ClusterParams){0});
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

/* Online rewrites */

#if PG_VERSION_NUM < 160000
#define compat_owns_table pg_class_ownercheck
#define RelationMapFilenumberToOid RelationMapFilenodeToOid
#else
#define compat_owns_table(relid, role) object_ownercheck(RelationRelationId, relid, role)
#endif

#if PG_VERSION_NUM < 170000
#define compat_create_ephemeral_slot(name) ReplicationSlotCreate(name, false, RS_EPHEMERAL, false)
#define index_insert_cleanup(index, info) ((void)0)
#else
#define compat_create_ephemeral_slot(name)                                                         \
    ReplicationSlotCreate(name, false, RS_EPHEMERAL, false, false, false)
#define TestForOldSnapshot(snapshot, rel, page) ((void)0)
#endif

#if PG_VERSION_NUM < 180000
#define compat_set_all_frozen(form, pages) ((void)0)
#else
#define compat_set_all_frozen(form, pages) ((form)->relallfrozen = (int32)(pages))
#endif

/* Creates an index with an empty file. Before 17, `info` has the operator classes' options. */
static inline Oid compat_create_index_like(Relation table, Relation model, const char *name,
                                           IndexInfo *info, List *columns, Oid *classes,
                                           Datum options)
{
#if PG_VERSION_NUM >= 170000
    Datum class_options[INDEX_MAX_KEYS];

    for (int i = 0; i < info->ii_NumIndexAttrs; i++)
        class_options[i] = get_attoptions(RelationGetRelid(model), (int16)(i + 1));
#endif
    return index_create(table, name, InvalidOid, InvalidOid, InvalidOid, InvalidOid, info, columns,
                        model->rd_rel->relam, model->rd_rel->reltablespace, model->rd_indcollation,
#if PG_VERSION_NUM < 170000
                        classes, model->rd_indoption,
#else
                        classes, class_options, model->rd_indoption, NULL,
#endif
                        options, INDEX_CREATE_SKIP_BUILD, 0, false, true, NULL);
}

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
