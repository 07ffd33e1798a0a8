/*
 * Growing and shrinking an undo file, and handing out its blocks.
 */
#include "wal/undo_file.h"

#include "shared/dbstats.h"
#include "shared/sessions.h"
#include "shared/stop.h"
#include "undo/meta.h"
#include "wal/log.h"

#include "access/xlog.h"

#define MAX_EXTENSION 64

/* Sets up the blocks from `old` on, if there are any, and records the new length. */
static void log_length(ZUndo *undo, BlockNumber old, BlockNumber length)
{
    ZAssert(zlock_holds_exclusive(ZRANK_FILE_LENGTH));
    for (BlockNumber block = Max(old, 1); block < length; block++)
        zlog_wipe_block(undo, block);

    Buffer buffer = zmeta_lock(undo);

    undo->meta.length = length;
    zlog_meta(undo, buffer);
}

/* Adds `count` blocks or, to an empty file, the meta page alone. */
static void extend(ZUndo *undo, BlockNumber count)
{
    ZUndoSpace *space = undo->space;

    /* Whoever held the lock has changed the length; the caller looks again. */
    if (!zlock_or_wait(&space->file_lock, ZRANK_FILE_LENGTH))
        return;
    BlockNumber nblocks = space->nblocks;

    count = nblocks == 0 ? 1 : Min(count, MAX_EXTENSION);
    if (!RelationIsPermanent(undo->file))
        zfile_ensure_init_fork(undo->file);
    zfile_fill_up_to(undo->file, nblocks + count);
    zstop("undo-extend");
    log_length(undo, nblocks, nblocks + count);
    /* A meta page of zeroes is valid only while it is alone. */
    if (nblocks == 0)
        XLogFlush(space->meta_lsn);
    zspace_add_blocks(space, count);
    zunlock(&space->file_lock);
}

void zundo_grow(ZUndo *undo, BlockNumber length)
{
    for (BlockNumber present; (present = undo->space->nblocks) < length;)
        extend(undo, length - present);
}

void zundo_shrink(ZUndo *undo, BlockNumber keep)
{
    ZAssert(zlock_holds_none());
    ZUndoSpace *space = undo->space;

    zlock(&space->file_lock, LW_EXCLUSIVE, ZRANK_FILE_LENGTH);
    BlockNumber before = space->nblocks;

    zspace_drop_free_end(space, keep);
    if (space->nblocks < before)
        log_length(undo, before, space->nblocks);
    if (space->nblocks > 0 && space->nblocks < zfile_length(undo->file)) {
        zspace_wait_for_pins();
        /* The new length, and the mark that freed the blocks, must outlast them. */
        XLogFlush(space->meta_lsn);
        zstop("shrink-before");
        RelationTruncate(undo->file, space->nblocks);
        zstop("shrink-after");
    }
    zunlock(&space->file_lock);
}

static BlockNumber allocate_shared(ZUndo *undo, ZXid xid, ZUndoPageKind kind)
{
    uint32 *closings = kind == ZUNDO_RECORDS ? &undo->tail_closings : NULL;
    BlockNumber block;

    /* An earlier release refuses the meta page's version, and so never meets what we add. */
    if (unlikely(!undo->space->meta_written) && undo->space->nblocks > 0)
        zlog_meta(undo, zmeta_lock(undo));
    while ((block = zspace_take_free(undo->space, xid, closings)) == InvalidBlockNumber)
        extend(undo, undo->space->nblocks / 16 + 2);
    zdbstats_count(ZDB_WRITTEN_BLOCKS, 1);
    zsession_count_page();
    return block;
}

static BlockNumber allocate_temp(ZUndo *undo, ZXid xid)
{
    SMgrRelation file = RelationGetSmgr(undo->file);
    BlockNumber nblocks = smgrnblocks(file, MAIN_FORKNUM);

    if (undo->temp_used + 1 >= nblocks)
        compat_extend(file, nblocks, 2);
    undo->temp_newest = Max(undo->temp_newest, xid);
    return ++undo->temp_used;
}

Buffer zundo_new_page(ZUndo *undo, ZXid xid, ZUndoPageKind kind)
{
    ZAssert(kind != ZUNDO_META && zlock_holds_exclusive(ZRANK_TABLE_PAGE));
    BlockNumber block =
        undo->kind == ZUNDO_TEMP ? allocate_temp(undo, xid) : allocate_shared(undo, xid, kind);

    undo->cap_checked = false;
    return zlock_blank_page(undo->file, block,
                            kind == ZUNDO_OVERFLOW ? ZRANK_OVERFLOW_PAGE : ZRANK_UNDO_PAGE);
}
