/*
 * The callbacks by which an index scan reads the rows that it has found.
 */
#include "am/callbacks.h"
#include "exec/statement.h"
#include "index/entries.h"
#include "index/hints.h"
#include "index/lookahead.h"
#include "mvcc/gone.h"
#include "mvcc/loss.h"
#include "row/fetch.h"
#include "shared/backlog.h"

#include "access/relscan.h"
#include "access/xact.h"
#include "utils/memutils.h"

/* So many marked entries are about a leaf that every later scan from there must pass. */
#define KILLS_PER_HURRY 512

/*
 * After so many visits in a row, a copy of the page costs less than more visits, each of which
 * waits for memory. It takes fewer if the last copy has served so many rows.
 */
#define VISITS_TO_COPY 4
#define VISITS_TO_COPY_AGAIN 2
#define WELL_USED 8

/* A page with no change that the snapshot misses. It cannot see later ones, so the copy holds. */
typedef struct QuietPage {
    Snapshot snapshot;
    CommandId cid;
    uint32 uses;
    ZView view;
    PGAlignedBlock copy;
    char margin[ZTUPLE_SHORT_IMAGE]; /* for ztuple_store_scanned */
} QuietPage;

typedef struct ZIndexFetch {
    IndexFetchTableData base;
    ZUndo *undo;
    Buffer buffer;
    ZGone gone;
    uint32 refusals;   /* for zhint_is_safe */
    BlockNumber block; /* of the last visits */
    uint32 visits;
    QuietPage *quiet;
    ZLookahead ahead;

    /* Looked up at the first row that has generations. Until then it counts as not versioned. */
    bool knows_index;
    ZIndexShape index;
} ZIndexFetch;

static IndexFetchTableData *index_fetch_begin(Relation rel)
{
    ZIndexFetch *fetch = palloc(sizeof(ZIndexFetch));

    *fetch = (ZIndexFetch){.base.rel = rel, .undo = zundo_for(rel)};
    /* We get the scan's own snapshot only with an entry, and the lost rows may have none. */
    zloss_check_table(fetch->undo, rel, ActiveSnapshotSet() ? GetActiveSnapshot() : NULL);
    return &fetch->base;
}

static void index_fetch_reset(IndexFetchTableData *base)
{
    ZIndexFetch *fetch = (ZIndexFetch *)base;

    if (BufferIsValid(fetch->buffer))
        ReleaseBuffer(fetch->buffer);
    fetch->buffer = zstatement_current()->lookups.scanned = InvalidBuffer;
    fetch->visits = 0;
    if (fetch->quiet != NULL)
        fetch->quiet->snapshot = NULL;
}

static void index_fetch_end(IndexFetchTableData *base)
{
    ZIndexFetch *fetch = (ZIndexFetch *)base;

    index_fetch_reset(base);
    if (fetch->quiet != NULL)
        pfree(fetch->quiet);
    pfree(fetch);
}

/* A queue's scans slow down with each entry of a deleted row, until purge removes it. */
static void count_kill(Relation rel)
{
    static Oid relid;
    static uint32 kills;

    kills = relid == RelationGetRelid(rel) ? kills + 1 : 1;
    relid = RelationGetRelid(rel);
    if (kills % KILLS_PER_HURRY == 0)
        zbacklog_hurry(relid);
}

/*
 * The server does not say which index asks. But an index scan passes two fields of its own, and
 * every other caller asks for a unique index, and gets NULL.
 */
static IndexScanDesc asking_scan(const ZIndexFetch *fetch, ItemPointer entry,
                                 const bool *call_again)
{
    IndexScanDesc scan = (IndexScanDesc)((char *)entry - offsetof(IndexScanDescData, xs_heaptid));

    return call_again == &scan->xs_heap_continue && scan->xs_heapfetch == &fetch->base ? scan
                                                                                       : NULL;
}

static void learn_index(ZIndexFetch *fetch, ItemPointer entry, IndexScanDesc scan)
{
    if (scan != NULL)
        zindex_shape(scan->indexRelation, &fetch->index);
    if (!fetch->index.is_versioned && zentry_generation(*entry) != 0)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("an index entry of zheap table \"%s\" has a generation, but its index is "
                       "unknown or can have none",
                       RelationGetRelationName(fetch->base.rel)));
    fetch->knows_index = true;
}

