/*
 * Letting an UPDATE recheck a hot row without locking it first. The lock would keep everyone else
 * waiting while the executor sets the recheck up, which takes longer than the update.
 *
 * It is done only where the recheck is sure to pass, since heap keeps the lock on a row that fails.
 * If the row changes again meanwhile, the update says so, and the executor starts over.
 */
#ifndef ZHEAP_EXEC_RECHECK_H
#define ZHEAP_EXEC_RECHECK_H

#include "mvcc/grip.h"
#include "row/tag.h"

#include "executor/execdesc.h"

typedef struct ZRecheck {
    /* The tuple slot for the old row, which has the version that was rechecked. Or NULL. */
    TupleTableSlot *old_row;
    uint64 as_of; /* the page's change number then */
} ZRecheck;

/*
 * Call instead of taking `grip` for a lock. Returns false if the lock is needed after all.
 * Otherwise `slot` has the newest version, under the same TID. `query` may be NULL.
 */
extern bool zrecheck_without_lock(ZRecheck *recheck, const QueryDesc *query, const ZWriter *writer,
                                  ZGrip grip, TupleTableSlot *slot);

/* Whether a fetch by this TID finds its version in `slot` already. */
static inline bool zrecheck_has_fetched(const ZRecheck *recheck, ItemPointerData tid,
                                        const TupleTableSlot *slot)
{
    if (likely(slot != recheck->old_row))
        return false;
    ItemPointerData rechecked = ztag_add(slot->tts_tid);

    if (ztid_compare(&tid, &rechecked) != 0)
        elog(ERROR, "a zheap row has failed a recheck that it was sure to pass");
    return true;
}

/* Call with the outcome of an update's grip. Returns whether the row must be rechecked again. */
static inline bool zrecheck_is_outdated(ZRecheck *recheck, const ZGrip *grip, TM_Result result)
{
    if (likely(recheck->old_row == NULL))
        return false;
    recheck->old_row = NULL;
    return result != TM_Ok ||
           zpage_row_bound(grip->view.page, zview_row(&grip->view, zgrip_offset(grip))) >
               recheck->as_of;
}

#endif
