/*
 * Crashes and ROLLBACK PREPARED give no callback, so aborts are found in undo itself. A round reads
 * the horizon first: whatever ended before it has written all its records by then.
 */
#include "worker/discard.h"

#include "wal/log.h"
#include "worker/visit.h"

#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

typedef struct Round {
    ZUndo *undo;
    bool prunes;
    bool (*give_way)(void);
    BufferAccessStrategy strategy;
    MemoryContext scratch;
    ZSurvey survey;
} Round;

ZUndo *zdiscard_lock(ZUndoKind kind, bool wait)
{
    ZUndo *undo = zundo_open(kind, true);

    if (undo == NULL)
        return NULL;
    Oid relid = RelationGetRelid(undo->file);

    if (wait)
        LockRelationOid(relid, ZDISCARD_LOCK);
    else if (!ConditionalLockRelationOid(relid, ZDISCARD_LOCK))
        return NULL;

    undo = zundo_open(kind, true);
    if (undo != NULL && RelationGetRelid(undo->file) == relid)
        return undo;
    UnlockRelationOid(relid, ZDISCARD_LOCK);
    return NULL;
}

void zdiscard_unlock(ZUndo *undo)
{
    UnlockRelationOid(RelationGetRelid(undo->file), ZDISCARD_LOCK);
}

static bool must_stop(Round *round)
{
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(round->scratch);
    return round->give_way != NULL && round->give_way();
}

static bool is_running(ZUndo *undo, ZXid xid)
{
    return xid > 0 && xid >= zundo_mark(undo) && zxid_is_open(zxid_status(undo, xid));
}

/* Reads one block and rolls back what it can. Returns the oldest transaction left to do, or 0. */
static ZXid roll_back_block(Round *round, BlockNumber block, ZUndoBlock entry)
{
    ZSurvey *survey = &round->survey;

    zsurvey(round->undo, block, round->strategy, false, survey);
    if (survey->damaged)
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("block %u of relation \"zheap.%s\" is damaged", block,
                       RelationGetRelationName(round->undo->file)));
    ZXid pending = zvisit_pages(round->undo, survey->visits, survey->nvisits);

    entry.newest = Max(entry.newest, survey->newest);
    entry.blocker = survey->blocker;
    entry.flags &= ZBLOCK_USED | ZBLOCK_CLOSED;
    if (pending)
        entry.flags |= ZBLOCK_ROLLBACK;
    else if ((entry.flags & ZBLOCK_CLOSED) && !survey->blocker && !survey->is_overflow)
        entry.flags |= ZBLOCK_CLEAN;
    if (survey->frees)
        entry.flags |= ZBLOCK_FREES;
    zspace_update(round->undo->space, block, &entry);
    return pending;
}

/* Lowers `*mark` to the oldest rollback that is left. Returns false if stopped early. */
static bool roll_back(Round *round, ZXid *mark)
{
    ZSpaceScan scan = {.space = round->undo->space, .without = ZBLOCK_CLEAN};
    ZXid running = 0;

    while (zspace_next(&scan)) {
        bool closed = (scan.entry.flags & ZBLOCK_CLOSED) != 0;

        if (!closed && scan.entry.owner < 0)
            continue; /* overflow slots */

        /* A long transaction's pages are read once, after its end. Nothing on them is older. */
        if (closed && !(scan.entry.flags & ZBLOCK_ROLLBACK) && scan.entry.blocker != 0 &&
            (scan.entry.blocker == running || is_running(round->undo, scan.entry.blocker))) {
            running = scan.entry.blocker;
            *mark = Min(*mark, running);
            continue;
        }
        if (must_stop(round))
            return false;

        ZXid pending = roll_back_block(round, scan.block, scan.entry);

        if (pending)
            *mark = Min(*mark, pending);
    }
    return true;
}

static BlockNumber free_blocks(Round *round, ZXid mark)
{
    ZSpaceScan scan = {.space = round->undo->space, .below = mark};
    ZSurvey *survey = &round->survey;
    BlockNumber freed = 0;

    while (zspace_next(&scan)) {
        /* An open page may have grown up to the moment when the mark was raised. */
        if ((scan.entry.flags & (ZBLOCK_CLEAN | ZBLOCK_FREES)) != ZBLOCK_CLEAN) {
            if (must_stop(round))
                break;
            zsurvey(round->undo, scan.block, round->strategy, true, survey);
            if (survey->newest >= mark) {
                scan.entry.newest = survey->newest;
                zspace_update(scan.space, scan.block, &scan.entry);
                continue;
            }
            /* This lets inserts find the space of deleted rows without VACUUM. */
            if (round->prunes)
                zvisit_pages(round->undo, survey->visits, survey->nvisits);
        }
        zspace_free(scan.space, scan.block);
        freed++;
    }
    return freed;
}

ZRoundResult zdiscard_round(ZUndo *undo, bool prunes, bool (*give_way)(void))
{
    /* Our own catalog snapshot would hold the horizon back. */
    InvalidateCatalogSnapshot();
    ZRoundResult result = {.mark = zxid_widen(GetOldestNonRemovableTransactionId(undo->file))};

    if (undo->space->nblocks == 0)
        return result;

    Round *round = palloc(sizeof(Round));
    ZUndoMeta meta = zundo_read_meta(undo);

    round->undo = undo;
    round->prunes = prunes;
    round->give_way = give_way;
    round->strategy = GetAccessStrategy(BAS_BULKREAD);
    round->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "zheap round", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(round->scratch);

    if (roll_back(round, &result.mark)) {
        if (result.mark > meta.mark) {
            meta.mark = result.mark;
            zlog_meta(undo, &meta);
        }
        if (meta.mark != 0)
            result.freed = free_blocks(round, meta.mark);
    }
    result.mark = meta.mark;

    MemoryContextSwitchTo(caller);
    MemoryContextDelete(round->scratch);
    FreeAccessStrategy(round->strategy);
    pfree(round);
    return result;
}
