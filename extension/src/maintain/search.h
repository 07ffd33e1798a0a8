/*
 * Purging by search: each dead entry is looked up by its row's old key, so the cost follows the
 * changes and not the size of the index.
 *
 * A scan that still has a removed entry must not find the page all-visible, or the TID
 * in use again. So the rows are held until every snapshot of that time has ended. A bulk pass may
 * release them sooner, as it waits for the scans on every leaf.
 */
#ifndef ZHEAP_MAINTAIN_SEARCH_H
#define ZHEAP_MAINTAIN_SEARCH_H

#include "maintain/cleaning.h"
#include "page/trailer.h"

/* Which kinds of rows the table's indexes allow a search for. */
typedef struct ZSearchScope {
    bool dead;
    bool stale;
    ZColumnSet columns; /* that those indexes use */
} ZSearchScope;

typedef struct ZSearchResult {
    uint64 dead;
    uint64 stale;
    uint64 entries;
    uint64 for_bulk;    /* rows that were left out */
    bool has_postponed; /* others, because a scan was on their leaf */
} ZSearchResult;

typedef enum ZHoldState {
    ZHOLD_NONE, /* or it no longer held, and was dropped */
    ZHOLD_WAITS,
    ZHOLD_RELEASED
} ZHoldState;

extern ZSearchScope zsearch_scope(const ZCleaning *cleaning, int sound_columns);

/* Takes the garbage over. If it has searched at all it holds the rows, and uses up an xid. */
extern ZSearchResult zsearch_purge(ZCleaning *cleaning, const ZSearchScope *scope,
                                   ZGarbage *garbage);

/* Releases the table's held rows, if it is time. */
extern ZHoldState zsearch_release(ZCleaning *cleaning);

extern void zsearch_forget(Oid relid);

/* The memory that the held rows of all tables take; 0 if there are none. */
extern Size zsearch_held_bytes(void);

#endif
