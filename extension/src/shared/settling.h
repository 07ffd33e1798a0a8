/*
 * Telling a bitmap scan that rows may have stopped being stale since it read the index.
 *
 * A bitmap that an old entry has put a row into needs a recheck, and the row's flag asks for that.
 * VACUUM clears the flag once such entries are gone, but a bitmap may be older than that.
 */
#ifndef ZHEAP_SHARED_SETTLING_H
#define ZHEAP_SHARED_SETTLING_H

#include "check.h"

/* Call before rows of the file stop being stale, in replay too. */
extern void zsettling_announce(Oid file);

/* Call before the transaction first fills a bitmap. */
extern void zsettling_watch(void);

/* Whether rows of the file may have stopped being stale since then. Lock the page first. */
extern bool zsettling_has_happened(Oid file);

#endif
