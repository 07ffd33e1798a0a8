/*
 * The state of an online rewrite. From the end of the first copy on, and between rounds:
 *
 * - the shadow has exactly the rows that the snapshot `copied` sees in the table;
 * - the map has each of them;
 * - every change that `copied` misses is on a block in `capture.changed`, or in WAL yet to be read.
 */
#ifndef ZHEAP_ONLINE_JOB_H
#define ZHEAP_ONLINE_JOB_H

#include "online/capture.h"
#include "online/progress.h"
#include "online/request.h"
#include "online/shadow.h"
#include "online/tid_map.h"

typedef struct ZJob {
    const ZRequest *request;
    Relation table;
    ZShadow *shadow;
    ZTidMap *map;
    ZCapture capture;
    Snapshot copied;
    ZProgress progress;
} ZJob;

#endif
