/*
 * zheap: a table access method that updates rows in place and keeps old versions in undo.
 */
#include "discard/standbys.h"
#include "hooks/executor.h"
#include "hooks/heap_functions.h"
#include "hooks/planner.h"
#include "hooks/swapped_files.h"
#include "hooks/transaction.h"
#include "hooks/utility.h"
#include "shared/settings.h"
#include "shared/shmem.h"
#include "wal/rmgr.h"
#include "worker/launcher.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void _PG_init(void)
{
    /* Recovery must be able to replay our WAL, so it is too late to load in a session. */
    if (!process_shared_preload_libraries_in_progress)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("zheap must be loaded when the server starts"),
                errhint("Add zheap to shared_preload_libraries, and restart the server."));

    zsettings_define();
    zshmem_register();
    zwal_register();
    zlauncher_register();
    zutility_install();
    ztransaction_install();
    zexecutor_install();
    zheap_functions_install();
    zswapped_install();
    zstandbys_install();
    zplanner_install();
}
