/*
 * How large a database's undo may grow, and how small its files may shrink. All in blocks.
 */
#ifndef ZHEAP_DISCARD_CAP_SIZE_H
#define ZHEAP_DISCARD_CAP_SIZE_H

#include "undo/store.h"

/* A limit on the blocks in use in one file, or in both together. */
typedef struct ZCap {
    BlockNumber blocks; /* InvalidBlockNumber for no cap */
    ZUndoKind first;
    ZUndoKind last;
} ZCap;

static inline ZUndoKind zcap_other(ZUndoKind kind)
{
    return kind == ZUNDO_LOGGED ? ZUNDO_UNLOGGED : ZUNDO_LOGGED;
}

/* Whether the two files take their room from each other. */
extern bool zcap_files_share_volume(void);

/* The limit that a writer to this file meets first. */
extern ZCap zcap_for(ZUndoKind kind);

/* The blocks in use that count against it. */
extern BlockNumber zcap_used(ZCap cap);

/*
 * One figure for the views: what would be in use when a limit is met, if both files grew in
 * proportion. InvalidBlockNumber for no cap. Hold the locks of both undo relations.
 */
extern BlockNumber zcap_blocks(void);

/* The blocks in use, for logged and unlogged tables together. */
extern BlockNumber zcap_used_blocks(void);

/*
 * Cuts free blocks off the file, down to `keep`. A file that has ever been used keeps, or is given,
 * a reserve, so that rows can be deleted on a full disk. Hold the discard lock.
 */
extern void zcap_resize(ZUndo *undo, BlockNumber keep);

#endif
