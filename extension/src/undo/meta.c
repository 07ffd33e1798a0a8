/*
 * Reading the meta page, improvising a damaged one, and changing its lists.
 */
#include "undo/meta.h"

#include "shared/damage.h"
#include "shared/dbstats.h"
#include "shared/xid8.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

/*
 * Every table of the database depends on this page, so its loss must not be fatal. A lower mark is
 * safe while pg_xact reaches back to it, and the undo above it that is gone counts as lost. If no
 * other block is left, aborted records may have gone too, so nothing is excused as lost.
 */
static void improvise(ZUndo *undo, Page page)
{
    ZUndoMeta *meta = &undo->meta;
    BlockNumber length = zundo_length(undo);
    bool damaged = !PageIsNew(page) || length > 1;

    if (damaged && !undo->meta_damaged) {
        zdbstats_count(ZDB_CORRUPTION_ERRORS, 1);
        ereport(WARNING, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("block %u of relation \"zheap.%s\" is damaged, and will be rebuilt",
                       ZUNDO_META_BLOCK, RelationGetRelationName(undo->file)));
    }
    undo->meta_damaged = damaged;
    meta->mark = Max(zundo_mark(undo), zxid_widen(undo->frozen_xid));

    meta->length = damaged ? length : 0;
    meta->unswept = undo->space ? undo->space->unswept != 0 : damaged;
    if (length > 1) {
        meta->lost = meta->after_loss = zxid_next();
        meta->lost_time = GetCurrentTimestamp();
    }
}

static Buffer lock_and_read(ZUndo *undo, int mode)
{
    Buffer buffer =
        ReadBufferExtended(undo->file, MAIN_FORKNUM, ZUNDO_META_BLOCK, RBM_ZERO_ON_ERROR, NULL);
    Page page = BufferGetPage(buffer);

    zlock_page(buffer, mode, ZRANK_META_PAGE);
    if (undo->space)
        undo->lists_seen = pg_atomic_read_u32(&undo->space->lists);
    switch (zundo_meta_read(page, &undo->meta)) {
    case ZMETA_SOUND:
        undo->meta_damaged = false;
        break;
    case ZMETA_DAMAGED:
        improvise(undo, page);
        break;
    case ZMETA_UNKNOWN_VERSION:
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("relation \"zheap.%s\" has a format version unknown to this release",
                       RelationGetRelationName(undo->file)),
                errhint("Install the release of zheap that wrote it, or a later one."));
    }
    return buffer;
}

const ZUndoMeta *zmeta_read(ZUndo *undo)
{
    if (undo->kind == ZUNDO_TEMP)
        return &undo->meta;
    undo->has_meta_page =
        undo->has_meta_page || smgrnblocks(RelationGetSmgr(undo->file), MAIN_FORKNUM) > 0;
    if (undo->has_meta_page)
        zrelease_page(lock_and_read(undo, BUFFER_LOCK_SHARE));
    else
        undo->meta.mark = zxid_widen(undo->frozen_xid);
    return &undo->meta;
}

void zmeta_follow_replay(ZUndo *undo)
{
    uint32 replayed = pg_atomic_read_u32(&zheap_shmem->metas_replayed);

    /* After a promotion the page changes with no replay. */
    if (replayed != undo->replays_seen || !RecoveryInProgress())
        zmeta_read(undo);
    undo->replays_seen = replayed;
}

Buffer zmeta_lock(ZUndo *undo)
{
    ZAssert(undo->space != NULL);
    return lock_and_read(undo, BUFFER_LOCK_EXCLUSIVE);
}

bool zmeta_is_quarantined(const ZUndoMeta *meta, Oid tablespace, Oid file, BlockNumber block)
{
    for (const ZPageRange *range = meta->ranges; range < meta->ranges + meta->nranges; range++)
        if (range->file == file && range->tablespace == tablespace &&
            block - range->first < range->count)
            return true;
    return false;
}

void zmeta_refuse_quarantined(const ZUndoMeta *meta, Relation table, BlockNumber block)
{
    if (zmeta_is_quarantined(meta, table->rd_rel->reltablespace, table->rd_locator.relNumber,
                             block))
        zheap_damaged(table, block, ZPAGE_QUARANTINE_TEXT);
}

bool zmeta_add_quarantine(ZUndoMeta *meta, Oid tablespace, Oid file, BlockNumber block)
{
    ZAssert(zlock_holds_exclusive(ZRANK_META_PAGE));
    for (ZPageRange *range = meta->ranges; range < meta->ranges + meta->nranges; range++) {
        if (range->file == file && range->tablespace == tablespace &&
            (block == range->first + range->count || block + 1 == range->first)) {
            range->first = Min(range->first, block);
            range->count++;
            return true;
        }
    }
    if (!zundo_meta_has_room(meta))
        return false;
    meta->ranges[meta->nranges++] = (ZPageRange){tablespace, file, block, 1};
    return true;
}

void zmeta_add_fence(ZUndoMeta *meta, Oid relid, ZXid bound)
{
    ZAssert(zlock_holds_exclusive(ZRANK_META_PAGE));
    for (ZFence *fence = meta->fences; fence < meta->fences + meta->nfences; fence++) {
        if (fence->relid == relid) {
            fence->bound = Max(fence->bound, bound);
            return;
        }
    }
    /* A snapshot that has lost this many tables loses all. */
    if (meta->nfences == lengthof(meta->fences)) {
        while (meta->nfences > 0) {
            meta->nfences--;
            bound = Max(bound, meta->fences[meta->nfences].bound);
        }
        relid = InvalidOid;
    }
    meta->fences[meta->nfences++] = (ZFence){.bound = bound, .relid = relid};
}

ZXid zmeta_fence_of(const ZUndoMeta *meta, Oid relid)
{
    ZXid bound = 0;

    for (const ZFence *fence = meta->fences; fence < meta->fences + meta->nfences; fence++)
        if (fence->relid == relid || !OidIsValid(fence->relid))
            bound = Max(bound, fence->bound);
    return bound;
}

void zmeta_raise_mark(ZUndoMeta *meta, ZXid mark)
{
    ZAssert(zlock_holds_exclusive(ZRANK_META_PAGE));
    ZAssert(mark <= zxid_next());
    int kept = 0;

    meta->mark = Max(meta->mark, mark);
    for (int i = 0; i < meta->nfences; i++)
        if (meta->fences[i].bound >= meta->mark)
            meta->fences[kept++] = meta->fences[i];
    meta->nfences = kept;
}
