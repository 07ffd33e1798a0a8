/*
 * Matching rows with their old keys, removing their entries, and holding them until it is safe.
 */
#include "maintain/search.h"

#include "discard/standbys.h"
#include "index/remove.h"
#include "index/searchable.h"
#include "maintain/old_keys.h"
#include "row/index_shape.h"
#include "row/toast.h"
#include "shared/backlog.h"
#include "shared/stop.h"
#include "wal/log.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "storage/indexfsm.h"
#include "storage/procarray.h"

typedef struct Candidate {
    ItemPointerData tid;
    const ZOldKey *keys;
    const ZStaleRow *stale; /* NULL if it is dead */
} Candidate;

typedef struct HeldIndex {
    Oid oid;
    Oid file;
    StringInfoData emptied; /* block numbers */
} HeldIndex;

/* It lives in its garbage's memory. */
typedef struct Hold {
    Oid relid;
    Oid file;
    uint32 vacuums;
    ZXid xid; /* assigned after the entries were removed */
    ZGarbage *garbage;
    int nindexes;
    HeldIndex indexes[FLEXIBLE_ARRAY_MEMBER];
} Hold;

static List *holds; /* in held_memory */

static MemoryContext held_memory(void)
{
    static MemoryContext memory;

    if (memory == NULL)
        memory = AllocSetContextCreate(TopMemoryContext, "zheap held rows", ALLOCSET_SMALL_SIZES);
    return memory;
}

ZSearchScope zsearch_scope(const ZCleaning *cleaning, int sound_columns)
{
    ZSearchScope scope = {.dead = true, .stale = true};

    for (int i = 0; i < cleaning->nindexes; i++) {
        Relation index = cleaning->indexes[i];
        ZIndexShape shape;

        if (compat_index_summarizes(index))
            continue;
        zindex_shape(index, &shape);
        if (!zindex_is_searchable(cleaning->rel, index, sound_columns)) {
            scope.dead = false;
            scope.stale &= !shape.is_versioned;
            continue;
        }
        for (Size word = 0; word < lengthof(shape.columns.words); word++)
            scope.columns.words[word] |= shape.columns.words[word];
    }
    return scope;
}

typedef struct Sifting {
    Relation rel;
    const ZSearchScope *scope;
    int natts; /* up to the last column of the scope */
    ZDeform deform;
    ZValues row;
    StringInfoData candidates;
} Sifting;

/* A key that lay out of line may be gone, and an aborted row may have columns that are no more. */
static bool is_readable(Sifting *sifting, ZImage image)
{
    TupleDesc desc = RelationGetDescr(sifting->rel);

    zdeform_start(&sifting->deform, image);
    zdeform_distrust(&sifting->deform, sifting->rel->rd_rel->reltoastrelid);
    if (zimage_natts(image) > desc->natts || !zdeform_upto(&sifting->deform, desc, sifting->natts,
                                                           sifting->row.values, sifting->row.nulls))
        return false;
    for (int i = 0; i < sifting->deform.natts; i++)
        if (zcolumns_has(&sifting->scope->columns, (AttrNumber)(i + 1)) &&
            ztoast_is_external(sifting->rel, &sifting->row, i))
            return false;
    return true;
}

/* Returns false if some of the row's dead entries could not be found by a search. */
static bool add_candidate(Sifting *sifting, ItemPointerData tid, const ZStaleRow *stale)
{
    Candidate candidate = {tid, zold_keys_of(sifting->rel, tid), stale};

    if (candidate.keys == NULL ||
        (stale == NULL
             ? !(candidate.keys->state & ZROW_DELETED)
             : zimage_generation(zold_key_image(candidate.keys), NULL) + 1 < stale->generation))
        return false;
    for (const ZOldKey *key = candidate.keys; key != NULL; key = key->older)
        if (!is_readable(sifting, zold_key_image(key)))
            return false;
    appendBinaryStringInfo(&sifting->candidates, (char *)&candidate, sizeof(candidate));
    return true;
}

static void sift_dead(Sifting *sifting, ZGarbage *garbage, ZSearchResult *result)
{
    for (ZTidCursor page = {0}; ztidset_next(garbage->dead, &page);) {
        for (int offset = page.rows.first * 8; offset < (page.rows.first + page.rows.count) * 8;
             offset++) {
            ItemPointerData tid;

            if (!zrowbits_has(page.rows, offset))
                continue;
            ItemPointerSet(&tid, page.block, offset);
            if (sifting->scope->dead && add_candidate(sifting, tid, NULL)) {
                result->dead++;
            } else {
                ztidset_remove(garbage->dead, tid);
                result->for_bulk++;
            }
        }
    }
}

