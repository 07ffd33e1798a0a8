/*
 * The first copy of an online rewrite: all rows that one snapshot sees, and then the indexes.
 */
#ifndef ZHEAP_ONLINE_COPY_H
#define ZHEAP_ONLINE_COPY_H

#include "online/job.h"

/* The capture must have begun, and `job->copied` be the active snapshot. */
extern void zcopy_table(ZJob *job);

#endif
