/*
 * Who holds undo back the furthest, for the log and the history.
 */
#ifndef ZHEAP_HOLDER_H
#define ZHEAP_HOLDER_H

#include "shared/dbstats.h"

/* A sentence for a message. */
extern const char *zholder_describe(void);

/* Adds to the history. A holder is named once it has lasted from the last call, or if `urgent`. */
extern void zholder_note(BlockNumber retained, bool urgent);

#endif