static void sift_stale(Sifting *sifting, ZGarbage *garbage, ZSearchResult *result)
{
    ZStaleRow *row;

    for (int i = 0; (row = zstale_row(garbage->stale, i)) != NULL; i++) {
        ZAssert(row->settles);
        row->settles =
            sifting->scope->stale && !row->is_burnt && add_candidate(sifting, row->tid, row);
        result->stale += row->settles;
        result->for_bulk += !row->settles;
    }
}

/* Leaves only the candidates to be released, and returns them. */
static StringInfoData sift(Relation rel, const ZSearchScope *scope, ZGarbage *garbage,
                           ZSearchResult *result)
{
    int natts = RelationGetNumberOfAttributes(rel);
    Sifting sifting = {rel, scope, natts, .deform.context = CurrentMemoryContext,
                       .row = {palloc(natts * sizeof(Datum)), palloc(natts * sizeof(bool))}};

    while (sifting.natts > 0 && !zcolumns_has(&scope->columns, (AttrNumber)sifting.natts))
        sifting.natts--;
    initStringInfo(&sifting.candidates);
    sift_dead(&sifting, garbage, result);
    sift_stale(&sifting, garbage, result);
    return sifting.candidates;
}

typedef struct Search {
    ZCleaning *cleaning;
    ZGarbage *garbage;
    ZSearchResult *result;
    const Candidate *candidates;
    const Candidate *end;
} Search;

static void pause_search(void *state)
{
    zcleaning_pause(((Search *)state)->cleaning);
}

/* Leaves the row to a later pass, which will not find the entries that are gone. */
static void postpone(void *state, ItemPointerData tid)
{
    Search *search = state;
    ZStaleRow *stale = zstale_find(search->garbage->stale, tid);

    if (stale != NULL) {
        search->result->stale -= stale->settles;
        stale->settles = false;
    } else if (ztidset_has(search->garbage->dead, tid)) {
        ztidset_remove(search->garbage->dead, tid);
        search->result->dead--;
    }
    search->result->has_postponed = true;
}

static uint64 purge_index(Search *search, int index, StringInfo emptied)
{
    const ZCleaning *cleaning = search->cleaning;
    const ZRemovalHooks hooks = {pause_search, postpone, search};
    ZRemoval *removal = NULL;
    ZIndexShape shape;

    zindex_shape(cleaning->indexes[index], &shape);
    for (const Candidate *row = search->candidates; row < search->end; row++) {
        int kept = row->stale != NULL ? row->stale->lowest[index] : ZTRAILER_LAST_GENERATION + 1;

        /* Of the versions with one generation, the last is the one that an index build has seen. */
        for (const ZOldKey *key = row->keys; key != NULL && kept > 0; key = key->older) {
            int generation =
                shape.is_versioned ? zimage_generation(zold_key_image(key), &shape.columns) : 0;

            if (generation >= kept)
                continue;
            if (removal == NULL)
                removal = zremoval_begin(cleaning->rel, cleaning->indexes[index],
                                         maintenance_work_mem / 4);
            zremoval_add(removal, row->tid, zold_key_image(key));
            kept = generation;
        }
    }
    return removal != NULL ? zremoval_finish(removal, &hooks, emptied) : 0;
}

static Hold *create_hold(const ZCleaning *cleaning, ZGarbage *garbage)
{
    MemoryContext caller = MemoryContextSwitchTo(garbage->memory);
    Hold *hold = palloc0(offsetof(Hold, indexes) + cleaning->nindexes * sizeof(HeldIndex));

    hold->relid = RelationGetRelid(cleaning->rel);
    hold->file = cleaning->rel->rd_locator.relNumber;
    hold->vacuums = zbacklog_of(hold->relid).vacuums;
    hold->garbage = garbage;
    hold->nindexes = cleaning->nindexes;
    for (int i = 0; i < hold->nindexes; i++) {
        hold->indexes[i].oid = RelationGetRelid(cleaning->indexes[i]);
        hold->indexes[i].file = cleaning->indexes[i]->rd_locator.relNumber;
        initStringInfo(&hold->indexes[i].emptied);
    }
    MemoryContextSwitchTo(caller);
    return hold;
}

