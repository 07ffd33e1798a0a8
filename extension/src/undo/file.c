/*
 * Opening, measuring and filling a file by its locator.
 */
#include "undo/file.h"

#include "access/xlog.h"
#include "catalog/storage_xlog.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

Relation zfile_open(RelFileLocator locator, char persistence, Oid relid, const char *name)
{
    Relation file =
        MemoryContextAllocZero(TopMemoryContext, sizeof(RelationData) + sizeof(FormData_pg_class));

    file->rd_rel = (Form_pg_class)(file + 1);
    file->rd_rel->relkind = RELKIND_MATVIEW;
    file->rd_rel->relpersistence = persistence;
    namestrcpy(&file->rd_rel->relname, name);
    file->rd_id = relid;
    file->rd_lockInfo.lockRelId = (LockRelId){.relId = relid, .dbId = MyDatabaseId};
    file->rd_locator = locator;
    file->rd_islocaltemp = persistence == RELPERSISTENCE_TEMP;
    file->rd_backend = file->rd_islocaltemp ? ProcNumberForTempRelations() : INVALID_PROC_NUMBER;
    return file;
}

void zfile_close(Relation file)
{
    RelationCloseSmgr(file);
    pfree(file);
}

/* The length is read from a newly opened file: open segments may have been cut off since. */
BlockNumber zfile_length(Relation file)
{
    smgrrelease(RelationGetSmgr(file));
    return smgrnblocks(RelationGetSmgr(file), MAIN_FORKNUM);
}

/* An extension that ran out of disk, or met a crash, may have got part of the way. */
void zfile_fill_up_to(Relation file, BlockNumber length)
{
    BlockNumber present = zfile_length(file);

    if (present < length)
        compat_extend(RelationGetSmgr(file), present, (int)(length - present));
}

/*
 * The catalog calls unlogged undo permanent, as no materialized view can be anything else. Recovery
 * goes by the init fork alone, and so empties it together with the unlogged tables.
 */
void zfile_ensure_init_fork(Relation file)
{
    if (smgrexists(RelationGetSmgr(file), INIT_FORKNUM))
        return;
    /* If the file is new and skips WAL, commit must sync it: logging it expects no init fork. */
    RelationPreTruncate(file);
    smgrcreate(RelationGetSmgr(file), INIT_FORKNUM, false);
    log_smgrcreate(&file->rd_locator, INIT_FORKNUM);
    smgrimmedsync(RelationGetSmgr(file), INIT_FORKNUM);
    XLogFlush(XactLastRecEnd);
}