static inline bool has_generations(ZView *view, OffsetNumber offset)
{
    if (!zpage_has_row(view->page, offset))
        return false;
    ZRow row = zview_row(view, offset);

    return zrow_is_stale(row) ||
           (load_u16(zrow_image(row).data) & (ZIMAGE_HAS_GENERATIONS | ZIMAGE_INLINE));
}

/* SERIALIZABLE must not hear of a row to which only an entry from before the snapshot leads. */
static bool is_outdated(ZView *view, const ZIndexShape *index, ItemPointerData entry,
                        Snapshot snapshot)
{
    OffsetNumber offset = ztid_plain(entry).ip_posid;

    if (snapshot->snapshot_type != SNAPSHOT_MVCC || !IsolationIsSerializable() ||
        zimage_generation(zrow_image(zview_row(view, offset)), &index->columns) <=
            zentry_generation(entry))
        return false;
    ZVersion version = zread_through(view, zlens_snapshot(snapshot, offset), NULL);

    return zimage_generation(zrow_image(version.row), &index->columns) > zentry_generation(entry);
}

/* An entry leads only to the versions that have its generation. */
static bool fetch_generation(ZView *view, const ZIndexShape *index, ItemPointerData entry,
                             Snapshot snapshot, TupleTableSlot *slot)
{
    ItemPointerData tid = ztid_plain(entry);
    ZVersion version;

    if (!zpage_has_row(view->page, tid.ip_posid))
        return zread_row(view, tid.ip_posid, snapshot, &version);
    if (snapshot->snapshot_type == SNAPSHOT_NON_VACUUMABLE)
        return !zentry_is_dead(view, index, entry, snapshot->vistest, ZEFFORT_SCAN, NULL, NULL) &&
               zfetch_from(view, tid, snapshot, slot);
    if (is_outdated(view, index, entry, snapshot) ||
        !zread_row(view, tid.ip_posid, snapshot, &version) ||
        zimage_generation(zrow_image(version.row), &index->columns) != zentry_generation(entry))
        return false;
    zfetch_store_scanned(view->rel, tid, version, slot);
    return true;
}

/* Most scans want one row, so the first page is read without a look ahead. */
static inline void pin_page(ZIndexFetch *fetch, ItemPointer entry, const bool *call_again)
{
    BlockNumber block = ItemPointerGetBlockNumberNoCheck(entry);

    if (BufferIsValid(fetch->buffer) && BufferGetBlockNumber(fetch->buffer) != block) {
        IndexScanDesc scan = asking_scan(fetch, entry, call_again);

        if (scan != NULL)
            zlookahead_advance(&fetch->ahead, scan);
    }
    fetch->buffer = zbuffer_switch(fetch->buffer, fetch->base.rel, block, InvalidBuffer);
}

static void note_visit(ZIndexFetch *fetch, const ZView *view, Snapshot snapshot)
{
    fetch->visits = fetch->block == view->block ? fetch->visits + 1 : 1;
    fetch->block = view->block;
    bool has_paid = fetch->quiet != NULL && fetch->quiet->uses >= WELL_USED;

    if (likely(fetch->visits != (has_paid ? VISITS_TO_COPY_AGAIN : VISITS_TO_COPY)) ||
        snapshot->snapshot_type != SNAPSHOT_MVCC || snapshot->takenDuringRecovery ||
        IsolationIsSerializable() || !zread_misses_nothing(view, snapshot))
        return;
    if (fetch->quiet == NULL)
        fetch->quiet = MemoryContextAlloc(GetMemoryChunkContext(fetch), sizeof(QuietPage));
    QuietPage *quiet = fetch->quiet;

    quiet->snapshot = snapshot;
    quiet->cid = snapshot->curcid;
    quiet->uses = 0;
    quiet->view = (ZView){.rel = view->rel,
                          .block = view->block,
                          .is_copy = true,
                          .page = memcpy(quiet->copy.data, view->page, BLCKSZ)};
}

