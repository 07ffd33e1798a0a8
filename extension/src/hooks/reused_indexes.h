/*
 * Keeping an index from older snapshots after ALTER TABLE has made it anew on the same file.
 *
 * A build that leaves out old versions sets indcheckxmin. A change of type that needs no rebuild
 * keeps the entries, but the server forgets that flag.
 */
#ifndef ZHEAP_HOOKS_REUSED_INDEXES_H
#define ZHEAP_HOOKS_REUSED_INDEXES_H

#include "compat.h"

/* The indexes with that flag that one ALTER TABLE has dropped. */
typedef struct ZDroppedIndexes {
    MemoryContext memory;
    List *tables;
    List *files; /* one for each of those */
} ZDroppedIndexes;

/* Of the innermost utility statement, or NULL if that is no ALTER TABLE. */
extern ZDroppedIndexes *zreused_dropped;

/* For any relation. */
extern void zreused_before_drop(Oid relid);
extern void zreused_after_statement(void);

#endif
