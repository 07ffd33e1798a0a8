/*
 * Finding a database's undo files in the catalog, and pinning their blocks safely.
 */
#include "undo/store.h"

#include "shared/dbstats.h"
#include "shared/method.h"
#include "shared/persist.h"
#include "shared/reread.h"
#include "shared/sessions.h"
#include "undo/meta.h"
#include "undo/tables.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "storage/ipc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include <sys/statvfs.h>

static ZUndo stores[] = {{.kind = ZUNDO_LOGGED}, {.kind = ZUNDO_UNLOGGED}, {.kind = ZUNDO_TEMP}};

typedef struct Move {
    Oid relid; /* invalid if the transaction has not moved the store */
    RelFileLocator from;
    RelFileLocator to;
    bool ended;
} Move;

static Move moves[ZUNDO_TEMP];

static void invalidate(Datum unused, Oid relid)
{
    for (ZUndo *undo = stores; undo->kind != ZUNDO_TEMP; undo++)
        if (undo->file && (!OidIsValid(relid) || relid == RelationGetRelid(undo->file)))
            undo->valid = false;
}

static bool resolve_shared(ZUndo *undo)
{
    ZAssert(zlock_holds_none());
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
    RelFileLocator locator = zfile_locator(form->reltablespace, form->relfilenode);
    TransactionId frozen_xid = form->relfrozenxid;

    ReleaseSysCache(tuple);
    /* Without the extension, anyone may have made a relation of this name. */
    if (!zmethod_is_of_undo(relid))
        return false;

    Move *move = &moves[undo->kind];

    if (move->ended)
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("cannot use a zheap table while its undo is being moved"));
    if (move->relid == relid) {
        move->to = locator;
        locator = move->from;
    }
    Relation old = undo->file;

    if (old == NULL || RelationGetRelid(old) != relid)
        *undo = (ZUndo){.kind = undo->kind};
    if (undo->file == NULL || !RelFileLocatorEquals(old->rd_locator, locator))
        undo->file = zfile_open(
            locator, logged ? RELPERSISTENCE_PERMANENT : RELPERSISTENCE_UNLOGGED, relid, name);
    if (old != NULL && old != undo->file)
        zfile_close(old);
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
    RelFileLocator locator =
        zfile_locator(InvalidOid, GetNewRelFileNumber(InvalidOid, NULL, RELPERSISTENCE_TEMP));
    /* Without an OID the server takes it for a catalog, whose horizon other sessions hold back. */
    Relation file = zfile_open(locator, RELPERSISTENCE_TEMP, locator.relNumber, "undo_temp");

    smgrcreate(RelationGetSmgr(file), MAIN_FORKNUM, false);
    undo->file = file;
    undo->valid = true;
    on_shmem_exit(remove_temp_file, 0);
}

/*
 * No table gets a page before its undo has one. So a file without any, beside a table with some,
 * was emptied, or is of version 1.0, which wrote frozen rows first.
 */
static void attach(ZUndo *undo)
{
    ZAssert(zlock_holds_none() && !RecoveryInProgress());
    ZUndoSpace *space = zspace_attach(undo->file);
    bool emptied = zmeta_read(undo)->length == 0 && !space->loaded && !IsBinaryUpgrade &&
                   ztables_have_pages(undo->file->rd_rel->relpersistence);

    zspace_load(space, undo->file, &undo->meta, emptied);
    undo->space = space;
    /* The lists may have changed since we read the page, so have them read again. */
    undo->lists_seen = pg_atomic_read_u32(&space->lists) - 1;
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

    if (undo->space == NULL && !RecoveryInProgress())
        attach(undo);
    else if (undo->space == NULL && kind == ZUNDO_LOGGED)
        zmeta_follow_replay(undo);
    return undo;
}

ZUndo *zundo_open_locked(ZUndoKind kind)
{
    ZAssert(zlock_holds_none() && kind != ZUNDO_TEMP);
    LockRelationOid(RelationGetRelid(zundo_open(kind, false)->file), AccessShareLock);
    return zundo_open(kind, false);
}

void zundo_begin_move(ZUndoKind kind)
{
    Relation file = zundo_open(kind, false)->file;

    moves[kind] = (Move){RelationGetRelid(file), file->rd_locator, file->rd_locator};
}

bool zundo_end_move(ZUndoKind kind, ZUndo **undo, RelFileLocator *target)
{
    Move *move = &moves[kind];

    if (!OidIsValid(move->relid))
        return false;
    stores[kind].valid = false;
    *undo = zundo_open(kind, true);
    *target = move->to;
    /* It may have been dropped since, or the move rolled back to a savepoint. */
    move->ended = *undo != NULL && RelationGetRelid((*undo)->file) == move->relid &&
                  !RelFileLocatorEquals(move->from, move->to);
    stores[kind].valid = false;
    return move->ended;
}

void zundo_forget_moves(void)
{
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        if (unlikely(OidIsValid(moves[kind].relid))) {
            moves[kind] = (Move){0};
            stores[kind].valid = false;
        }
    }
}

uint64 zundo_free_bytes(ZUndo *undo)
{
    char *path = GetDatabasePath(MyDatabaseId, undo->file->rd_locator.spcOid);
    struct statvfs disk;

    if (statvfs(path, &disk) != 0)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not read the free space of \"%s\": %m", path));
    pfree(path);
    return (uint64)disk.f_bavail * disk.f_frsize;
}

ZUndo *zundo_for(Relation table)
{
    char persistence = table->rd_rel->relpersistence;

    if (likely(persistence == RELPERSISTENCE_PERMANENT)) {
        ZUndo *undo = zundo_open(ZUNDO_LOGGED, IsBinaryUpgrade);

        if (unlikely(undo != NULL && undo->space == NULL))
            zsession_note_reading();
        return undo;
    }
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
    zlock(own_pin_lock(), LW_SHARED, ZRANK_PINS);
    bool present = block < zundo_length(undo);
    Buffer pinned = present ? zbuffer_pin_or_copy(undo->file, block, copy) : InvalidBuffer;

    zunlock(own_pin_lock());
    zbuffer_finish_copy(pinned, copy);
    return present;
}

static bool block_is_there(ZUndo *undo, ZXid xid, BlockNumber block)
{
    ZAssert(zlock_holds(ZRANK_PINS));
    if (undo->space == NULL)
        return block < zundo_length(undo);
    /* Whether a lost record can be read must not depend on when its block is used again. */
    if (unlikely(xid < pg_atomic_read_u64(&undo->space->lost)))
        return zspace_entry(undo->space, block).flags != 0;
    return block < undo->space->nblocks;
}

/*
 * The block must not be cut off the file between our look at the mark and our pin. One that has
 * anything at or above the mark is in use, and stays. Whoever shrinks the file has raised the mark,
 * and then waits for every pin lock; after that, the server's truncation waits for the pins.
 */
Buffer zundo_pin(ZUndo *undo, ZXid xid, BlockNumber block)
{
    LWLock *lock = own_pin_lock();
    Buffer buffer = InvalidBuffer;

    zlock(lock, LW_SHARED, ZRANK_PINS);
    if (xid >= zmeta_current_mark(undo) && block != ZUNDO_META_BLOCK &&
        block_is_there(undo, xid, block))
        buffer = zbuffer_reread(undo->file, block,
                                block == undo->tail ? undo->tail_buffer : InvalidBuffer);
    zunlock(lock);
    return buffer;
}