/* Returns false if the page needs a visit, as it does to mark an entry as dead. */
static inline bool fetch_from_copy(ZIndexFetch *fetch, ItemPointerData entry, Snapshot snapshot,
                                   TupleTableSlot *slot)
{
    ItemPointerData tid = ztid_plain(entry);
    ZView *view = &fetch->quiet->view;

    if (view->block != ItemPointerGetBlockNumber(&tid) || snapshot != fetch->quiet->snapshot ||
        snapshot->curcid != fetch->quiet->cid || !zpage_has_row(view->page, tid.ip_posid) ||
        (!fetch->knows_index && has_generations(view, tid.ip_posid)))
        return false;
    ZRow row = zview_row(view, tid.ip_posid);
    ZImage image = zrow_image(row);
    int generation =
        fetch->index.is_versioned ? zimage_generation(image, &fetch->index.columns) : 0;

    if (zrow_is_deleted(row) || generation != zentry_generation(entry))
        return false;
    fetch->quiet->uses++;
    ztuple_store_scanned(slot, view->rel, image, view->block, tid.ip_posid,
                         zpage_tail(view->page)->changes);
    return true;
}

/* For an entry that leads to no visible version. Unlocks the view, and may have the entry marked.
 */
static void leave_missed(ZIndexFetch *fetch, ZView *view, ItemPointer entry, Snapshot snapshot,
                         const bool *call_again, bool *all_dead)
{
    OffsetNumber offset = ztid_plain(*entry).ip_posid;
    XLogRecPtr commit = InvalidXLogRecPtr;

    if (all_dead == NULL || TransactionStartedDuringRecovery() ||
        !zentry_is_dead(view, &fetch->index, *entry, zview_horizon(view), ZEFFORT_SCAN, NULL,
                        &commit)) {
        zgone_note_miss(&fetch->gone, view, snapshot);
        zview_unlock(view);
        return;
    }
    bool is_deleted =
        !zpage_has_row(view->page, offset) || zrow_is_deleted(zview_row(view, offset));

    zview_unlock(view);
    *all_dead = zhint_is_safe(asking_scan(fetch, entry, call_again), commit, &fetch->refusals);
    if (*all_dead && is_deleted)
        count_kill(fetch->base.rel);
}

static bool index_fetch_tuple(IndexFetchTableData *base, ItemPointer entry, Snapshot snapshot,
                              TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
    ZIndexFetch *fetch = (ZIndexFetch *)base;
    ItemPointerData tid = ztid_plain(*entry);

    *call_again = false;
    if (all_dead)
        *all_dead = false;
    if (zgone_has(&fetch->gone, base->rel, snapshot, tid))
        return false;

    ZStatement *statement = zstatement_current();
    ZLookups *lookups = &statement->lookups;
    ZView view;

    zstatement_before_page(statement, base->rel, ItemPointerGetBlockNumber(&tid));
    if (fetch->quiet != NULL && fetch_from_copy(fetch, *entry, snapshot, slot)) {
        zlookups_note(lookups, base->rel, tid, snapshot, true);
        return true;
    }
    pin_page(fetch, entry, call_again);
    __builtin_prefetch(PageGetItemId(BufferGetPage(fetch->buffer), tid.ip_posid));
    lookups->scanned = fetch->buffer;
    zview_lock(&view, base->rel, fetch->undo, fetch->buffer, BUFFER_LOCK_SHARE);
    zpage_prefetch_row(view.page, tid.ip_posid);
    if (zgone_has_locked(&fetch->gone, &view, snapshot, tid.ip_posid)) {
        zview_unlock(&view);
        return false;
    }
    bool is_plain = zentry_generation(*entry) == 0 && !has_generations(&view, tid.ip_posid);

    if (unlikely(!is_plain && !fetch->knows_index)) {
        zview_unlock(&view);
        learn_index(fetch, entry, asking_scan(fetch, entry, call_again));
        zview_lock(&view, base->rel, fetch->undo, fetch->buffer, BUFFER_LOCK_SHARE);
    }
    bool found = is_plain || !fetch->index.is_versioned
                     ? zfetch_from(&view, tid, snapshot, slot)
                     : fetch_generation(&view, &fetch->index, *entry, snapshot, slot);

    zlookups_note(lookups, base->rel, tid, snapshot, found);
    if (found) {
        note_visit(fetch, &view, snapshot);
        zview_unlock(&view);
    } else {
        leave_missed(fetch, &view, entry, snapshot, call_again, all_dead);
    }
    return found;
}

void zindex_fetch_callbacks(TableAmRoutine *routine)
{
    routine->index_fetch_begin = index_fetch_begin;
    routine->index_fetch_reset = index_fetch_reset;
    routine->index_fetch_end = index_fetch_end;
    routine->index_fetch_tuple = index_fetch_tuple;
}
