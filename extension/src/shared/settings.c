#include "shared/settings.h"

#include "utils/guc.h"

#define DEFAULT_UNDO_MB (10 * 1024)
#define MAX_UNDO_MB (16 * 1024 * 1024)

int zheap_worker_naptime = 1000;
int zheap_max_workers = 2;
int zheap_max_undo_size = DEFAULT_UNDO_MB;
int zheap_undo_limit_action = ZLIMIT_DISCARD;

static const struct config_enum_entry limit_actions[] = {
    {"discard", ZLIMIT_DISCARD, false},
    {"error", ZLIMIT_ERROR, false},
    {NULL, 0, false},
};

static bool check_undo_size(int *value, void **extra, GucSource source)
{
    if (*value == 0)
        GUC_check_errdetail("The least cap is 1MB, and -1 means none.");
    return *value != 0;
}

void zsettings_define(void)
{
    DefineCustomIntVariable("zheap.worker_naptime", "Time between rounds of rollback and discard.",
                            NULL, &zheap_worker_naptime, 1000, 10, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.max_workers",
                            "Number of databases whose undo can be worked on at once.",
                            "The workers and one launcher count against max_worker_processes.",
                            &zheap_max_workers, 2, 0, 1024, PGC_POSTMASTER, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.max_undo_size", "Cap on the undo of each database.",
                            "-1 means no cap.", &zheap_max_undo_size, DEFAULT_UNDO_MB, -1,
                            MAX_UNDO_MB, PGC_SIGHUP, GUC_UNIT_MB, check_undo_size, NULL, NULL);
    DefineCustomEnumVariable("zheap.undo_limit_action", "Who fails when undo reaches its cap.",
                             "With \"discard\", readers of old snapshots; with \"error\", writers.",
                             &zheap_undo_limit_action, ZLIMIT_DISCARD, limit_actions, PGC_SIGHUP, 0,
                             NULL, NULL, NULL);
    MarkGUCPrefixReserved("zheap");
}
