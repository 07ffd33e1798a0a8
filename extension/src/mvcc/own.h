/*
 * Finding the current transaction's own records on a page. The view must be locked, or a copy.
 */
#ifndef ZHEAP_MVCC_OWN_H
#define ZHEAP_MVCC_OWN_H

#include "mvcc/events.h"
#include "mvcc/view.h"

/* Which of the records on a row to look for. */
typedef struct ZOwnQuery {
    OffsetNumber offset;
    uint64 after;     /* change numbers: above this... */
    uint64 upto;      /* ...and no higher than this */
    CommandId before; /* of an earlier command than this; 0 for any */
    bool locks;       /* count locks as well as changes */
    LockTupleMode weakest;
    int limit; /* give up after so many records; 0 for never */
} ZOwnQuery;

/* Finds the newest such record. */
extern bool zown_find(ZView *view, const ZOwnQuery *query, ZEvent *found);

/* Whether the transaction may have any record on the page. */
extern bool zown_may_be_on(ZView *view);

/*
 * Whether the transaction has aborted a subtransaction. Only then can its own records lie under a
 * slot that looks aborted.
 */
extern bool zown_had_subabort(void);
extern void zown_note_subabort(bool has_one);

#endif