static void keep_hold(Hold *hold)
{
    MemoryContext caller = MemoryContextSwitchTo(held_memory());

    hold->xid = U64FromFullTransactionId(GetTopFullTransactionId());
    holds = lappend(holds, hold);
    MemoryContextSetParent(hold->garbage->memory, held_memory());
    MemoryContextSwitchTo(caller);
}

ZSearchResult zsearch_purge(ZCleaning *cleaning, const ZSearchScope *scope, ZGarbage *garbage)
{
    ZAssert(cleaning->task.by_mark && garbage->conflict == 0);
    ZSearchResult result = {0};

    /* After the pages were read, so that the log has all that they showed. */
    zold_keys_read_log();
    const Candidate *candidates = (Candidate *)sift(cleaning->rel, scope, garbage, &result).data;
    uint64 count = result.dead + result.stale;

    if (count == 0) {
        zgarbage_free(garbage);
        return result;
    }
    Search search = {cleaning, garbage, &result, candidates, candidates + count};
    Hold *hold = create_hold(cleaning, garbage);

    zcleaning_warn_standbys(cleaning, garbage);
    for (int i = 0; i < cleaning->nindexes; i++) {
        if (!compat_index_summarizes(cleaning->indexes[i]))
            result.entries += purge_index(&search, i, &hold->indexes[i].emptied);
        zstop("purge-index");
    }
    for (const Candidate *row = candidates; row < search.end; row++)
        if (ztidset_has(garbage->dead, row->tid))
            zold_keys_forget_row(cleaning->rel, row->tid);
    keep_hold(hold);
    return result;
}

static Hold *find_hold(Oid relid)
{
    ListCell *cell;

    foreach (cell, holds)
        if (((Hold *)lfirst(cell))->relid == relid)
            return lfirst(cell);
    return NULL;
}

void zsearch_forget(Oid relid)
{
    Hold *hold = find_hold(relid);

    if (hold == NULL)
        return;
    holds = list_delete_ptr(holds, hold);
    zgarbage_free(hold->garbage);
}

Size zsearch_held_bytes(void)
{
    return holds != NIL ? MemoryContextMemAllocated(held_memory(), true) : 0;
}

/* Only VACUUM frees the line pointers of an indexed table, and any writer those of an unindexed
 * one. */
static bool is_untouched(const Hold *hold, const ZCleaning *cleaning)
{
    bool same = hold->file == cleaning->rel->rd_locator.relNumber &&
                hold->vacuums == zbacklog_of(hold->relid).vacuums &&
                hold->nindexes == cleaning->nindexes;

    for (int i = 0; same && i < hold->nindexes; i++)
        same = hold->indexes[i].oid == RelationGetRelid(cleaning->indexes[i]) &&
               hold->indexes[i].file == cleaning->indexes[i]->rd_locator.relNumber;
    return same;
}

static void recycle_pages(Relation index, const StringInfoData *emptied)
{
    const BlockNumber *blocks = (const BlockNumber *)emptied->data;

    for (Size i = 0; i < emptied->len / sizeof(BlockNumber); i++)
        RecordFreeIndexPage(index, blocks[i]);
    if (emptied->len > 0)
        IndexFreeSpaceMapVacuum(index);
}

ZHoldState zsearch_release(ZCleaning *cleaning)
{
    Oid relid = RelationGetRelid(cleaning->rel);
    const Hold *hold = find_hold(relid);

    /* Without feedback, nobody knows when a standby's scans have ended. */
    if (hold == NULL || !is_untouched(hold, cleaning) || zstandbys_need_care(cleaning->undo)) {
        zsearch_forget(relid);
        return ZHOLD_NONE;
    }
    if (zxid_widen(GetOldestNonRemovableTransactionId(cleaning->undo->file)) <= hold->xid)
        return ZHOLD_WAITS;
    zstop("purge-release");
    zlog_cleanup(cleaning->undo, hold->xid);
    zcleaning_release(cleaning, hold->garbage);
    for (int i = 0; i < hold->nindexes; i++)
        recycle_pages(cleaning->indexes[i], &hold->indexes[i].emptied);
    zsearch_forget(relid);
    return ZHOLD_RELEASED;
}
