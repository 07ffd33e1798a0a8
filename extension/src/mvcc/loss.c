/*
 * Deciding whether a snapshot needs undo that was discarded by force.
 */
#include "mvcc/loss.h"

#include "mvcc/overtaken.h"
#include "mvcc/xid.h"
#include "shared/dbstats.h"
#include "wal/log.h"

#include "storage/procarray.h"
#include "utils/timestamp.h"

void zloss_too_old(ZUndo *undo, Relation table)
{
    const ZUndoMeta *meta = zmeta_read(undo);

    zdbstats_count(ZDB_SNAPSHOT_ERRORS, 1);
    ereport(ERROR, errcode(ERRCODE_SNAPSHOT_TOO_OLD), errmsg("snapshot too old"),
            errdetail("Old rows of table \"%s\" that this snapshot needs were discarded %s, last "
                      "at %s.",
                      RelationGetRelationName(table),
                      meta->lost_by_user ? "by a forced discard" : "at the cap on undo",
                      timestamptz_to_str(meta->lost_time)),
            errhint("Run the transaction again. To keep old rows for longer, raise "
                    "zheap.max_undo_size or set zheap.undo_limit_action to \"error\"."));
    pg_unreachable();
}

bool zloss_concerns(ZUndo *undo, Snapshot snapshot, ZXid bound)
{
    ZXid xmax = zxid_widen(snapshot->xmax);

    return bound >= xmax ||
           (zsnapshot_misses_commit(snapshot, bound) && xmax <= zmeta_read(undo)->after_loss);
}

void zloss_fence_table(ZUndo *undo, Relation table, ZXid bound)
{
    ZAssert(bound != 0);
    Buffer buffer = zmeta_lock(undo);

    zmeta_add_fence(&undo->meta, RelationGetRelid(table), bound);
    undo->meta.after_loss = zxid_next();
    zlog_meta(undo, buffer);
}

void zloss_check_table(ZUndo *undo, Relation table, Snapshot snapshot)
{
    if (undo == NULL || snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC)
        return;
    if (unlikely(snapshot->takenDuringRecovery))
        zovertaken_check_table(table, snapshot);
    const ZUndoMeta *meta = undo->space ? zmeta_lists(undo) : zmeta_read(undo);
    ZXid bound = unlikely(meta->nfences > 0) ? zmeta_fence_of(meta, RelationGetRelid(table)) : 0;

    if (bound != 0 && zloss_concerns(undo, snapshot, bound))
        zloss_too_old(undo, table);
}

bool zloss_is_recent(ZUndo *undo)
{
    return undo->space != NULL && pg_atomic_read_u64(&undo->space->lost) >
                                      zxid_widen(GetOldestNonRemovableTransactionId(undo->file));
}
