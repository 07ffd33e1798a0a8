/*
 * The steps of a round: take stock of new undo, roll back, raise the mark, and free blocks.
 *
 * Crashes and ROLLBACK PREPARED give no callback, so aborts are found in undo itself. A round reads
 * the horizon first: whatever ended before it has written all its records by then.
 */
#include "discard/round.h"

#include "discard/progress.h"
#include "discard/shares.h"
#include "discard/standbys.h"
#include "discard/sweep.h"
#include "discard/visit.h"
#include "shared/attempt.h"
#include "shared/dbstats.h"
#include "shared/stop.h"
#include "undo/meta.h"
#include "wal/log.h"
#include "wal/undo_file.h"

#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* The worker sweeps for this long in each round, and leaves the rest to rollbacks. */
#define SWEEP_MS 2000

typedef struct Round {
    ZUndo *undo;
    bool thorough;
    bool (*give_way)(void);
    BufferAccessStrategy strategy;
    MemoryContext scratch;
    TimestampTz sweep_start;
    ZXid swept; /* transactions below this are */
    bool rolled_back;

    /* What to survey next. */
    BlockNumber block;
    bool deletes;
    ZSurvey survey;
} Round;

static bool must_stop(Round *round)
{
    ZAssert(zlock_holds_none());
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(round->scratch);
    return round->give_way != NULL && round->give_way();
}

static void run_survey(void *state)
{
    Round *round = state;

    zsurvey(round->undo, round->block, round->strategy, round->deletes, &round->survey);
}

/* Returns false if the block is damaged. */
static bool survey(Round *round, BlockNumber block, bool deletes)
{
    round->block = block;
    round->deletes = deletes;
    if (zattempt(run_survey, round, ZCATCH_DAMAGE) != NULL)
        return false;
    zdbstats_count(ZDB_CORRUPTION_ERRORS, round->survey.damaged);
    return !round->survey.damaged;
}

/*
 * A damaged block may have had records of any transaction so far. Closing it keeps later ones out.
 */
static void set_damaged(ZUndo *undo, BlockNumber block, ZUndoBlock entry)
{
    ereport(WARNING, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("block %u of relation \"zheap.%s\" is damaged", block,
                   RelationGetRelationName(undo->file)));
    zspace_close_all(undo->space);
    entry.newest = zxid_next() - 1;
    entry.blocker = 0;
    entry.flags = ZBLOCK_USED | ZBLOCK_CLOSED | ZBLOCK_SURVEYED | ZBLOCK_DAMAGED;
    zspace_update(undo->space, block, &entry);
}

static ZXid roll_back_survey(Round *round)
{
    const ZSurvey *found = &round->survey;

    zprogress_add(round->undo->space, found->aborted, 0);
    ZXid pending = zvisit_pages(round->undo, found->visits, found->nvisits);

    zprogress_add(round->undo->space, found->aborted, pending == 0);
    round->rolled_back = true;
    return pending;
}

/* Reads one block into its entry. Returns the oldest transaction left to roll back, or 0. */
static ZXid examine(Round *round, BlockNumber block, ZUndoBlock entry, bool rolls_back)
{
    const ZSurvey *found = &round->survey;
    bool closed = (entry.flags & ZBLOCK_CLOSED) != 0;

    if (!survey(round, block, false)) {
        set_damaged(round->undo, block, entry);
        return 0;
    }
    /* It was free before the restart already, so it must not count as discarded again. */
    if (entry.newest == 0 && found->newest < zundo_mark(round->undo) &&
        !(entry.flags & ZBLOCK_SURVEYED)) {
        zspace_free(round->undo->space, block);
        return 0;
    }
    ZXid pending = rolls_back && found->aborted ? roll_back_survey(round) : found->aborted;

    /*
     * An open transaction may hold its table's lock, or have created it, so try again at its end.
     */
    bool waits = rolls_back && zxid_is_open(zxid_status_or_frozen(round->undo, pending));

    entry.newest = Max(entry.newest, found->newest);
    entry.blocker = found->blocker && !waits ? found->blocker : pending;
    entry.flags = ZBLOCK_USED | (closed ? ZBLOCK_CLOSED | ZBLOCK_SURVEYED : 0) |
                  (found->frees ? ZBLOCK_FREES : 0) | (pending && !waits ? ZBLOCK_ROLLBACK : 0);
    if (closed && entry.blocker == 0)
        entry.flags |= found->is_overflow ? ZBLOCK_OVERFLOW : ZBLOCK_CLEAN;
    zshares_update(round->undo, block, &entry, found);
    return pending;
}

