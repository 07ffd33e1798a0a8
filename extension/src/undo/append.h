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

/* Locks the undo page. Lock the table page and any overflow page first. */
extern void zundo_prepare(ZUndo *undo, const ZUndoRecord *record, ZUndoAppend *append);
extern void zundo_append(ZUndo *undo, const ZUndoRecord *record, const ZUndoAppend *append);

#endif
