/*
 * A round of rollback and discard, for the worker, VACUUM and zheap.discard_undo().
 */
#ifndef ZHEAP_DISCARD_ROUND_H
#define ZHEAP_DISCARD_ROUND_H

#include "discard/lock.h"

typedef struct ZRoundResult {
    ZXid mark; /* also when the file is empty, and has no mark of its own */
    BlockNumber freed;
} ZRoundResult;

/*
 * Hold the discard lock, and no short one.
 *
 * A `thorough` round also does what a waiting writer has no time for: it compacts the pages whose
 * deletes it discards, and sweeps after damage. `give_way`, if not NULL, is called between blocks
 * with no table open; the round ends early, and safely, once it returns true.
 */
extern ZRoundResult zdiscard_round(ZUndo *undo, bool thorough, bool (*give_way)(void));

#endif
