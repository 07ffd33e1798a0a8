#include "shared/settings.h"

#include "utils/guc.h"

int zheap_worker_naptime = 1000;
int zheap_max_workers = 2;

void zsettings_define(void)
{
    DefineCustomIntVariable("zheap.worker_naptime", "Time between rounds of rollback and discard.",
                            NULL, &zheap_worker_naptime, 1000, 10, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("zheap.max_workers",
                            "Number of databases whose undo can be worked on at once.",
                            "The workers and their launcher count against max_worker_processes.",
                            &zheap_max_workers, 2, 0, 1024, PGC_POSTMASTER, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("zheap");
}
