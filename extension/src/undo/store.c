#include "undo/store.h"

#include "shared/damage.h"
#include "shared/dbstats.h"
#include "shared/persist.h"
#include "undo/meta.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "storage/ipc.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

static ZUndo stores[] = {{.kind = ZUNDO_LOGGED}, {.kind = ZUNDO_UNLOGGED}, {.kind = ZUNDO_TEMP}};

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

static void invalidate(Datum unused, Oid relid)
{
    for (ZUndo *undo = stores; undo->kind != ZUNDO_TEMP; undo++)
        if (undo->file && (!OidIsValid(relid) || relid == RelationGetRelid(undo->file)))
            undo->valid = false;
}

static bool resolve_shared(ZUndo *undo)
{
    static bool registered;
    bool logged = undo->kind == ZUNDO_LOGGED;
    const char *name = logged ? ZUNDO_LOGGED_NAME : ZUNDO_UNLOGGED_NAME;

    if (!registered)
        CacheRegisterRelcacheCallback(invalidate, 0);
    registered = true;

    Oid relid = get_relname_relid(name, get_namespace_oid("zheap", true));
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(tuple))
        return false;
    Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);
    RelFileLocator locator = {
        .spcOid = OidIsValid(form->reltablespace) ? form->reltablespace : MyDatabaseTableSpace,
        .dbOid = MyDatabaseId,
        .relNumber = form->relfilenode,
    };
    Oid method = form->relam;
    TransactionId frozen_xid = form->relfrozenxid;

    ReleaseSysCache(tuple);
    /* Without the extension, anyone may have made a relation of this name. */
    if (!OidIsValid(method) || method != get_table_am_oid("zheap_undo", true))
        return false;

    if (undo->file == NULL || RelationGetRelid(undo->file) != relid) {
        if (undo->file)
            zfile_close(undo->file);
        *undo = (ZUndo){.kind = undo->kind};
        undo->file = zfile_open(
            locator, logged ? RELPERSISTENCE_PERMANENT : RELPERSISTENCE_UNLOGGED, relid, name);
    }
    zpersist_load();
    zdbstats_attach();
    undo->frozen_xid = frozen_xid;
    undo->valid = true;
    return true;
}

static void remove_temp_file(int code, Datum unused)
{
    SMgrRelation file = RelationGetSmgr(stores[ZUNDO_TEMP].file);

    smgrdounlinkall(&file, 1, false);
}

/*
 * The file has no catalog entry, and would keep any other tablespace from being dropped. After a
 * crash it goes with all other temporary relations.
 */
static void create_temp(ZUndo *undo)
{
    RelFileLocator locator = {
        .spcOid = MyDatabaseTableSpace,
        .dbOid = MyDatabaseId,
        .relNumber = GetNewRelFileNumber(InvalidOid, NULL, RELPERSISTENCE_TEMP),
    };
    /* Without an OID the server takes it for a catalog, whose horizon other sessions hold back. */
    Relation file = zfile_open(locator, RELPERSISTENCE_TEMP, locator.relNumber, "undo_temp");

    smgrcreate(RelationGetSmgr(file), MAIN_FORKNUM, false);
    undo->file = file;
    undo->valid = true;
    on_shmem_exit(remove_temp_file, 0);
}

ZUndo *zundo_open(ZUndoKind kind, bool missing_ok)
{
    ZUndo *undo = &stores[kind];

    if (likely(undo->valid && undo->space))
        return undo;
    if (kind == ZUNDO_TEMP) {
        if (!undo->valid)
            create_temp(undo);
        return undo;
    }

    if (!undo->valid && !resolve_shared(undo)) {
        if (missing_ok)
            return NULL;
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("this database has no zheap undo"),
                errhint("Run CREATE EXTENSION zheap. If it exists, give the relations zheap.%s and "
                        "zheap.%s their names back.",
                        ZUNDO_LOGGED_NAME, ZUNDO_UNLOGGED_NAME));
    }

    if (undo->space == NULL && !RecoveryInProgress()) {
        undo->space = zspace_attach(undo->file, zmeta_read(undo));
        /* What was read may be older than the count of changes suggests. */
        undo->lists_seen = pg_atomic_read_u32(&undo->space->lists) - 1;
    } else if (undo->space == NULL && kind == ZUNDO_LOGGED &&
               undo->meta_read_in != GetCurrentTransactionStartTimestamp()) {
        zmeta_read(undo);
        undo->meta_read_in = GetCurrentTransactionStartTimestamp();
    }
    return undo;
}

