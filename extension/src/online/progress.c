/*
 * Publishing a rewrite's progress, and its clock.
 */
#include "online/progress.h"

#include "commands/progress.h"
#include "storage/latch.h"
#include "utils/timestamp.h"

/* The view has each of these plus one, as paramN. */
#define FIELD_PHASE 8
#define FIELD_INDEXES_TOTAL 13
#define FIELD_END_TIME 14
#define FIELD_ROUNDS 17
#define FIELD_BLOCKS_BEHIND 18
#define FIELD_BLOCKER 19

/* A timestamp could not hold every estimate. */
#define MAX_SECONDS_LEFT (100.0 * SECS_PER_YEAR)

static const int cluster_phases[] = {
    [ZPHASE_COPY] = PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP,
    [ZPHASE_SORT] = PROGRESS_CLUSTER_PHASE_SORT_TUPLES,
    [ZPHASE_WRITE] = PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP,
    [ZPHASE_INDEX] = PROGRESS_CLUSTER_PHASE_REBUILD_INDEX,
    [ZPHASE_CATCH_UP] = PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP,
    [ZPHASE_SWAP] = PROGRESS_CLUSTER_PHASE_SWAP_REL_FILES,
    [ZPHASE_OFFLINE] = PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP,
};

/* As a time, so that the view counts down during an index build, which tells us nothing. */
static int64 end_time(const ZProgress *progress)
{
    if (progress->seconds_left < 0)
        return 0;
    return GetCurrentTimestamp() +
           (int64)(Min(progress->seconds_left, MAX_SECONDS_LEFT) * USECS_PER_SEC);
}

void zprogress_show(const ZProgress *progress)
{
    const int64 fields[][2] = {
        {PROGRESS_CLUSTER_COMMAND, OidIsValid(progress->order_by)
                                       ? PROGRESS_CLUSTER_COMMAND_CLUSTER
                                       : PROGRESS_CLUSTER_COMMAND_VACUUM_FULL},
        {PROGRESS_CLUSTER_PHASE, cluster_phases[progress->phase]},
        {PROGRESS_CLUSTER_INDEX_RELID, progress->order_by},
        {PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN, progress->rows_copied},
        {PROGRESS_CLUSTER_TOTAL_HEAP_BLKS, progress->blocks_total},
        {PROGRESS_CLUSTER_HEAP_BLKS_SCANNED, progress->blocks_done},
        {PROGRESS_CLUSTER_INDEX_REBUILD_COUNT, progress->indexes_done},
        {FIELD_INDEXES_TOTAL, progress->indexes_total},
        {FIELD_END_TIME, end_time(progress)},
        {FIELD_ROUNDS, progress->rounds},
        {FIELD_BLOCKS_BEHIND, progress->blocks_behind},
        {FIELD_BLOCKER, progress->blocker},
        {FIELD_PHASE, progress->phase},
    };

    /* A subtransaction's abort ends the command, and so does each failed try for a lock. */
    if (MyBEEntry != NULL && MyBEEntry->st_progress_command != PROGRESS_COMMAND_CLUSTER)
        pgstat_progress_start_command(PROGRESS_COMMAND_CLUSTER, progress->relid);
    for (Size i = 0; i < lengthof(fields); i++)
        pgstat_progress_update_param((int)fields[i][0], fields[i][1]);
}

double zseconds_since(TimestampTz start)
{
    return (double)(GetCurrentTimestamp() - start) / USECS_PER_SEC;
}

void zsleep(double seconds)
{
    TimestampTz start = GetCurrentTimestamp();

    for (double left; (left = seconds - zseconds_since(start)) > 0;) {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        (long)(left * 1000) + 1, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
}
