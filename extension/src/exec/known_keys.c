/*
 * Standing in for an index scan that gives one row, and learning from those that do run.
 */
#include "exec/known_keys.h"

#include "mvcc/loss.h"
#include "row/fetch.h"
#include "shared/freed.h"

#include "access/nbtree.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_opfamily.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "utils/datum.h"

#define PLACES 4096

typedef struct KnownKey {
    Oid index;
    Oid index_file; /* before a REINDEX, the index may have let duplicates in */
    Oid table_file;
    uint32 hash;
    ItemPointerData tid;
    uint64 freed;
} KnownKey;

static KnownKey places[PLACES];

/* The server's function for an index scan, which it does not export. */
static ExecProcNodeMtd run_with_index;

static inline AttrNumber column_of(const IndexScanState *scan, int key)
{
    return scan->iss_RelationDesc->rd_index->indkey.values[key];
}

/* Between other types, one value may equal several, as a timestamptz does two timestamps. */
static bool picks_one_value(const IndexScanState *scan, int number)
{
    Relation index = scan->iss_RelationDesc;
    const ScanKeyData *key = &scan->iss_ScanKeys[number];

    return key->sk_attno == number + 1 && key->sk_strategy == BTEqualStrategyNumber &&
           key->sk_flags == 0 && column_of(scan, number) > 0 &&
           (key->sk_subtype == index->rd_opcintype[number] ||
            (FLOAT8PASSBYVAL && index->rd_opfamily[number] == INTEGER_BTREE_FAM_OID));
}

