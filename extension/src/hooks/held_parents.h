/*
 * The parent that each foreign key's last check has found and locked. Children often come in runs.
 * While we hold the lock only we can delete the row, and a change to its key would move it. So the
 * next child with the same key passes if the row is still in its place.
 */
#ifndef ZHEAP_HOOKS_HELD_PARENTS_H
#define ZHEAP_HOOKS_HELD_PARENTS_H

#include "compat.h"

/* The key's columns in `child` must not be NULL. */
extern void zheld_parents_note(const ForeignKeyCacheInfo *key, TupleTableSlot *child,
                               Relation parent, ItemPointerData tid);

extern bool zheld_parents_have(const ForeignKeyCacheInfo *key, TupleTableSlot *child,
                               Relation parent);

#endif