ZUndo *zundo_for(Relation table)
{
    char persistence = table->rd_rel->relpersistence;

    if (likely(persistence == RELPERSISTENCE_PERMANENT))
        return zundo_open(ZUNDO_LOGGED, IsBinaryUpgrade);
    if (persistence == RELPERSISTENCE_TEMP)
        return zundo_open(ZUNDO_TEMP, false);
    if (RecoveryInProgress())
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary or unlogged relations during recovery"));
    return zundo_open(ZUNDO_UNLOGGED, IsBinaryUpgrade);
}

ZUndo *zundo_temp(void)
{
    return stores[ZUNDO_TEMP].valid ? &stores[ZUNDO_TEMP] : NULL;
}

BlockNumber zundo_length(ZUndo *undo)
{
    return undo->space ? undo->space->nblocks
                       : smgrnblocks(RelationGetSmgr(undo->file), MAIN_FORKNUM);
}

static inline LWLock *own_pin_lock(void)
{
    return &zheap_shmem->pin_locks[MyProcNumber % ZHEAP_PIN_LOCKS].lock;
}

bool zundo_copy_block(ZUndo *undo, BlockNumber block, PGIOAlignedBlock *copy)
{
    LWLockAcquire(own_pin_lock(), LW_SHARED);
    bool present = block < zundo_length(undo);

    if (present)
        zbuffer_copy(undo->file, block, copy);
    LWLockRelease(own_pin_lock());
    return present;
}

static bool block_is_there(ZUndo *undo, ZXid xid, BlockNumber block)
{
    if (undo->space == NULL)
        return block < zundo_length(undo);
    /* Whether a lost record can be read must not depend on when its block is used again. */
    if (unlikely(xid < pg_atomic_read_u64(&undo->space->lost)))
        return zspace_entry(undo->space, block).flags != 0;
    return block < undo->space->nblocks;
}

/*
 * A block with anything at or above the mark is in use, and so is not cut off. Whoever shrinks the
 * file waits out the pin locks after raising the mark, and the server waits out the pins.
 */
Buffer zundo_pin(ZUndo *undo, ZXid xid, BlockNumber block)
{
    LWLock *lock = own_pin_lock();
    Buffer buffer = InvalidBuffer;

    LWLockAcquire(lock, LW_SHARED);
    if (xid >= zmeta_current_mark(undo) && block != ZUNDO_META_BLOCK &&
        block_is_there(undo, xid, block))
        buffer = zbuffer_reread(undo->file, block,
                                block == undo->tail ? undo->tail_buffer : InvalidBuffer);
    LWLockRelease(lock);
    return buffer;
}

static BlockNumber allocate_temp(ZUndo *undo, ZXid xid)
{
    SMgrRelation file = RelationGetSmgr(undo->file);
    BlockNumber nblocks = smgrnblocks(file, MAIN_FORKNUM);

    if (undo->temp_used + 1 >= nblocks)
        compat_extend(file, nblocks, 2);
    undo->temp_newest = Max(undo->temp_newest, xid);
    return ++undo->temp_used;
}

Buffer zundo_new_page(ZUndo *undo, ZXid xid, ZUndoPageKind kind)
{
    BlockNumber block =
        undo->kind == ZUNDO_TEMP
            ? allocate_temp(undo, xid)
            : zspace_allocate(undo, xid, kind == ZUNDO_RECORDS ? &undo->tail_closings : NULL);

    undo->cap_checked = false;
    return ReadBufferExtended(undo->file, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, NULL);
}