static bool picks_one_row(const IndexScanState *scan)
{
    Relation index = scan->iss_RelationDesc;
    bool picks = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisunique &&
                 index->rd_index->indimmediate &&
                 scan->iss_NumScanKeys == index->rd_index->indnkeyatts;

    for (int i = 0; picks && i < scan->iss_NumScanKeys; i++)
        picks = picks_one_value(scan, i);
    return picks && heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

/* All but the TID. Returns false if a parameter has turned out to be NULL. */
static bool describe_key(const IndexScanState *scan, KnownKey *wanted)
{
    Relation rel = scan->ss.ss_currentRelation;

    *wanted = (KnownKey){.index = RelationGetRelid(scan->iss_RelationDesc),
                         .index_file = scan->iss_RelationDesc->rd_locator.relNumber,
                         .table_file = rel->rd_locator.relNumber,
                         .hash = murmurhash32(RelationGetRelid(scan->iss_RelationDesc)),
                         .freed = zfreed_count(rel)};
    for (int i = 0; i < scan->iss_NumScanKeys; i++) {
        const ScanKeyData *key = &scan->iss_ScanKeys[i];
        const CompactAttribute *att =
            TupleDescCompactAttr(RelationGetDescr(rel), column_of(scan, i) - 1);

        if (key->sk_flags != 0)
            return false;
        wanted->hash = hash_combine(wanted->hash,
                                    datum_image_hash(key->sk_argument, att->attbyval, att->attlen));
    }
    return true;
}

/* Fills the scan's slot, if the row is visible and still in its place. */
static bool fetch_row(const IndexScanState *scan, const KnownKey *known)
{
    Relation rel = scan->ss.ss_currentRelation;
    Snapshot snapshot = scan->ss.ps.state->es_snapshot;
    ZLookups *lookups = &zstatement_current()->lookups;
    OffsetNumber offset = known->tid.ip_posid;
    ZView view;

    zloss_check_table(zundo_for(rel), rel, snapshot);
    zfetch_open(&view, rel, known->tid, InvalidBuffer);
    bool found = known->freed == zfreed_count(rel) && zpage_has_row(view.page, offset) &&
                 !zrow_is_deleted(zview_row(&view, offset)) &&
                 zfetch_from(&view, known->tid, snapshot, scan->ss.ss_ScanTupleSlot);

    lookups->scanned = view.buffer;
    zview_close(&view);
    zlookups_note(lookups, rel, known->tid, snapshot, found);
    return found;
}

/* Two keys may have one hash. */
static bool has_the_key(const IndexScanState *scan)
{
    MemoryContext caller = MemoryContextSwitchTo(scan->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
    bool has = true;

    for (int i = 0; has && i < scan->iss_NumScanKeys; i++) {
        ScanKey key = &scan->iss_ScanKeys[i];
        bool is_null;
        Datum value = slot_getattr(scan->ss.ss_ScanTupleSlot, column_of(scan, i), &is_null);

        has = !is_null && DatumGetBool(FunctionCall2Coll(&key->sk_func, key->sk_collation, value,
                                                         key->sk_argument));
    }
    MemoryContextSwitchTo(caller);
    return has;
}

/* The statistics count the index as used, or it would seem fit to be dropped. */
static bool recall(const IndexScanState *scan, const KnownKey *wanted)
{
    const KnownKey known = places[wanted->hash % PLACES];

    if (known.hash != wanted->hash || known.index != wanted->index ||
        known.index_file != wanted->index_file || known.table_file != wanted->table_file ||
        known.freed != wanted->freed || !fetch_row(scan, &known) || !has_the_key(scan))
        return false;
    pgstat_count_index_scan(scan->iss_RelationDesc);
    pgstat_count_index_tuples(scan->iss_RelationDesc, 1);
    pgstat_count_heap_fetch(scan->iss_RelationDesc);
    return true;
}

/* For a forward scan that stands on an entry. Those that are marked as dead do not count. */
static bool has_one_entry(IndexScanDesc scan)
{
    const BTScanPosData *leaf = &((BTScanOpaque)scan->opaque)->currPos;

    return leaf->firstItem == leaf->lastItem && !leaf->moreLeft &&
           (!leaf->moreRight || leaf->nextPage == P_NONE);
}

/* Hands the node back for good. With `wanted`, remembers where the index has led. */
static TupleTableSlot *ask_index(IndexScanState *scan, KnownKey *wanted)
{
    ExecSetExecProcNode(&scan->ss.ps, run_with_index);
    TupleTableSlot *result = run_with_index(&scan->ss.ps);

    if (wanted != NULL && !TupIsNull(result) && has_one_entry(scan->iss_ScanDesc)) {
        wanted->tid = scan->iss_ScanDesc->xs_heaptid;
        ZAssert(ItemPointerEquals(&wanted->tid, &scan->ss.ss_ScanTupleSlot->tts_tid));
        places[wanted->hash % PLACES] = *wanted;
    }
    return result;
}

/* The row is in the slot already. A rescan clears the flag. */
static TupleTableSlot *give_once(ScanState *node)
{
    IndexScanState *scan = (IndexScanState *)node;

    if (scan->iss_ReachedEnd)
        return ExecClearTuple(node->ss_ScanTupleSlot);
    scan->iss_ReachedEnd = true;
    return node->ss_ScanTupleSlot;
}

static TupleTableSlot *run_without_index(PlanState *node)
{
    /* A recheck has nodes of its own. */
    ZAssert(node->state->es_epq_active == NULL);
    IndexScanState *scan = (IndexScanState *)node;
    KnownKey wanted;

    if (scan->iss_NumRuntimeKeys > 0 && !scan->iss_RuntimeKeysReady)
        ExecReScan(node);
    if (!scan->iss_ReachedEnd) {
        if (!describe_key(scan, &wanted))
            return ask_index(scan, NULL);
        if (!recall(scan, &wanted))
            return ask_index(scan, &wanted);
    }
    return ExecScan(&scan->ss, give_once, NULL);
}

/* These parents only ask for the next row. */
static IndexScanState *lone_scan(PlanState *node)
{
    while (IsA(node, ModifyTableState) || IsA(node, LockRowsState) || IsA(node, LimitState))
        node = outerPlanState(node);
    if (!IsA(node, IndexScanState) || node->plan->parallel_aware ||
        ScanDirectionIsBackward(((const IndexScan *)node->plan)->indexorderdir))
        return NULL;
    const TupleTableSlot *slot = ((ScanState *)node)->ss_ScanTupleSlot;

    return ztuple_is_zheap(slot) && ((const ZTupleSlot *)slot)->watch == NULL
               ? (IndexScanState *)node
               : NULL;
}

/* SERIALIZABLE locks the index's leaf, and replay does not count freed line pointers. */
void zknown_keys_prepare(const QueryDesc *query)
{
    IndexScanState *scan = lone_scan(query->planstate);

    if (scan == NULL || !picks_one_row(scan) || IsolationIsSerializable() ||
        query->estate->es_snapshot->snapshot_type != SNAPSHOT_MVCC ||
        query->estate->es_snapshot->takenDuringRecovery ||
        (query->estate->es_top_eflags & EXEC_FLAG_BACKWARD) != 0)
        return;
    if (run_with_index == NULL)
        run_with_index = scan->ss.ps.ExecProcNodeReal;
    if (scan->ss.ps.ExecProcNodeReal == run_with_index)
        ExecSetExecProcNode(&scan->ss.ps, run_without_index);
}
