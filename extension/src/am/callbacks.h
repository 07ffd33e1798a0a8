/*
 * Each file of callbacks fills in its share of the table access method.
 */
#ifndef ZHEAP_CALLBACKS_H
#define ZHEAP_CALLBACKS_H

#include "compat.h"

extern void zscan_callbacks(TableAmRoutine *routine);
extern void zblock_scan_callbacks(TableAmRoutine *routine);
extern void zfetch_callbacks(TableAmRoutine *routine);
extern void zinsert_callbacks(TableAmRoutine *routine);
extern void zupdate_callbacks(TableAmRoutine *routine);
extern void zlock_callbacks(TableAmRoutine *routine);
extern void ztoast_callbacks(TableAmRoutine *routine);
extern void zindex_build_callbacks(TableAmRoutine *routine);
extern void zindex_delete_callbacks(TableAmRoutine *routine);
extern void zvacuum_callbacks(TableAmRoutine *routine);
extern void zrewrite_callbacks(TableAmRoutine *routine);
extern void zstorage_callbacks(TableAmRoutine *routine);
extern void zplanning_callbacks(TableAmRoutine *routine);

extern const TableAmRoutine *zheap_routine(void);

extern void zplanning_install(void);

#endif
