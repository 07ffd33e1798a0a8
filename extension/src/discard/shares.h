/*
 * Undo by table. Each block remembers whose records its last survey found, so that the tables'
 * totals can be corrected at the next one, and when it is freed. Hold the discard lock.
 */
#ifndef ZHEAP_DISCARD_SHARES_H
#define ZHEAP_DISCARD_SHARES_H

#include "discard/survey.h"

/* Stores the block's entry, with the shares of `survey`. */
extern void zshares_update(ZUndo *undo, BlockNumber block, ZUndoBlock *entry,
                           const ZSurvey *survey);

/* Frees the block, and counts its shares as discarded. */
extern void zshares_free_block(ZUndo *undo, BlockNumber block);

#endif
