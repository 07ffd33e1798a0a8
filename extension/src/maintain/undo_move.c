/*
 * Copying an undo file to another tablespace, as the moving transaction commits.
 */
#include "maintain/undo_move.h"

#include "undo/tables.h"

void zundo_move_start(Relation rel, ZUndoKind kind, RelFileLocator target)
{
    ZAssert(CheckRelationLockedByMe(rel, AccessExclusiveLock, false));
    zundo_begin_move(kind);
    RelationCreateStorage(target, rel->rd_rel->relpersistence, true);
    RelationDropStorage(rel);
}

static void copy_file(ZUndo *undo, RelFileLocator target)
{
    char persistence = undo->file->rd_rel->relpersistence;
    Relation copy = zfile_open(target, persistence, RelationGetRelid(undo->file),
                               RelationGetRelationName(undo->file));
    ListCell *cell;

    /* Whoever reads or writes undo holds a lock on one of these, or on the undo relation. */
    foreach (cell, ztables_list(persistence))
        LockRelationOid(lfirst_oid(cell), AccessExclusiveLock);
    if (undo->kind == ZUNDO_UNLOGGED)
        zfile_ensure_init_fork(copy);
    FlushRelationBuffers(undo->file);
    /* Open segments may have been cut off since. */
    smgrrelease(RelationGetSmgr(undo->file));
    RelationCopyStorage(RelationGetSmgr(undo->file), RelationGetSmgr(copy), MAIN_FORKNUM,
                        persistence);
    zfile_close(copy);
}

void zundo_move_finish(void)
{
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        RelFileLocator target;
        ZUndo *undo;

        if (unlikely(zundo_end_move(kind, &undo, &target)))
            copy_file(undo, target);
    }
}
