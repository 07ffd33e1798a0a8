/*
 * Forming and sorting dead entries, and taking them off one leaf after another.
 */
#include "index/remove.h"

#include "index/form.h"
#include "page/page.h"
#include "shared/damage.h"

#include "access/nbtree.h"
#include "utils/tuplesort.h"

/* Most pins last only while someone waits for the lock that we have. */
#define LOCK_TRIES 4
#define LOCK_PAUSE_US 200

struct ZRemoval {
    Relation table;
    Relation index;
    ZIndexShape shape;
    IndexInfo *info;
    EState *estate;
    ExprState *predicate;
    TupleTableSlot *slot;
    Tuplesortstate *sort;

    Buffer leaf;  /* locked, if valid */
    bool is_ours; /* nobody else has it pinned */

    /* What to take off it: whole items, and TIDs out of posting lists. */
    int nitems;
    int nlists;
    OffsetNumber items[MaxIndexTuplesPerPage];
    BTVacuumPosting lists[MaxIndexTuplesPerPage];
};

ZRemoval *zremoval_begin(Relation table, Relation index, int kilobytes)
{
    ZAssert(CheckRelationLockedByMe(table, ShareUpdateExclusiveLock, true));
    ZRemoval *removal = palloc(sizeof(ZRemoval));

    removal->table = table;
    removal->index = index;
    zindex_shape(index, &removal->shape);
    removal->info = BuildIndexInfo(index);
    removal->estate = CreateExecutorState();
    removal->slot = table_slot_create(table, NULL);
    GetPerTupleExprContext(removal->estate)->ecxt_scantuple = removal->slot;
    removal->predicate = ExecPrepareQual(removal->info->ii_Predicate, removal->estate);
    removal->sort =
        tuplesort_begin_index_btree(table, index, false, false, kilobytes, NULL, TUPLESORT_NONE);
    removal->leaf = InvalidBuffer;
    removal->nitems = removal->nlists = 0;
    return removal;
}

void zremoval_add(ZRemoval *removal, ItemPointerData tid, ZImage image)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    ztuple_store(removal->slot, removal->table, image, tid,
                 &(ZOrigin){.relid = RelationGetRelid(removal->table)});
    if (!zform_values(removal->info, removal->predicate, removal->estate, values, nulls))
        return;
    /* The search has no use for INCLUDE columns. */
    for (int i = removal->info->ii_NumIndexKeyAttrs; i < removal->info->ii_NumIndexAttrs; i++)
        nulls[i] = true;
    tid = zentry_of(tid, zform_generation(&removal->shape, removal->slot));
    tuplesort_putindextuplevalues(removal->sort, removal->index, &tid, values, nulls);
}

/* Takes the leaf out of the tree, if it can, and releases it. */
static void delete_leaf(ZRemoval *removal, StringInfo emptied)
{
    IndexVacuumInfo info = {.index = removal->index};
    BTVacState state = {.info = &info, .stats = &(IndexBulkDeleteResult){0}};

    compat_set_vacuum_table(&info, removal->table);
    _bt_pendingfsm_init(removal->index, &state, false);
    _bt_pagedel(removal->index, removal->leaf, &state);
    for (int i = 0; i < state.npendingpages; i++)
        appendBinaryStringInfo(emptied, (char *)&state.pendingpages[i].target, sizeof(BlockNumber));
}

static void enter_leaf(ZRemoval *removal, BTScanInsert key)
{
    for (int tries = 1;; tries++) {
        removal->leaf = compat_lock_leaf(removal->index, removal->table, key);
        zpage_prefetch(BufferGetPage(removal->leaf));
        removal->is_ours = IsBufferCleanupOK(removal->leaf);
        if (removal->is_ours || tries == LOCK_TRIES)
            return;
        _bt_relbuf(removal->index, removal->leaf);
        pg_usleep(LOCK_PAUSE_US);
    }
}

static void leave_leaf(ZRemoval *removal, StringInfo emptied)
{
    Page page = BufferGetPage(removal->leaf);

    if (removal->nitems + removal->nlists > 0)
        _bt_delitems_vacuum(removal->index, removal->leaf, removal->items, removal->nitems,
                            removal->lists, removal->nlists);
    for (int i = 0; i < removal->nlists; i++)
        pfree(removal->lists[i]);
    if (removal->is_ours && P_FIRSTDATAKEY(BTPageGetOpaque(page)) > PageGetMaxOffsetNumber(page))
        delete_leaf(removal, emptied);
    else
        _bt_relbuf(removal->index, removal->leaf);
    removal->nitems = removal->nlists = 0;
    removal->leaf = InvalidBuffer;
}

