/*
 * What purge does after a pass, so that autovacuum has no reason to come: the server's counts, the
 * planner's figures, BRIN's summaries, emptied index pages and the table's empty end.
 */
#ifndef ZHEAP_MAINTAIN_TIDY_H
#define ZHEAP_MAINTAIN_TIDY_H

#include "maintain/cleaning.h"
#include "shared/backlog.h"

/* The server's counts of a table. They may lag by some seconds, and are 0 after a crash. */
typedef struct ZRowCounts {
    int64 dead;
    int64 inserted; /* since the last pass or VACUUM */
} ZRowCounts;

extern ZRowCounts ztidy_counts(Relation rel);

/* Call at the end of each pass. What is costly waits until the table is quiet, or for a minute. */
extern void ztidy(ZCleaning *cleaning, ZPurgeStatus *status, ZPurgeWork *work);

#endif
