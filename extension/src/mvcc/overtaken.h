/*
 * Snapshots on a standby that the mark has overtaken. The primary does not know them, so they may
 * miss a transaction whose undo is gone, or whose rows are compacted. Replay does not cancel them.
 * They go on reading the pages that nobody has changed since, and fail on the others.
 *
 * An index build overtakes them too, as it leaves out the versions that the primary does not need.
 */
#ifndef ZHEAP_MVCC_OVERTAKEN_H
#define ZHEAP_MVCC_OVERTAKEN_H

#include "mvcc/view.h"

extern void zovertaken_judge_page(ZView *view, Snapshot snapshot);

/* Call before trusting what the page showed to an MVCC snapshot. */
static inline void zovertaken_check_page(ZView *view, Snapshot snapshot)
{
    if (unlikely(snapshot->takenDuringRecovery))
        zovertaken_judge_page(view, snapshot);
}

/* Call before a scan, and after zundo_for. Fails if a cleanup has shut the snapshot out. */
extern void zovertaken_check_table(Relation table, Snapshot snapshot);

/* Whether the snapshot is a standby's, and may be older than the index's last build. */
extern bool zovertaken_by_index(Oid index, Snapshot snapshot);

/* Fails if it is. */
extern void zovertaken_check_index(Relation table, Oid index, Snapshot snapshot);

/* Call on missing a TOAST chunk. Fails if any of our snapshots may have been overtaken. */
extern void zovertaken_check_absence(ZUndo *undo, Relation table);

/*
 * A snapshot that sees this xid, and all before it, sees the page's transactions below the mark.
 * Whatever lets a reader pass the page by, an index cleanup or the visibility map, must give it to
 * zlog_cleanup first.
 */
extern ZXid zovertaken_bound(const ZView *view);

#endif
