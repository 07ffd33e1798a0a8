/*
 * Comparing a table's rows with its indexes' entries.
 *
 * Rows and index entries are reduced to fingerprints of index, TID and key, and each side is looked
 * up in a Bloom filter of the other. So everything is read in sequence, in bounded memory, and a
 * filter that is too small can only hide a fault. Only the server's trees can be read whole, and
 * only a B-tree gives its keys back.
 */
#include "inspect/verify_index.h"

#include "index/form.h"
#include "row/fetch.h"
#include "row/index_shape.h"
#include "shared/attempt.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/relscan.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "lib/bloomfilter.h"
#include "utils/datum.h"
#include "utils/guc.h"

typedef struct CheckedIndex {
    Relation rel;
    IndexInfo *info;
    ExprState *predicate;
    ZIndexShape shape;
    bool has_keys;
    bool read_whole;
} CheckedIndex;

typedef struct Check {
    ZRowWalk walk;
    ZFaults *faults;
    EState *estate;
    List *indexes;
    CheckedIndex *current;
    bloom_filter *rows;
    bloom_filter *entries;
    bool reads_back; /* the second pass over the table */

    BlockNumber nblocks;
    bits8 *damaged; /* by block */
} Check;

typedef struct Fingerprint {
    Oid index;
    BlockNumber block;
    uint32 offset;
    uint32 key;
} Fingerprint;

static Fingerprint fingerprint(const CheckedIndex *index, ItemPointer tid, const Datum *values,
                               const bool *nulls)
{
    TupleDesc desc = RelationGetDescr(index->rel);
    Fingerprint print = {RelationGetRelid(index->rel), ItemPointerGetBlockNumberNoCheck(tid),
                         tid->ip_posid};

    for (int i = 0; i < desc->natts && index->has_keys; i++) {
        Form_pg_attribute att = TupleDescAttr(desc, i);
        Datum value = values[i];

        /* The unused bytes of a short value depend on where it came from. */
        if (att->attbyval && att->attlen < (int)sizeof(Datum))
            value &= ((Datum)1 << att->attlen * BITS_PER_BYTE) - 1;
        print.key = hash_combine(
            print.key, nulls[i] ? 1 : datum_image_hash(value, att->attbyval, att->attlen));
    }
    return print;
}

static int generation_in_slot(const Check *check, const CheckedIndex *index)
{
    return zform_generation(&index->shape, check->walk.slot);
}

/* Returns false if a partial index omits the row in the walk's slot. */
static bool fingerprint_row(Check *check, const CheckedIndex *index, Fingerprint *print)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    if (!zform_values(index->info, index->predicate, check->estate, values, nulls))
        return false;
    ItemPointerData entry = zentry_of(check->walk.slot->tts_tid, generation_in_slot(check, index));

    *print = fingerprint(index, &entry, values, nulls);
    return true;
}

static void visit_row(ZRowWalk *walk)
{
    Check *check = walk->state;
    ListCell *cell;

    foreach (cell, check->indexes) {
        const CheckedIndex *index = lfirst(cell);
        Fingerprint print;

        if (!fingerprint_row(check, index, &print))
            continue;
        if (!check->reads_back)
            bloom_add_element(check->rows, (unsigned char *)&print, sizeof(print));
        else if (index->read_whole &&
                 bloom_lacks_element(check->entries, (unsigned char *)&print, sizeof(print)))
            zfault(check->faults, walk->rel, walk->block, walk->offset,
                   "index \"%s\" has no entry for the row", RelationGetRelationName(index->rel));
    }
}

static void walk_table(Check *check)
{
    for (BlockNumber block = 0; block < check->nblocks; block++)
        if (!zwalk_page(&check->walk, block))
            check->damaged[block / BITS_PER_BYTE] |= 1 << block % BITS_PER_BYTE;
}

/* Sets `*only` to the one generation that the row's entries may have, unless it is stale. */
static bool has_line_pointer(Relation rel, const ZIndexShape *shape, ItemPointer tid, int *only)
{
    BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);
    ZView view;

    if (tid->ip_posid == InvalidOffsetNumber || block >= RelationGetNumberOfBlocks(rel))
        return false;
    zview_open(&view, rel, zundo_for(rel), block, BUFFER_LOCK_SHARE, NULL);
    bool used = tid->ip_posid <= PageGetMaxOffsetNumber(view.page) &&
                ItemIdIsUsed(PageGetItemId(view.page, tid->ip_posid));
    ZTrailer trailer;

    if (zpage_has_row(view.page, tid->ip_posid) &&
        !zrow_is_stale(zview_row(&view, tid->ip_posid))) {
        ztrailer_read(zrow_image(zview_row(&view, tid->ip_posid)), &trailer);
        *only = zindex_generation(shape, &trailer);
    }
    zview_close(&view);
    return used;
}

/*
 * An entry that matches no visible row should be that of a dead or new one, or of a stale row. The
 * scan's pin keeps VACUUM from freeing the line pointer or settling the row meanwhile, though not
 * on a standby.
 */
