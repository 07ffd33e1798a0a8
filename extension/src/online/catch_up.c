/*
 * Deciding when to try for the lock, whether to keep it, and when to give up.
 */
#include "online/catch_up.h"

#include "online/give_way.h"
#include "online/locking.h"
#include "online/round.h"
#include "shared/stop.h"

#include "utils/timestamp.h"

#include <math.h>

/* What writers may wait for the last round, and for the look at it. */
#define LOCKED_SECONDS 0.1

/* So little is done under the lock even before any speed is known. */
#define SMALL_WORK 50

/* The writers have won once no round has been a tenth smaller for this long. */
#define STALLED_ROUNDS 4
#define STALLED_SECONDS 30
#define GAIN 0.9

typedef struct CatchUp {
    ZJob *job;
    ZRound last;
    double work; /* of the rounds so far, with the recent ones counting most */
    double seconds;

    double least_work;
    TimestampTz least_time;
    int stalled_rounds;
} CatchUp;

static double locked_work(const CatchUp *state)
{
    return Max(SMALL_WORK, state->work / Max(state->seconds, 0.001) * LOCKED_SECONDS);
}

static void give_up(const CatchUp *state)
{
    ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
            errmsg("the writers of table \"%s\" outrun its rewrite",
                   RelationGetRelationName(state->job->table)),
            errdetail("After %lld rounds of catching up, the last still had %.0f changes.",
                      (long long)state->job->progress.rounds, state->last.work),
            errhint("Try again under less load, or rewrite it offline."));
}

static void check_gain(CatchUp *state)
{
    if (state->last.work < GAIN * state->least_work) {
        state->least_work = state->last.work;
        state->least_time = GetCurrentTimestamp();
        state->stalled_rounds = 0;
    } else if (++state->stalled_rounds >= STALLED_ROUNDS &&
               zseconds_since(state->least_time) >
                   Min(STALLED_SECONDS, state->job->request->max_wait)) {
        give_up(state);
    }
}

/* Runs rounds, without a lock, until one is small. */
static void draw_level(CatchUp *state)
{
    state->job->progress.phase = ZPHASE_CATCH_UP;
    state->least_work = INFINITY;
    for (;;) {
        zprogress_show(&state->job->progress);
        state->last = zround_begin(state->job);
        zround_apply(state->job, &state->last);
        zstop("rewrite-round");
        state->work = state->work * GAIN + state->last.work;
        state->seconds = state->seconds * GAIN + state->last.seconds;
        if (state->last.work <= locked_work(state))
            return;
        check_gain(state);
    }
}

/* A large transaction may have committed while we waited for its lock. */
static bool begin_last_round(void *argument)
{
    CatchUp *state = argument;

    state->last = zround_begin(state->job);
    if (zround_is_small(state->job, &state->last, locked_work(state), LOCKED_SECONDS))
        return true;
    zround_abandon(&state->last);
    return false;
}

void zcatch_up(ZJob *job)
{
    CatchUp state = {.job = job};
    ZLockWait wait = {&job->progress, zlocking_family(job->table), AccessExclusiveLock,
                      job->request->max_wait};

    for (int declined = 0;;) {
        draw_level(&state);
        ZLockOutcome outcome = zlocking_try(&wait, begin_last_round, &state);

        if (outcome == ZLOCK_TAKEN)
            break;
        if (outcome == ZLOCK_BLOCKED)
            zlocking_pause(&wait);
        else if (++declined >= STALLED_ROUNDS && zseconds_since(wait.start) > wait.max_seconds)
            give_up(&state);
        else
            zsleep(2 * LOCKED_SECONDS);
    }
    (void)zgive_way_end();
    job->progress.phase = ZPHASE_SWAP;
    zprogress_show(&job->progress);
    zstop("rewrite-locked");
    zround_apply(job, &state.last);
}
