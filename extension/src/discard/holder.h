/*
 * Who holds undo back the furthest, and who writes the most, for the log and the history.
 */
#ifndef ZHEAP_DISCARD_HOLDER_H
#define ZHEAP_DISCARD_HOLDER_H

#include "shared/dbstats.h"

/* A sentence for a message. */
extern const char *zholder_describe(void);

/*
 * Adds to the history. The oldest holder is named if it holds most of the undo, and has lasted from
 * the last call or the call is `urgent`.
 */
extern void zholder_note(BlockNumber retained, bool urgent);

#endif