static void check_stray(Check *check, ItemPointerData tid, Fingerprint entry)
{
    int generation = zentry_generation(tid);
    int only = generation;
    Relation rel = check->walk.rel;
    const char *problem = NULL;
    Fingerprint row;

    if (entry.block < check->nblocks &&
        (check->damaged[entry.block / BITS_PER_BYTE] & 1 << entry.block % BITS_PER_BYTE))
        return;
    tid = ztid_plain(tid);
    if (!has_line_pointer(rel, &check->current->shape, &tid, &only))
        problem = RecoveryInProgress() ? NULL : "is free";
    else if (only != generation)
        problem = RecoveryInProgress() ? NULL : "has no such generation";
    else if (zfetch_row(rel, tid, check->walk.snapshot, check->walk.slot, InvalidBuffer) &&
             generation_in_slot(check, check->current) == generation &&
             (!fingerprint_row(check, check->current, &row) || row.key != entry.key))
        problem = "has another key";
    if (problem != NULL)
        zfault(check->faults, check->current->rel, InvalidBlockNumber, InvalidOffsetNumber,
               "an entry points to row (%u,%u), which %s", entry.block, tid.ip_posid, problem);
}

static void read_index(void *state)
{
    Check *check = state;
    CheckedIndex *index = check->current;
    IndexScanDesc scan = compat_index_beginscan(check->walk.rel, index->rel, SnapshotAny, 0);
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    ItemPointer tid;

    scan->xs_want_itup = index->has_keys;
    index_rescan(scan, NULL, 0, NULL, 0);
    while ((tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL) {
        MemoryContext caller = MemoryContextSwitchTo(check->walk.row_memory);

        CHECK_FOR_INTERRUPTS();
        if (index->has_keys)
            index_deform_tuple(scan->xs_itup, scan->xs_itupdesc, values, nulls);
        Fingerprint print = fingerprint(index, tid, values, nulls);

        bloom_add_element(check->entries, (unsigned char *)&print, sizeof(print));
        if (index->has_keys &&
            bloom_lacks_element(check->rows, (unsigned char *)&print, sizeof(print)))
            check_stray(check, *tid, print);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(check->walk.row_memory);
    }
    index_endscan(scan);
    index->read_whole = true;
}

static void open_indexes(Check *check)
{
    ListCell *cell;

    foreach (cell, RelationGetIndexList(check->walk.rel)) {
        Relation rel = try_relation_open(lfirst_oid(cell), AccessShareLock);

        if (rel == NULL)
            continue;
        Oid method = rel->rd_rel->relam;

        if (!rel->rd_index->indisvalid ||
            (method != BTREE_AM_OID && method != GIST_AM_OID && method != SPGIST_AM_OID)) {
            relation_close(rel, AccessShareLock);
            continue;
        }
        CheckedIndex *index = palloc(sizeof(CheckedIndex));

        *index = (CheckedIndex){rel, BuildIndexInfo(rel), .has_keys = method == BTREE_AM_OID};
        zindex_shape(rel, &index->shape);
        index->predicate = ExecPrepareQual(index->info->ii_Predicate, check->estate);
        check->indexes = lappend(check->indexes, index);
    }
}

static void compare(Check *check)
{
    Relation rel = check->walk.rel;
    ListCell *cell;

    /* Taken with the indexes locked, so that they have all that it sees. */
    check->walk.snapshot = RegisterSnapshot(GetLatestSnapshot());
    PushActiveSnapshot(check->walk.snapshot);
    check->nblocks = RelationGetNumberOfBlocks(rel);
    check->damaged =
        palloc_extended(check->nblocks / BITS_PER_BYTE + 1, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

    int64 most = (int64)check->nblocks * ZPAGE_PLAIN_ROWS * list_length(check->indexes) + 1;

    check->rows =
        bloom_create(most, maintenance_work_mem / 2, pg_prng_uint64(&pg_global_prng_state));
    check->entries =
        bloom_create(most, maintenance_work_mem / 2, pg_prng_uint64(&pg_global_prng_state));
    zwalk_begin(&check->walk);
    GetPerTupleExprContext(check->estate)->ecxt_scantuple = check->walk.slot;

    walk_table(check);
    foreach (cell, check->indexes) {
        check->current = lfirst(cell);
        const ErrorData *error = zattempt(read_index, check, ZCATCH_FAULTS);

        if (error != NULL)
            zfault_of(check->faults, check->current->rel, InvalidBlockNumber, InvalidOffsetNumber,
                      error);
    }
    check->reads_back = true;
    walk_table(check);

    zwalk_end(&check->walk);
    PopActiveSnapshot();
    UnregisterSnapshot(check->walk.snapshot);
}

void zverify_indexes(Relation rel, ZFaults *faults)
{
    Check check = {.walk = {.rel = rel, .visit = visit_row, .state = &check},
                   .faults = faults,
                   .estate = CreateExecutorState()};
    MemoryContext caller = MemoryContextSwitchTo(check.estate->es_query_cxt);
    ListCell *cell;
    Oid user;
    int security;

    /*
     * An index's expressions are the owner's code, and neither side may borrow the other's rights.
     */
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(rel->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
    int settings = NewGUCNestLevel();

    set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
                      GUC_ACTION_SAVE, true, 0, false);
    open_indexes(&check);
    if (check.indexes != NIL)
        compare(&check);
    foreach (cell, check.indexes)
        relation_close(((CheckedIndex *)lfirst(cell))->rel, AccessShareLock);

    AtEOXact_GUC(false, settings);
    SetUserIdAndSecContext(user, security);
    MemoryContextSwitchTo(caller);
    FreeExecutorState(check.estate);
}
