/*
 * No snapshot of a backend outlives its transaction, so a commit discards all temporary undo, after
 * rolling back what aborted. Whatever is above the mark and not ours has therefore aborted, and
 * pg_xact, which a long session may outlive, is never needed.
 */
#include "worker/temp.h"

#include "mvcc/rollback.h"
#include "worker/survey.h"

/* A larger file is cut off at the next chance. */
#define KEPT_BLOCKS 1024

static bool wrote;
static bool aborts_pending;

/* By file, because the catalog hides a table that our own transaction has truncated or dropped. */
static void roll_back_page(ZUndo *undo, const ZVisit *visit)
{
    RelFileLocator locator = {
        .spcOid = OidIsValid(visit->tablespace) ? visit->tablespace : MyDatabaseTableSpace,
        .dbOid = MyDatabaseId,
        .relNumber = visit->file,
    };
    Relation file = zfile_open(locator, RELPERSISTENCE_TEMP, InvalidOid, "temporary table");

    if (smgrexists(RelationGetSmgr(file), MAIN_FORKNUM) &&
        visit->block < smgrnblocks(RelationGetSmgr(file), MAIN_FORKNUM)) {
        Buffer buffer = ReadBuffer(file, visit->block);
        ZView view;

        /* The file's number may have passed to another kind of relation. */
        if (zpage_problem(BufferGetPage(buffer)) == NULL) {
            zview_lock(&view, file, undo, buffer, BUFFER_LOCK_EXCLUSIVE);
            zrollback_page(&view);
            zview_unlock(&view);
        }
        ReleaseBuffer(buffer);
    }
    zfile_close(file);
}

static void roll_back(ZUndo *undo)
{
    ZSurvey *survey = palloc(sizeof(ZSurvey));

    for (BlockNumber block = 1; block <= undo->temp_used; block++) {
        CHECK_FOR_INTERRUPTS();
        zsurvey(undo, block, NULL, false, survey);
        for (int i = 0; i < survey->nvisits; i++)
            roll_back_page(undo, &survey->visits[i]);
    }
    pfree(survey);
    aborts_pending = false;
}

static void discard(ZUndo *undo)
{
    undo->meta.mark = undo->temp_newest + 1;
    undo->temp_used = 0;
    undo->tail_newest = 0;
}

void ztemp_before_write(ZUndo *undo)
{
    if (likely(wrote))
        return;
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
    if (wrote)
        discard(zundo_temp());
    wrote = false;
}

void ztemp_after_abort(bool whole_transaction)
{
    aborts_pending |= wrote;
    if (whole_transaction)
        wrote = false;
}
