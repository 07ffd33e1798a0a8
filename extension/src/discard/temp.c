/*
 * A backend's own rollback and discard, at the ends of its transactions.
 *
 * No snapshot of a backend outlives its transaction, so a commit discards all temporary undo, after
 * rolling back what aborted. Whatever is above the mark and not ours has therefore aborted, and
 * pg_xact, which a long session may outlive, is never needed.
 */
#include "discard/temp.h"

#include "discard/survey.h"
#include "mvcc/rollback.h"

#include "storage/freespace.h"

/* A larger file is cut off at the next chance. */
#define KEPT_BLOCKS 1024

static bool wrote;
static bool aborts_pending;
static BlockNumber committed_blocks; /* of the last commit, discarded but not yet overwritten */

/*
 * The space that compaction would leave. Only an insert may do that, as it alone knows whether an
 * index points here, so the free space map is told in advance.
 */
static Size space_after_compaction(ZView *view)
{
    Size space = zpage_gap(view->page);

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(view->page); offset++)
        if (zpage_has_row(view->page, offset) && zrow_is_deleted(zview_row(view, offset)))
            space += zview_row(view, offset).space;
    return space;
}

static void visit_page(ZUndo *undo, Relation file, BlockNumber block)
{
    Buffer buffer = ReadBuffer(file, block);
    ZView view;

    /* The file's number may have passed to another kind of relation. */
    if (PageIsNew(BufferGetPage(buffer)) || zpage_problem(BufferGetPage(buffer)) != NULL) {
        ReleaseBuffer(buffer);
        return;
    }
    zview_lock(&view, file, undo, buffer, BUFFER_LOCK_EXCLUSIVE);
    zrollback_page(&view);
    Size gap = zpage_gap(view.page);
    Size space = space_after_compaction(&view);

    zview_close(&view);
    if (space > gap) {
        RecordPageWithFreeSpace(file, block, space);
        FreeSpaceMapVacuumRange(file, block, block + 1);
    }
}

/* By file, because the catalog hides a table that our own transaction has truncated or dropped. */
static void visit(ZUndo *undo, const ZVisit *visit)
{
    RelFileLocator locator = zfile_locator(visit->tablespace, visit->file);
    Relation file = zfile_open(locator, RELPERSISTENCE_TEMP, InvalidOid, "temporary table");

    if (smgrexists(RelationGetSmgr(file), MAIN_FORKNUM) &&
        visit->block < smgrnblocks(RelationGetSmgr(file), MAIN_FORKNUM))
        visit_page(undo, file, visit->block);
    zfile_close(file);
}

/* Visits the pages that the first `nblocks` of undo name, for their aborts or for their deletes. */
static void visit_all(ZUndo *undo, BlockNumber nblocks, bool deletes)
{
    ZSurvey *survey = palloc(sizeof(ZSurvey));

    for (BlockNumber block = 1; block <= nblocks; block++) {
        CHECK_FOR_INTERRUPTS();
        zsurvey(undo, block, NULL, deletes, survey);
        for (int i = 0; i < survey->nvisits; i++)
            visit(undo, &survey->visits[i]);
    }
    pfree(survey);
}

static void roll_back(ZUndo *undo)
{
    visit_all(undo, undo->temp_used, false);
    aborts_pending = false;
}

static void discard(ZUndo *undo)
{
    ZAssert(!aborts_pending);
    undo->meta.mark = undo->temp_newest + 1;
    undo->temp_used = 0;
    undo->tail_newest = 0;
}

void ztemp_before_write(ZUndo *undo)
{
    ZAssert(zlock_holds_none() && undo->kind == ZUNDO_TEMP);
    if (likely(wrote))
        return;
    visit_all(undo, committed_blocks, true);
    committed_blocks = 0;
    if (aborts_pending) {
        roll_back(undo);
        discard(undo);
    }
    if (smgrnblocks(RelationGetSmgr(undo->file), MAIN_FORKNUM) > KEPT_BLOCKS)
        RelationTruncate(undo->file, KEPT_BLOCKS);
    wrote = true;
}

void ztemp_before_commit(void)
{
    if (wrote && aborts_pending)
        roll_back(zundo_temp());
}

void ztemp_after_commit(void)
{
    if (wrote) {
        committed_blocks = zundo_temp()->temp_used;
        discard(zundo_temp());
    }
    wrote = false;
}

void ztemp_after_abort(bool whole_transaction)
{
    aborts_pending |= wrote;
    if (whole_transaction)
        wrote = false;
}
