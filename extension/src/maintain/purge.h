/*
 * Purge does VACUUM's work in the background, at a cost that follows the changes. It takes only
 * what lies below the mark, so it cancels no query on a standby that reads no zheap table.
 */
#ifndef ZHEAP_MAINTAIN_PURGE_H
#define ZHEAP_MAINTAIN_PURGE_H

#include "shared/backlog.h"

/* A table's turn: one batch of its pass. It is up to the caller to publish `status` and `work`. */
typedef struct ZPurge {
    Oid relid;
    ZPurgeStatus status;
    ZPurgeWork work;
    void (*give_way)(Relation rel); /* as in ZCleaning */
    bool is_searching;
} ZPurge;

/* Hold the table's ShareUpdateExclusiveLock. The transaction must end afterwards. */
extern void zpurge_take_turn(ZPurge *purge, Relation rel);

/* Plans the next turn of a table that others have locked, or have wanted since its turn began. */
extern void zpurge_give_way(ZPurge *purge, bool has_begun);

/* Returns whether the error is worth reporting: it has stopped the table, and is news. */
extern bool zpurge_fail(ZPurge *purge, const ErrorData *error);

/* Drops all that is kept of a table that is gone. */
extern void zpurge_forget(Oid relid);

#endif
