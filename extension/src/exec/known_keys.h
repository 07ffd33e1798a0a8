/*
 * Finding a row by its unique key again, without the index. A row keeps its TID until its key
 * changes, so a backend can remember where its recent keys have led.
 *
 * Uniqueness alone would not do, since an old snapshot can see two rows with one key. So a key is
 * remembered only if it had a single entry. Another row can get that key only once this one is
 * deleted or moved, and its page shows that.
 */
#ifndef ZHEAP_EXEC_KNOWN_KEYS_H
#define ZHEAP_EXEC_KNOWN_KEYS_H

#include "exec/statement.h"

/* Takes over the plan's scan, if that is such a look-up. Call before the plan first runs. */
extern void zknown_keys_prepare(const QueryDesc *query);

#endif
