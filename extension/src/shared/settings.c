/*
 * Defining the settings.
 */
#include "shared/settings.h"

#include "utils/guc.h"

#define DEFAULT_STANDBY_SECONDS 300
#define DEFAULT_PURGE_DELAY_MS 10000

/* Pauses are short and frequent: on a busy host, sessions wait while the purger keeps a core. */
#define DEFAULT_COST_DELAY_MS 0.2
#define DEFAULT_COST_LIMIT 200

int zheap_worker_naptime = 1000;
int zheap_max_workers = 2;
int zheap_max_undo_size = ZCAP_AUTOMATIC;
int zheap_standby_undo_time = DEFAULT_STANDBY_SECONDS;
int zheap_undo_limit_action = ZLIMIT_DISCARD;
bool zheap_purge = true;
int zheap_purge_delay = DEFAULT_PURGE_DELAY_MS;
double zheap_purge_cost_delay = DEFAULT_COST_DELAY_MS;
int zheap_purge_cost_limit = DEFAULT_COST_LIMIT;
double zheap_purge_bulk_threshold = 1;

static const struct config_enum_entry limit_actions[] = {
    {"discard", ZLIMIT_DISCARD, false},
    {"error", ZLIMIT_ERROR, false},
    {NULL, 0, false},
};

static void define_purge(void)
{
    DefineCustomBoolVariable("zheap.purge", "Cleans up tables and their indexes in the background.",
                             "Without it, that is left to VACUUM.", &zheap_purge, true, PGC_SIGHUP,
                             0, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "zheap.purge_delay", "Time for which a table's work gathers before it is purged.",
        "A table whose rows die fast gets down to a tenth of it.", &zheap_purge_delay,
        DEFAULT_PURGE_DELAY_MS, 0, SECS_PER_HOUR * 1000, PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomRealVariable("zheap.purge_cost_delay", "Like vacuum_cost_delay, for purge.", NULL,
                             &zheap_purge_cost_delay, DEFAULT_COST_DELAY_MS, 0, 100, PGC_SIGHUP,
                             GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.purge_cost_limit", "Like vacuum_cost_limit, for purge.", NULL,
                            &zheap_purge_cost_limit, DEFAULT_COST_LIMIT, 1, 10000, PGC_SIGHUP, 0,
                            NULL, NULL, NULL);
    DefineCustomRealVariable(
        "zheap.purge_bulk_threshold",
        "Dead entries for each index page from which purge reads whole indexes.",
        "Below that, it searches for each entry.", &zheap_purge_bulk_threshold, 1, 0, 10000,
        PGC_SIGHUP, 0, NULL, NULL, NULL);
}

void zsettings_define(void)
{
    DefineCustomIntVariable("zheap.worker_naptime", "Time between rounds of rollback and discard.",
                            NULL, &zheap_worker_naptime, 1000, 10, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.max_workers",
                            "Number of databases whose undo can be worked on at once.",
                            "As many more can be purged. All these processes, and one launcher, "
                            "count against max_worker_processes.",
                            &zheap_max_workers, 2, 0, 1024, PGC_POSTMASTER, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.max_undo_size", "Cap on the undo of each database.",
                            "0 follows the free space of undo's volume, and -1 means no cap.",
                            &zheap_max_undo_size, ZCAP_AUTOMATIC, ZCAP_NONE, ZCAP_MAX_MB,
                            PGC_SIGHUP, GUC_UNIT_MB, NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.standby_undo_time",
                            "How long undo is kept for queries on standbys that send no feedback.",
                            NULL, &zheap_standby_undo_time, DEFAULT_STANDBY_SECONDS, 0,
                            INT_MAX / 1000, PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
    DefineCustomEnumVariable("zheap.undo_limit_action", "Who fails when undo reaches its cap.",
                             "With \"discard\", readers of old snapshots; with \"error\", writers.",
                             &zheap_undo_limit_action, ZLIMIT_DISCARD, limit_actions, PGC_SIGHUP, 0,
                             NULL, NULL, NULL);
    define_purge();
    MarkGUCPrefixReserved("zheap");
}
