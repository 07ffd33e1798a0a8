/*
 * A round of catching up. It reads each changed block under the last round's snapshot and under a
 * new one, and makes the difference in the shadow.
 */
#ifndef ZHEAP_ONLINE_ROUND_H
#define ZHEAP_ONLINE_ROUND_H

#include "online/job.h"

typedef struct ZRound {
    Snapshot snapshot;
    double work; /* changed rows, where a long value counts as a row for each of its chunks */
    double seconds;
} ZRound;

/* Takes the snapshot, and finds the changed blocks. */
extern ZRound zround_begin(ZJob *job);

/* Changes nothing. Returns false as soon as the work, or this look at it, is over the limit. */
extern bool zround_is_small(ZJob *job, const ZRound *round, double max_work, double max_seconds);

/* Either of these ends the round. */
extern void zround_apply(ZJob *job, ZRound *round);
extern void zround_abandon(ZRound *round);

#endif
