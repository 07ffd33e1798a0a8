/*
 * Making a ctid name one version, as on heap, in the statements that use it so.
 */
#ifndef ZHEAP_EXEC_CTIDS_H
#define ZHEAP_EXEC_CTIDS_H

#include "exec/saved_tids.h"
#include "exec/statement.h"

/* Call before the statement's plan first runs. */
extern void zctid_prepare_plan(ZStatement *statement);

/*
 * Call when a lock has put a row in `slot`. `is_newer` says that it is another version than the
 * statement had read. Returns false if the statement must pass over it.
 */
extern bool zctid_accepts_locked(const ZStatement *statement, Relation rel, TupleTableSlot *slot,
                                 bool is_newer);

/* Call for each row that is written. `is_new_tid` is false for an update in place. */
static inline void zctid_note_written(const ZStatement *statement, Relation rel,
                                      ItemPointerData tid, ZImage stored, bool is_new_tid)
{
    if (unlikely(zsaved_in_use) && is_new_tid)
        zsaved_replace(rel, tid, stored);
    if (unlikely(zctid_flows(statement->written_ctids)))
        zsaved_remember(rel, tid, stored, statement->written_ctids);
}

#endif
