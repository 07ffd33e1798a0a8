/*
 * Writing WAL. Every change to a table or undo page goes through one of these. Those that take
 * buffers need them locked exclusively, make the change in a critical section, log it, and leave
 * them locked unless they say otherwise. So whatever can fail, allocate or lock is for the caller
 * to do beforehand.
 */
#ifndef ZHEAP_WAL_LOG_H
#define ZHEAP_WAL_LOG_H

#include "undo/append.h"
#include "wal/records.h"

typedef struct ZLoggedEdit {
    Relation table;
    Buffer buffer;
    ZEdit edit;

    /* `record` is NULL for a frozen insert. */
    ZUndo *undo;
    const ZUndoRecord *record;
    const ZUndoAppend *append;

    /* If the slot is on an overflow page. */
    Buffer overflow;
    int overflow_index;

    Buffer map; /* if the page stops being all-visible */

    /* Has data if logical decoding is to read this insert; see page/padding.h. */
    ZImage padding;
} ZLoggedEdit;

extern void zlog_edit(const ZLoggedEdit *change);

/* Several edits, as zwal_encode_edit gives them, with their undo. */
extern void zlog_run(Relation table, Buffer buffer, const char *edits, Size len, ZUndo *undo,
                     const ZUndoRun *run);

extern void zlog_init(Relation table, Buffer buffer, int nslots);

/* `decoded` says that logical decoding has read the speculative insert. */
extern void zlog_confirm(Relation table, Buffer buffer, OffsetNumber offset, bool succeeded,
                         bool decoded);

/* `result` is the page as the plan leaves it. A standby cancels snapshots that need `conflict`. */
extern void zlog_prune(Relation table, Buffer buffer, Page result, const ZPrunePlan *plan,
                       TransactionId conflict);

/* `result` is the page after `steps`. The slot is on `overflow`, if that is valid. */
extern void zlog_rollback(Relation table, Buffer buffer, Page result, const char *steps, Size len,
                          ZUndo *undo, Buffer overflow, ZWalSlot slot);

/* Adds a segment to `overflow`, as zoverflow_add does, and makes it the table page's first. */
extern void zlog_segment(Relation table, Buffer buffer, ZUndo *undo, Buffer overflow,
                         ZWalSegment segment, const ZLink *links, int count);

/* The server's own record leaves the page's LSN alone, which would hide it from changed_blocks. */
extern void zlog_all_visible(Relation table, Buffer buffer);

extern void zlog_quarantine(Relation table, Buffer buffer);

/* Makes an undo page an empty page of records, which no link to it takes for its own. */
extern void zlog_wipe(ZUndo *undo, Buffer buffer, ZXid birth);

/* The same for a block that nobody uses, without reading it. */
extern void zlog_wipe_block(ZUndo *undo, BlockNumber block);

/* Writes `undo->meta` to the page from zmeta_lock, tells the other backends, and releases it. */
extern void zlog_meta(ZUndo *undo, Buffer buffer);

/*
 * Announces that the next changes will let readers pass by what transactions up to `bound` did, all
 * of which have ended. A standby's snapshots that miss one can then read no zheap table.
 */
extern void zlog_cleanup(ZUndo *undo, ZXid bound);

/*
 * The same for a table or index whose new file nobody reads yet. Only that is closed to them. A
 * table that was read `through` an index lacks whatever that does.
 */
extern void zlog_rebuild(ZUndo *undo, Relation rebuilt, Relation through, ZXid bound);

/* Only raises the LSN of a logged B-tree's page, which the caller has locked exclusively. */
extern void zlog_leaf(Buffer leaf);

/* For logical decoding only. Either tuple may be NULL. */
extern void zlog_logical(Relation table, ZOp op, HeapTuple old_tuple, HeapTuple new_tuple);

/* Likewise, a part of a value to which the next such row points. */
extern void zlog_chunk(Relation toast, HeapTuple chunk);

#endif
