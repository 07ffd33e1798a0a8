/*
 * zheap: a table access method that updates rows in place and keeps old versions in undo.
 */
#include "am/callbacks.h"
#include "am/guard.h"
#include "hooks.h"
#include "shared/settings.h"
#include "shared/shmem.h"
#include "wal/log.h"
#include "worker/worker.h"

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
    zspace_log_length = zlog_length;
    zlauncher_register();
    zhooks_install();
    zguard_install();
    zplanning_install();
}
