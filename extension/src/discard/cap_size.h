/*
 * How large a database's undo may grow, and how small its files may shrink. All in blocks.
 */
#ifndef ZHEAP_DISCARD_CAP_SIZE_H
#define ZHEAP_DISCARD_CAP_SIZE_H

#include "undo/store.h"

/* InvalidBlockNumber for no cap. */
extern BlockNumber zcap_blocks(void);

/* The same, from a new reading of the volume. For reports. */
extern BlockNumber zcap_blocks_now(void);

/* The blocks in use, for logged and unlogged tables together. */
extern BlockNumber zcap_used_blocks(void);

/*
 * Cuts free blocks off the file, down to `keep`. A file that has ever been used keeps, or is given,
 * a reserve, so that rows can be deleted on a full disk. Hold the discard lock.
 */
extern void zcap_resize(ZUndo *undo, BlockNumber keep);

#endif
