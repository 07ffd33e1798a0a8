/*
 * Taking a rewrite's locks. Everybody queues behind a request for an exclusive lock, so that is
 * made only briefly, and made again after a pause.
 */
#ifndef ZHEAP_ONLINE_LOCKING_H
#define ZHEAP_ONLINE_LOCKING_H

#include "online/progress.h"

/* The tries for one lock. */
typedef struct ZLockWait {
    ZProgress *progress;
    List *relids;
    LOCKMODE mode;
    double max_seconds;

    TimestampTz start; /* of the first try */
    int failures;
    TransactionId granter; /* the transaction that had the table's catalog row in the last try */
    int named;             /* the blocker in the last notice */
} ZLockWait;

typedef enum ZLockOutcome {
    ZLOCK_TAKEN,
    ZLOCK_BLOCKED,
    ZLOCK_DECLINED
} ZLockOutcome;

/*
 * The table, its TOAST table, and the indexes of both. The table must be locked, and comes first.
 */
extern List *zlocking_family(Relation table);

/*
 * One try. With the locks it calls `keeps`, if set, which must write nothing. If that returns
 * false, they are released, on standbys too.
 */
extern ZLockOutcome zlocking_try(ZLockWait *wait, bool (*keeps)(void *), void *state);

/* After ZLOCK_BLOCKED: names the blocker, and lets the queue drain. Fails once the time is up. */
extern void zlocking_pause(ZLockWait *wait);

/* Tries until it has the locks. */
extern void zlocking_take(ZLockWait *wait);

#endif
