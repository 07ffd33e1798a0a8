/*
 * Snapshots on a standby that the mark has overtaken. The primary does not know them, so they may
 * miss a transaction whose undo is gone, or whose rows are compacted. Replay does not cancel them.
 * They go on reading the pages that nobody has changed since, and fail on the others.
 *
 * A rewrite or an index build overtakes them too: it leaves out what the primary does not need.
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

/* Whether the snapshot is a standby's, and may need what the table or index was built without. */
extern bool zovertaken_by_rebuild(Relation rel, Snapshot snapshot);

/* Fails if so. `table` is the relation itself, or the index's table. */
extern void zovertaken_check_rebuild(Relation table, Relation rel, Snapshot snapshot);

/*
 * Call before an index scan. Entries may be marked as dead without regard to a standby's snapshot,
 * and the server ignores those marks only in a transaction that began during recovery.
 */
extern void zovertaken_check_promotion(Relation table, Snapshot snapshot);

/* Call on missing a TOAST chunk in `index`. Fails if any of our snapshots may be overtaken. */
extern void zovertaken_check_absence(ZUndo *undo, Relation table, Relation index);

/*
 * A snapshot that sees this xid, and all before it, sees the page's transactions below the mark.
 * Whatever lets a reader pass the page by, an index cleanup or the visibility map, must give it to
 * zlog_cleanup first.
 */
extern ZXid zovertaken_bound(const ZView *view);

#endif
