/*
 * Rows and index entries are reduced to fingerprints of index, TID and key, and each side is looked
 * up in a Bloom filter of the other. So everything is read in sequence, in bounded memory, and a
 * filter that is too small can only hide a fault. Only the server's trees can be read whole, and
 * only a B-tree gives its keys back.
 */
#include "inspect/verify_index.h"

#include "am/fetch.h"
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

/* Returns false if a partial index omits the row in the walk's slot. */
static bool fingerprint_row(Check *check, const CheckedIndex *index, Fingerprint *print)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    ResetPerTupleExprContext(check->estate);
    if (!ExecQual(index->predicate, GetPerTupleExprContext(check->estate)))
        return false;
    FormIndexDatum(index->info, check->walk.slot, check->estate, values, nulls);
    *print = fingerprint(index, &check->walk.slot->tts_tid, values, nulls);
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

static bool has_line_pointer(Relation rel, ItemPointer tid)
{
    BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);
    ZView view;

    if (tid->ip_posid == InvalidOffsetNumber || block >= RelationGetNumberOfBlocks(rel))
        return false;
    zview_open(&view, rel, zundo_for(rel), block, BUFFER_LOCK_SHARE, NULL);
    bool used = tid->ip_posid <= PageGetMaxOffsetNumber(view.page) &&
                ItemIdIsUsed(PageGetItemId(view.page, tid->ip_posid));

    zview_close(&view);
    return used;
}

/*
 * An entry that matches no visible row should be that of a dead or new one. The scan's pin keeps
 * VACUUM from freeing the line pointer meanwhile, though not on a standby.
 */
static void check_stray(Check *check, ItemPointer tid, Fingerprint entry)
{
    Relation rel = check->walk.rel;
    const char *problem = NULL;
    Fingerprint row;

    if (entry.block < check->nblocks &&
        (check->damaged[entry.block / BITS_PER_BYTE] & 1 << entry.block % BITS_PER_BYTE))
        return;
    if (!has_line_pointer(rel, tid))
        problem = RecoveryInProgress() ? NULL : "is free";
    else if (zfetch_row(rel, *tid, check->walk.snapshot, check->walk.slot) &&
             (!fingerprint_row(check, check->current, &row) || row.key != entry.key))
        problem = "has another key";
    if (problem != NULL)
        zfault(check->faults, check->current->rel, InvalidBlockNumber, InvalidOffsetNumber,
               "an entry points to row (%u,%u), which %s", entry.block, entry.offset, problem);
}

static void read_index(void *state)
{
    Check *check = state;
    CheckedIndex *index = check->current;
    IndexScanDesc scan = compat_index_beginscan(check->walk.rel, index->rel, SnapshotAny);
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
            check_stray(check, tid, print);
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

    /* An index's expressions are the owner's code, and neither side may borrow the other's rights.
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
