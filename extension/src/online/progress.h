/*
 * What zheap.stat_progress_rewrite shows. It travels as the server's progress of CLUSTER, in the
 * fields that neither that nor an index build uses.
 */
#ifndef ZHEAP_ONLINE_PROGRESS_H
#define ZHEAP_ONLINE_PROGRESS_H

#include "check.h"

/* The view names these by number. */
typedef enum ZPhase {
    ZPHASE_LOCK = 1,
    ZPHASE_COPY,
    ZPHASE_SORT,
    ZPHASE_WRITE,
    ZPHASE_INDEX,
    ZPHASE_CATCH_UP,
    ZPHASE_SWAP,
    ZPHASE_OFFLINE
} ZPhase;

typedef struct ZProgress {
    Oid relid;
    Oid order_by;
    ZPhase phase;
    int64 blocks_total;
    int64 blocks_done;
    int64 rows_copied;
    int indexes_total;
    int indexes_done;
    int64 rounds;
    int64 blocks_behind;
    int blocker;         /* a process id, or 0 */
    double seconds_left; /* negative if unknown */
} ZProgress;

extern void zprogress_show(const ZProgress *progress);
extern double zseconds_since(TimestampTz start);
extern void zsleep(double seconds);

#endif
