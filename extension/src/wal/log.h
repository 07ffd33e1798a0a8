/*
 * Every change to a table or undo page goes through one of these. Each takes exclusively locked
 * buffers, makes the change in a critical section, logs it, and leaves the buffers locked.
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
} ZLoggedEdit;

extern void zlog_edit(const ZLoggedEdit *change);

/* Several edits, as zwal_encode_edit gives them, with their undo. */
extern void zlog_run(Relation table, Buffer buffer, const char *edits, Size len, ZUndo *undo,
                     const ZUndoRun *run);

extern void zlog_init(Relation table, Buffer buffer, int nslots);
extern void zlog_confirm(Relation table, Buffer buffer, OffsetNumber offset, bool succeeded);

/* `result` is the page as the plan leaves it. A standby cancels snapshots that need `conflict`. */
extern void zlog_prune(Relation table, Buffer buffer, Page result, const ZPrunePlan *plan,
                       TransactionId conflict);

/* `result` is the page after `steps`. The slot is on `overflow`, if that is valid. */
extern void zlog_rollback(Relation table, Buffer buffer, Page result, const char *steps, Size len,
                          ZUndo *undo, Buffer overflow, ZWalSlot slot);

/* Puts a new overflow page at the front of the table page's list. */
extern void zlog_overflow(Relation table, Buffer buffer, ZUndo *undo, Buffer overflow,
                          ZWalOverflow start);

/* The server's own record leaves the page's LSN alone, which would hide it from changed_blocks. */
extern void zlog_all_visible(Relation table, Buffer buffer);

extern void zlog_quarantine(Relation table, Buffer buffer);

/* Makes an undo page an empty page of records, which no link to it takes for its own. */
extern void zlog_wipe(ZUndo *undo, Buffer buffer, ZXid birth);

/* The same for a block that nobody uses, without reading it. */
extern void zlog_wipe_block(ZUndo *undo, BlockNumber block);

/* Writes `undo->meta` to the page from zmeta_lock, tells the other backends, and releases it. */
extern void zlog_meta(ZUndo *undo, Buffer buffer);

/* Serves zspace_log_length. */
extern void zlog_length(ZUndo *undo, BlockNumber old, BlockNumber length);

/* For logical decoding only. Either tuple may be NULL. */
extern void zlog_logical(Relation table, ZOp op, HeapTuple old_tuple, HeapTuple new_tuple);

#endif
