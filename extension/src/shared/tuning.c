/*
 * From counts to room and slots.
 */
#include "shared/tuning.h"

/* Between one and two times so many bytes of inserts are the recent ones. */
#define RECENT_BYTES (512.0 * 1024)

/* Growth is uneven, and a row that has to move costs more than a few idle bytes. */
#define MARGIN 1.125

/* Less than the first is left over on most pages anyway. */
#define LEAST_ROOM 16
#define MOST_ROOM (BLCKSZ * 3 / 4)

/* One claim in so many may find no slot, and fewer claims than the second number are no evidence.
 */
#define CROWDED_ONE_IN 100
#define FEW_CLAIMS 32

void ztuning_init(ZTuning *tuning)
{
    pg_atomic_init_u32(&tuning->room, 0);
    pg_atomic_init_u32(&tuning->slots, ZPAGE_DEFAULT_SLOTS);
    ztuning_forget(tuning);
}

void ztuning_forget(ZTuning *tuning)
{
    tuning->earlier = tuning->at_growth = (ZInflow){0};
}

/*
 * What each row has grown by, for growth that comes in phases or in many steps. That may have been
 * a single event, so it counts for no more new rows than it met, and not if they come in full.
 */
static double lifelong_growth(const ZTuning *tuning, const ZEvidence *evidence, double new_row)
{
    ZInflow then = tuning->at_growth;
    double since = evidence->inflow.rows - then.rows;

    if (since >= then.rows)
        return 0;
    return then.growth / Max(then.rows, evidence->known_rows - since) -
           Max(new_row - then.bytes / then.rows, 0);
}

/* This shows a new habit soon. But a pass over old rows must not count for more than one step. */
static double recent_growth(const ZTuning *tuning, const ZEvidence *evidence, ZInflow recent)
{
    if (evidence->inflow.bytes - tuning->at_growth.bytes > RECENT_BYTES / 2)
        return 0;
    return Min(recent.growth / recent.rows, evidence->step_bytes / Max(evidence->growth_steps, 1));
}

static void revise_room(ZTuning *tuning, const ZEvidence *evidence)
{
    ZInflow all = evidence->inflow;
    ZInflow *earlier = &tuning->earlier;
    ZInflow recent = {all.rows - earlier->rows, all.bytes - earlier->bytes,
                      all.growth - earlier->growth};

    if (all.growth != tuning->at_growth.growth)
        tuning->at_growth = all;
    if (recent.rows < 1 || recent.bytes < BLCKSZ)
        return;
    double new_row = recent.bytes / recent.rows;
    double lifelong = lifelong_growth(tuning, evidence, new_row);
    double lately = recent_growth(tuning, evidence, recent);
    double growth = MARGIN * Max(0, Max(lifelong, lately)) / new_row;
    double room = Min(BLCKSZ * growth / (1 + growth), MOST_ROOM);

    pg_atomic_write_u32(&tuning->room, room < LEAST_ROOM ? 0 : (uint32)room);
    if (recent.bytes > 2 * RECENT_BYTES) {
        double share = 1 - RECENT_BYTES / recent.bytes;

        earlier->rows += share * recent.rows;
        earlier->bytes += share * recent.bytes;
        earlier->growth += share * recent.growth;
    }
}

static int slots_for(const ZEvidence *evidence)
{
    int64 tolerated = (int64)Max(evidence->claims / CROWDED_ONE_IN, FEW_CLAIMS);
    int64 crowded = (int64)evidence->claims;
    int slots = 0;

    while (slots < ZTUNING_NEW_SLOTS && (slots < ZPAGE_DEFAULT_SLOTS || crowded > tolerated))
        crowded -= (int64)evidence->writers[slots++];
    return slots;
}

void ztuning_revise(ZTuning *tuning, const ZEvidence *evidence)
{
    revise_room(tuning, evidence);
    pg_atomic_write_u32(&tuning->slots, slots_for(evidence));
}
