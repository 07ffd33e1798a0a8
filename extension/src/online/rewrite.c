/*
 * The steps of a rewrite, which are all one transaction: an error leaves nothing to undo.
 */
#include "online/rewrite.h"

#include "online/catch_up.h"
#include "online/copy.h"
#include "online/give_way.h"
#include "online/leftovers.h"
#include "online/locking.h"
#include "online/swap.h"
#include "shared/backlog.h"
#include "shared/method.h"
#include "shared/stop.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

/* The most that the set of changed blocks takes of maintenance_work_mem. */
#define BLOCK_SET_SHARE 8

static void set_locally(const char *name, const char *value)
{
    (void)set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
                            false);
}

/* Nothing is lost by giving up before the copy, so the user's lock_timeout holds until then. */
static void lock_before_copy(ZJob *job, List *relids, LOCKMODE mode)
{
    double seconds = LockTimeout > 0 ? LockTimeout / 1000.0 : job->request->max_wait;

    zlocking_take(&(ZLockWait){&job->progress, relids, mode, seconds});
}

/* The lock lets readers and writers in. It keeps out DDL, VACUUM, purge and another rewrite. */
static void open_table(ZJob *job)
{
    zrequest_check_owner(job->request);
    lock_before_copy(job, list_make1_oid(job->request->relid), ShareUpdateExclusiveLock);
    zrequest_check_owner(job->request);
    job->table = relation_open(job->request->relid, NoLock);
    zrequest_check(job->request, job->table);

    List *family = zlocking_family(job->table);
    Oid toast = job->table->rd_rel->reltoastrelid;

    zgive_way_begin(family);
    lock_before_copy(job, family, AccessShareLock);
    /* The brief tries for the swap's lock would never cancel an autovacuum of it. */
    if (OidIsValid(toast))
        lock_before_copy(job, list_make1_oid(toast), ShareUpdateExclusiveLock);
}

static void rewrite_offline(ZJob *job)
{
    const ZRequest *request = job->request;
    Oid method = zrequest_method(request, job->table);
    bool converts = method != job->table->rd_rel->relam;

    lock_before_copy(job, zlocking_family(job->table), AccessExclusiveLock);
    (void)zgive_way_end();
    const char *name = quote_qualified_identifier(
        get_namespace_name(RelationGetNamespace(job->table)), RelationGetRelationName(job->table));

    table_close(job->table, NoLock);
    job->progress.phase = ZPHASE_OFFLINE;
    zprogress_show(&job->progress);
    PushActiveSnapshot(GetTransactionSnapshot());
    if (!converts)
        compat_rewrite_table(request->relid, request->order_by);
    else if (SPI_execute(psprintf("ALTER TABLE ONLY %s SET ACCESS METHOD %s", name,
                                  quote_identifier(get_am_name(method))),
                         false, 0) != SPI_OK_UTILITY)
        elog(ERROR, "could not change the access method of %s", name);
    PopActiveSnapshot();
}

/* Sorts get what is left. Only whole megabytes count, as less could cost a parallel worker. */
static void begin_capture(ZJob *job)
{
    zcapture_begin(&job->capture, job->table, (Size)maintenance_work_mem * 1024 / BLOCK_SET_SHARE);
    int megabytes = (int)(job->capture.changed.size / BITS_PER_BYTE / 1024 / 1024);

    set_locally("maintenance_work_mem", psprintf("%d", maintenance_work_mem - megabytes * 1024));
    /* This bounds the histories of zheap pages, which the rounds read. */
    set_locally("work_mem", psprintf("%d", Min(work_mem, maintenance_work_mem / 4)));
}

static void rewrite_online(ZJob *job)
{
    Oid user;
    int security;

    begin_capture(job);
    /* Index expressions run as the table's owner, as they do in every maintenance command. */
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(job->table->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
    int level = NewGUCNestLevel();

    RestrictSearchPath();
    job->copied = RegisterSnapshotOnOwner(GetTransactionSnapshot(), TopTransactionResourceOwner);
    PushActiveSnapshot(job->copied);
    job->shadow = zshadow_create(job->table, zrequest_method(job->request, job->table));
    job->map = zmap_create();
    zcopy_table(job);
    PopActiveSnapshot();

    zcatch_up(job);
    PushActiveSnapshot(job->copied);
    zswap(job->table, job->shadow);
    PopActiveSnapshot();
    UnregisterSnapshotFromOwner(job->copied, TopTransactionResourceOwner);
    zmap_free(job->map);
    AtEOXact_GUC(false, level);
    SetUserIdAndSecContext(user, security);
    zstop("rewrite-swap");
}

static void explain_cancel(int waiter, const char *name)
{
    FlushErrorState();
    ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
            errmsg("the rewrite of table \"%s\" has given way to process %d", name, waiter),
            errdetail("That wants a lock on the table, and writers would have queued behind it."));
}

void zonline_rewrite(const ZRequest *request)
{
    MemoryContext caller = CurrentMemoryContext;
    const char *name = get_rel_name(request->relid);
    ZJob *job = palloc0(sizeof(ZJob));

    job->request = request;
    job->progress = (ZProgress){.relid = request->relid, .order_by = request->order_by};
    zleftovers_drop();
    /* This also ends the caller's snapshot, and its isolation level. */
    SPI_commit();
    set_locally("transaction_isolation", "read committed");

    PG_TRY();
    {
        open_table(job);
        if (request->is_online)
            rewrite_online(job);
        else
            rewrite_offline(job);
    }
    PG_CATCH();
    {
        int waiter = zgive_way_end();

        zcapture_close(&job->capture);
        MemoryContextSwitchTo(caller);
        if (waiter != 0 && geterrcode() == ERRCODE_QUERY_CANCELED)
            explain_cancel(waiter, name);
        PG_RE_THROW();
    }
    PG_END_TRY();

    zcapture_close(&job->capture);
    SPI_commit();
    pgstat_progress_end_command();
    if (request->is_online) {
        zstop("rewrite-done");
        zcapture_end();
        /* The rounds have left dead rows, and pages that are not all-visible. */
        if (zmethod_is_of(request->relid))
            zbacklog_note(request->relid);
    }
}
