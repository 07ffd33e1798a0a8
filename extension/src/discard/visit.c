/*
 * Finding the table that has a file, and rolling back or compacting its pages.
 */
#include "discard/visit.h"

#include "discard/lock.h"
#include "discard/standbys.h"
#include "mvcc/prune.h"
#include "mvcc/rollback.h"
#include "shared/attempt.h"
#include "shared/backlog.h"
#include "shared/method.h"
#include "undo/meta.h"
#include "wal/log.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "storage/freespace.h"
#include "utils/fmgroids.h"

/*
 * Not RelidByRelfilenumber: it may remember a miss from before the table's creator committed, and
 * fails if a temporary table has the same number. With `dropped_by_us`, looks instead for a file
 * that the current transaction has given up.
 */
static Oid table_with_file(const ZVisit *visit, bool dropped_by_us)
{
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    ScanKeyData keys[2];
    HeapTuple tuple;
    Oid relid = InvalidOid;

    ScanKeyInit(&keys[0], Anum_pg_class_reltablespace, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(visit->tablespace));
    ScanKeyInit(&keys[1], Anum_pg_class_relfilenode, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(visit->file));
    InvalidateCatalogSnapshot();
    SysScanDesc scan = systable_beginscan(catalog, ClassTblspcRelfilenodeIndexId, true,
                                          dropped_by_us ? SnapshotAny : NULL, 2, keys);

    while ((tuple = systable_getnext(scan)) != NULL) {
        Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);

        if (dropped_by_us &&
            !TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(tuple->t_data)))
            continue;
        if (form->relpersistence != RELPERSISTENCE_TEMP && form->relam == zmethod_oid(false))
            relid = form->oid;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return relid;
}

Oid zvisit_table_of(Oid tablespace, Oid file)
{
    return table_with_file(&(ZVisit){tablespace, file}, false);
}

typedef struct TableVisit {
    ZUndo *undo;
    Relation rel;
    bool unindexed;
    bool compacts;
    ZCounters *counters;
    const ZVisit *next;
    const ZVisit *end;
    bool rolled_back; /* the next page is */
    BlockNumber freed_end;
} TableVisit;

/* TRUNCATE may have kept the file, so the page's slots say what to do, not the undo. */
static void visit_page(TableVisit *table, const ZVisit *visit)
{
    ZView view;

    table->rolled_back = false;
    zview_open(&view, table->rel, table->undo, visit->block, BUFFER_LOCK_EXCLUSIVE, NULL);
    zrollback_page(&view);
    table->rolled_back = true;
    bool pruned = table->compacts && (zprune_forgotten(&view, table->unindexed, table->counters) ||
                                      visit->aborted == 0);
    Size space = zpage_free_space(view.page, 0);

    zview_close(&view);
    if (pruned) {
        RecordPageWithFreeSpace(table->rel, view.block, space);
        table->freed_end = view.block + 1;
    }
}

static void visit_remaining(void *state)
{
    TableVisit *table = state;

    for (; table->next < table->end; table->next++) {
        const ZVisit *visit = table->next;

        CHECK_FOR_INTERRUPTS();
        if ((table->compacts || visit->aborted != 0) &&
            !zmeta_is_quarantined(zmeta_lists(table->undo), visit->tablespace, visit->file,
                                  visit->block))
            visit_page(table, visit);
    }
}

/* Once the mark has passed, the page's aborted changes would look committed. */
static bool quarantine(ZUndo *undo, const ZVisit *visit)
{
    ZAssert(zdiscard_is_locked(undo) && visit->aborted != 0);
    Buffer buffer = zmeta_lock(undo);
    bool added = zmeta_add_quarantine(&undo->meta, visit->tablespace, visit->file, visit->block);

    if (added)
        zlog_meta(undo, buffer);
    else
        zrelease_page(buffer);
    return added;
}

/* A page that looks sound says so itself too, in case the meta page is lost. */
static void flag_page(void *state)
{
    TableVisit *table = state;
    Buffer buffer = ReadBuffer(table->rel, table->next->block);

    zlock_page(buffer, BUFFER_LOCK_EXCLUSIVE, ZRANK_TABLE_PAGE);
    if (!PageIsNew(BufferGetPage(buffer)) && zpage_problem(BufferGetPage(buffer)) == NULL)
        zlog_quarantine(table->rel, buffer);
    zrelease_page(buffer);
}

