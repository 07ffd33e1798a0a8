/*
 * Rollback and discard for temporary tables, whose pages no worker can read.
 */
#ifndef ZHEAP_DISCARD_TEMP_H
#define ZHEAP_DISCARD_TEMP_H

#include "undo/store.h"

/* Call before every change to a temporary table, with no buffer locked. */
extern void ztemp_before_write(ZUndo *undo);

extern void ztemp_before_commit(void);
extern void ztemp_after_commit(void);
extern void ztemp_after_abort(bool whole_transaction);

#endif
