/*
 * Catching up with the writers, until the last round is short enough to run under a lock.
 */
#ifndef ZHEAP_ONLINE_CATCH_UP_H
#define ZHEAP_ONLINE_CATCH_UP_H

#include "online/job.h"

/* Returns with the table locked exclusively, and the shadow equal to it. */
extern void zcatch_up(ZJob *job);

#endif
