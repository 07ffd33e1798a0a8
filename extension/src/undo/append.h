/*
 * Appending to the backend's own undo page, in two steps: one that may fail, and one for the
 * critical section.
 */
#ifndef ZHEAP_UNDO_APPEND_H
#define ZHEAP_UNDO_APPEND_H

#include "undo/store.h"

typedef struct ZUndoAppend {
    Buffer buffer; /* locked */
    ZXid birth;    /* if the page is new */
    ZLink link;    /* to the record */
    int extend_to; /* if instead an insert record is made to cover this many rows */
    bool is_short;
    Size len;
    char encoded[ZUNDO_MAX_HEADER + ZUNDO_MAX_PAYLOAD];
} ZUndoAppend;

/* Whether the record would only add rows to the last one, if that one's page is still open. */
extern bool zundo_continues_insert(const ZUndo *undo, const ZUndoRecord *record);

/*
 * Locks the backend's open page, and encodes the record for it. Lock the table page and any
 * overflow page first. Returns false if there is no such page with room; go on with
 * zundo_prepare_first.
 */
extern bool zundo_prepare(ZUndo *undo, const ZUndoRecord *record, ZUndoAppend *append);
extern void zundo_prepare_first(const ZUndoRecord *record, Buffer new_page, ZXid birth,
                                ZUndoAppend *append);

/* For the critical section. */
extern void zundo_append(ZUndo *undo, const ZUndoRecord *record, const ZUndoAppend *append);

/* Short records that repeat the last one appended, for other rows. */
typedef struct ZUndoRun {
    Buffer buffer; /* locked */
    int full_recno;
    ZUndoRecord last;
    ZLink link; /* to it */
    Size space; /* that they take on the page */
    Size len;
    char blobs[BLCKSZ + ZUNDO_MAX_HEADER];
} ZUndoRun;

/* Locks the undo page. Returns false if the last record's page is no longer open. */
extern bool zundo_run_begin(ZUndo *undo, ZUndoRun *run);

/* What a short record does not borrow. */
typedef struct ZRunStep {
    ZOp op;
    LockTupleMode mode;
    OffsetNumber offset;
    bool fresh;
    ZPastChange past;
    uint32 seal;
    const char *payload;
    Size payload_len;
} ZRunStep;

/* Returns false if the page is full, or the step would change the transaction's summary. */
extern bool zundo_run_add(ZUndoRun *run, const ZRunStep *step);

/* For the critical section. */
extern void zundo_run_append(ZUndo *undo, const ZUndoRun *run);

#endif