static bool is_beyond_leaf(const ZRemoval *removal, BTScanInsert key)
{
    Page page = BufferGetPage(removal->leaf);

    return !P_RIGHTMOST(BTPageGetOpaque(page)) &&
           _bt_compare(removal->index, key, page, P_HIKEY) > 0;
}

/* Where an entry lies on the leaf. */
typedef struct Place {
    OffsetNumber offset;
    IndexTuple item;
    int in_list; /* 0 for an item with one TID */
} Place;

/* An index has at most one entry with a TID, so the TID alone tells whether this is it. */
static bool find_entry(const ZRemoval *removal, IndexTuple entry, BTScanInsert key, Place *place)
{
    Page page = BufferGetPage(removal->leaf);
    BTInsertStateData state = {.itup = entry, .itup_key = key, .buf = removal->leaf};

    *place = (Place){_bt_binsrch_insert(removal->index, &state)};
    if (place->offset > PageGetMaxOffsetNumber(page))
        return false;
    place->item = (IndexTuple)PageGetItem(page, PageGetItemId(page, place->offset));
    if (!BTreeTupleIsPosting(place->item))
        return ItemPointerEquals(&place->item->t_tid, &entry->t_tid);
    const ItemPointerData *list = BTreeTupleGetPosting(place->item);
    const ItemPointerData *found = bsearch(&entry->t_tid, list, BTreeTupleGetNPosting(place->item),
                                           sizeof(*list), ztid_compare);

    place->in_list = found != NULL ? (int)(found - list) : 0;
    return found != NULL;
}

/* The server needs the places in the leaf's order, and each only once. */
static void check_order(const ZRemoval *removal, Place place)
{
    BTVacuumPosting list = removal->nlists > 0 ? removal->lists[removal->nlists - 1] : NULL;

    if ((removal->nitems > 0 && place.offset <= removal->items[removal->nitems - 1]) ||
        (list != NULL && (place.offset < list->updatedoffset ||
                          (place.offset == list->updatedoffset &&
                           place.in_list <= list->deletetids[list->ndeletedtids - 1]))))
        ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
                errmsg("block %u of index \"%s\" is out of order",
                       BufferGetBlockNumber(removal->leaf),
                       RelationGetRelationName(removal->index)));
}

static void pick_entry(ZRemoval *removal, Place place)
{
    check_order(removal, place);
    if (BTreeTupleIsPosting(place.item)) {
        int count = BTreeTupleGetNPosting(place.item);
        BTVacuumPosting list = removal->nlists > 0 ? removal->lists[removal->nlists - 1] : NULL;

        if (list == NULL || list->updatedoffset != place.offset) {
            list = MemoryContextAlloc(GetMemoryChunkContext(removal),
                                      offsetof(BTVacuumPostingData, deletetids) +
                                          count * sizeof(uint16));
            list->itup = place.item;
            list->updatedoffset = place.offset;
            list->ndeletedtids = 0;
            removal->lists[removal->nlists++] = list;
        }
        list->deletetids[list->ndeletedtids++] = place.in_list;
        if (list->ndeletedtids < count)
            return;
        pfree(removal->lists[--removal->nlists]);
    }
    removal->items[removal->nitems++] = place.offset;
}

uint64 zremoval_finish(ZRemoval *removal, const ZRemovalHooks *hooks, StringInfo emptied)
{
    ZAssert(zlock_holds_none());
    uint64 found = 0;

    tuplesort_performsort(removal->sort);
    for (IndexTuple entry; (entry = tuplesort_getindextuple(removal->sort, true)) != NULL;) {
        ResetPerTupleExprContext(removal->estate);
        MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(removal->estate));
        BTScanInsert key = _bt_mkscankey(removal->index, entry);

        /* Every index of a zheap table was built by a server that has the TID as its last key. */
        ZAssert(key->heapkeyspace);
        if (BufferIsValid(removal->leaf) && is_beyond_leaf(removal, key)) {
            leave_leaf(removal, emptied);
            hooks->pause(hooks->state);
        }
        if (!BufferIsValid(removal->leaf))
            enter_leaf(removal, key);
        Place place;

        if (find_entry(removal, entry, key, &place)) {
            if (removal->is_ours)
                pick_entry(removal, place);
            else
                hooks->postpone(hooks->state, ztid_plain(entry->t_tid));
            found += removal->is_ours;
        }
        MemoryContextSwitchTo(caller);
    }
    if (BufferIsValid(removal->leaf))
        leave_leaf(removal, emptied);
    tuplesort_end(removal->sort);
    ExecDropSingleTupleTableSlot(removal->slot);
    FreeExecutorState(removal->estate);
    pfree(removal);
    return found;
}