/*
 * Reads the full blocks that are new, or whose writer has since aborted, so that the views know of
 * all the work before a long rollback begins. Returns false if stopped early.
 */
static bool take_stock(Round *round)
{
    ZSpaceScan scan = {.space = round->undo->space,
                       .without = ZBLOCK_CLEAN | ZBLOCK_OVERFLOW | ZBLOCK_ROLLBACK};
    ZXid writer = 0;
    bool aborted = false;

    while (zspace_next(&scan)) {
        if (scan.entry.blocker != writer) {
            writer = scan.entry.blocker;
            aborted = zxid_status_or_frozen(round->undo, writer) == ZXID_ABORTED;
        }
        if (!(scan.entry.flags & ZBLOCK_CLOSED) ||
            ((scan.entry.flags & ZBLOCK_SURVEYED) && !aborted))
            continue;
        if (must_stop(round))
            return false;
        examine(round, scan.block, scan.entry, false);
    }
    return true;
}

/* Lowers `*mark` to the oldest rollback that is left. Returns false if stopped early. */
static bool roll_back(Round *round, ZXid *mark)
{
    ZSpaceScan scan = {.space = round->undo->space,
                       .without = ZBLOCK_CLEAN | ZBLOCK_OVERFLOW | ZBLOCK_DAMAGED};
    ZXid running = 0;

    while (zspace_next(&scan)) {
        ZXid blocker = scan.entry.blocker;

        /* A long transaction's pages are not read again until its end. Nothing on them is older. */
        if ((scan.entry.flags & (ZBLOCK_SURVEYED | ZBLOCK_ROLLBACK)) == ZBLOCK_SURVEYED &&
            blocker != 0 &&
            (blocker == running || zxid_is_open(zxid_status_or_frozen(round->undo, blocker)))) {
            running = blocker;
            *mark = Min(*mark, running);
            continue;
        }
        if (must_stop(round))
            return false;

        ZXid pending = examine(round, scan.block, scan.entry, true);

        if (pending)
            *mark = Min(*mark, pending);
    }
    if (round->rolled_back)
        zprogress_forget_finished(round->undo->space);
    return true;
}

static bool sweep_must_stop(void *state)
{
    Round *round = state;

    return must_stop(round) ||
           (round->give_way != NULL &&
            TimestampDifferenceExceeds(round->sweep_start, GetCurrentTimestamp(), SWEEP_MS));
}

/* Returns whether the tables are free of what transactions up to `newest` have aborted. */
static bool is_swept(Round *round, ZXid newest, ZXid horizon)
{
    if (newest >= round->swept && newest < horizon && round->thorough)
        round->swept = zsweep(round->undo, newest, horizon, sweep_must_stop, round);
    return newest < round->swept;
}

/* Returns whether the mark may move: no damaged or missing block can hide an aborted change. */
static bool settle_damage(Round *round, ZXid horizon)
{
    ZSpaceScan scan = {.space = round->undo->space, .without = ZBLOCK_CLEAN};

    ZAssert(scan.space != NULL);
    round->swept = 0;
    round->sweep_start = GetCurrentTimestamp();
    if (scan.space->unswept != 0 && !is_swept(round, scan.space->unswept, horizon))
        return false;
    scan.space->unswept = 0;
    while (zspace_next(&scan)) {
        if (!(scan.entry.flags & ZBLOCK_DAMAGED))
            continue;
        if (!is_swept(round, scan.entry.newest, horizon))
            return false;
        /* It must not be found again, by us or by a backup. */
        zlog_wipe_block(round->undo, scan.block);
        scan.entry.flags ^= ZBLOCK_DAMAGED | ZBLOCK_CLEAN;
        zspace_update(scan.space, scan.block, &scan.entry);
    }
    return true;
}

