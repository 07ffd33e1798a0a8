/*
 * Each file of callbacks fills in its share of the table access method.
 */
#ifndef ZHEAP_AM_CALLBACKS_H
#define ZHEAP_AM_CALLBACKS_H

#include "compat.h"

extern void zscan_callbacks(TableAmRoutine *routine);
extern void zblock_scan_callbacks(TableAmRoutine *routine);
extern void zfetch_callbacks(TableAmRoutine *routine);
extern void zindex_fetch_callbacks(TableAmRoutine *routine);
extern void zinsert_callbacks(TableAmRoutine *routine);
extern void zupdate_callbacks(TableAmRoutine *routine);
extern void zlock_callbacks(TableAmRoutine *routine);
extern void zstorage_callbacks(TableAmRoutine *routine);

#endif