/* Returns false if the page must hold the mark back. */
static bool handle_damage(TableVisit *table, const ErrorData *error)
{
    bool stranded = table->next->aborted != 0 && !table->rolled_back;
    bool settled = !stranded || quarantine(table->undo, table->next);

    if (stranded)
        (void)zattempt(flag_page, table, ZCATCH_DAMAGE);
    ereport(
        WARNING, errcode(ERRCODE_DATA_CORRUPTED),
        errmsg("could not %s block %u of relation \"%s\": %s", stranded ? "roll back" : "compact",
               table->next->block, RelationGetRelationName(table->rel), error->message),
        stranded
            ? errdetail(
                  "%s",
                  settled ? "The page is now in quarantine."
                          : "The list of pages in quarantine is full, so undo cannot be discarded.")
            : 0,
        errhint("Save the table's other rows with zheapctl salvage, and drop it."));
    return settled;
}

/* Purge finds a deleted row's index entries by its keys, and then compacts the page itself. */
static bool is_left_to_purge(ZUndo *undo, Relation rel)
{
    ZBacklog backlog = zbacklog_of(RelationGetRelid(rel));

    return rel->rd_rel->relhasindex && zbacklog_is_served(&backlog) &&
           !backlog.status.needs_no_keys && !zstandbys_need_care(undo);
}

/* With the weaker lock an index may be under construction, so no line pointer may be freed. */
static bool visit_table(ZUndo *undo, Relation rel, LOCKMODE lock, const ZVisit *visits, int count)
{
    TableVisit table = {
        .undo = undo,
        .rel = rel,
        .unindexed = lock == RowExclusiveLock && zprune_is_unindexed(rel),
        .compacts = !is_left_to_purge(undo, rel),
        .counters = zcounters_for(RelationGetRelid(rel), NULL),
        .next = visits,
        .end = visits + count,
    };
    const ErrorData *error;

    for (; (error = zattempt(visit_remaining, &table, ZCATCH_DAMAGE)) != NULL; table.next++)
        if (!handle_damage(&table, error))
            break;
    zcounters_flush();
    if (table.freed_end > 0)
        FreeSpaceMapVacuumRange(rel, visits[0].block, table.freed_end);
    return error == NULL;
}

/* A file that our own transaction has dropped comes back if that aborts. */
static bool is_gone_for_good(const ZVisit *visit)
{
    return !OidIsValid(table_with_file(visit, false)) && !OidIsValid(table_with_file(visit, true));
}

bool zvisit_file(ZUndo *undo, const ZVisit *visits, int count, BlockNumber *nblocks)
{
    ZAssert(zdiscard_is_locked(undo) && zlock_holds_none() && count > 0);
    Oid relid = table_with_file(visits, false);

    *nblocks = InvalidBlockNumber;
    if (!OidIsValid(relid)) {
        for (int i = 0; i < count; i++)
            if (visits[i].is_open)
                return false;
        return is_gone_for_good(visits);
    }

    LOCKMODE lock = RowExclusiveLock;

    if (!ConditionalLockRelationOid(relid, lock)) {
        lock = AccessShareLock;
        if (!ConditionalLockRelationOid(relid, lock))
            return false;
    }
    Relation rel = try_relation_open(relid, NoLock);
    bool done = rel != NULL && rel->rd_rel->relfilenode == visits->file &&
                rel->rd_rel->reltablespace == visits->tablespace;

    if (done && RelationIsPermanent(rel) == (undo->kind == ZUNDO_LOGGED)) {
        *nblocks = RelationGetNumberOfBlocks(rel);
        while (count > 0 && visits[count - 1].block >= *nblocks)
            count--;
        done = visit_table(undo, rel, lock, visits, count);
    }
    if (rel != NULL)
        relation_close(rel, NoLock);
    UnlockRelationOid(relid, lock);
    return done;
}

ZXid zvisit_pages(ZUndo *undo, const ZVisit *visits, int count)
{
    ZXid pending = 0;

    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && visits[end].file == visits[first].file &&
               visits[end].tablespace == visits[first].tablespace)
            end++;
        if (zvisit_file(undo, visits + first, end - first, &(BlockNumber){0}))
            continue;
        for (int i = first; i < end; i++)
            if (pending == 0 || visits[i].aborted < pending)
                pending = visits[i].aborted;
    }
    return pending;
}

/* Only the holder of the discard lock changes this list, so its entries stay in place. */
void zvisit_release_dropped(ZUndo *undo)
{
    ZAssert(zdiscard_is_locked(undo));
    for (int i = zmeta_lists(undo)->nranges - 1; i >= 0; i--) {
        if (!is_gone_for_good(
                &(ZVisit){undo->meta.ranges[i].tablespace, undo->meta.ranges[i].file}))
            continue;
        Buffer buffer = zmeta_lock(undo);

        undo->meta.ranges[i] = undo->meta.ranges[--undo->meta.nranges];
        zlog_meta(undo, buffer);
    }
}