static void raise_mark(ZUndo *undo, ZXid mark)
{
    ZAssert(zdiscard_is_locked(undo) && undo->space->unswept == 0);
    zstop("discard-before-mark");
    Buffer buffer = zmeta_lock(undo);
    bool has_standbys = pg_atomic_read_u64(&undo->space->standby_floor) != 0;

    if (mark <= undo->meta.mark && !undo->meta_damaged && !undo->meta.unswept &&
        undo->meta.has_standbys == has_standbys) {
        zrelease_page(buffer);
        return;
    }
    undo->meta.unswept = false;
    undo->meta.has_standbys = has_standbys;
    zmeta_raise_mark(&undo->meta, mark);
    zlog_meta(undo, buffer);
    zstop("discard-after-mark");
}

/*
 * Reads a block once more: unless it is clean, its writer may have added to it until the mark rose.
 */
static bool is_free(Round *round, BlockNumber block, ZUndoBlock entry, ZXid mark)
{
    const ZSurvey *found = &round->survey;
    bool clean = (entry.flags & ZBLOCK_CLEAN) != 0;

    if (!survey(round, block, true)) {
        if (clean)
            zlog_wipe_block(round->undo, block);
        else
            set_damaged(round->undo, block, entry);
        return clean;
    }
    if (!clean) {
        entry.newest = Max(entry.newest, found->newest);
        zshares_update(round->undo, block, &entry, found);
    }
    if (entry.newest >= mark)
        return false;
    /* This lets inserts find the space of deleted rows without VACUUM. */
    if (round->thorough)
        zvisit_pages(round->undo, found->visits, found->nvisits);
    return true;
}

static BlockNumber free_blocks(Round *round, ZXid mark)
{
    ZSpaceScan scan = {.space = round->undo->space, .below = mark};
    BlockNumber freed = 0;

    while (zspace_next(&scan)) {
        if ((scan.entry.flags & (ZBLOCK_CLEAN | ZBLOCK_FREES)) != ZBLOCK_CLEAN) {
            if (must_stop(round))
                break;
            if ((scan.entry.flags & ZBLOCK_DAMAGED) ||
                !is_free(round, scan.block, scan.entry, mark))
                continue;
        }
        ZAssert(scan.entry.newest < zundo_mark(round->undo));
        zshares_free_block(round->undo, scan.block);
        freed++;
    }
    return freed;
}

ZRoundResult zdiscard_round(ZUndo *undo, bool thorough, bool (*give_way)(void))
{
    ZAssert(zdiscard_is_locked(undo) && zlock_holds_none());
    /* Our own catalog snapshot would hold the horizon back. */
    InvalidateCatalogSnapshot();
    ZXid horizon = zxid_widen(GetOldestNonRemovableTransactionId(undo->file));
    ZRoundResult result = {.mark = horizon};

    if (undo->space->nblocks == 0 && undo->space->unswept == 0)
        return result;
    zundo_grow(undo, 1);
    result.mark = zstandbys_hold(undo, horizon);

    Round *round = palloc(sizeof(Round));

    round->undo = undo;
    round->thorough = thorough;
    round->give_way = give_way;
    round->rolled_back = false;
    round->strategy = GetAccessStrategy(BAS_BULKREAD);
    round->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "zheap round", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(round->scratch);

    zvisit_release_dropped(undo);
    ZAssert(result.mark <= horizon);
    if (take_stock(round) && roll_back(round, &result.mark) && settle_damage(round, horizon)) {
        raise_mark(undo, result.mark);
        result.freed = free_blocks(round, zundo_mark(undo));
    }
    result.mark = zmeta_read(undo)->mark;

    MemoryContextSwitchTo(caller);
    MemoryContextDelete(round->scratch);
    FreeAccessStrategy(round->strategy);
    pfree(round);
    return result;
}
