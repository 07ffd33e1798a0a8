/*
 * The meta page's list of tables that keep xmin.
 */
#include "mvcc/xmin.h"

#include "wal/log.h"
#include "wal/undo_file.h"

#include "access/commit_ts.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "utils/resowner.h"

const ZXminTable *zxmin_find(const ZUndoMeta *meta, Oid relid)
{
    const ZXminTable *all = NULL;

    for (int i = 0; i < meta->nxmin_tables; i++) {
        if (meta->xmin_tables[i].relid == relid)
            return &meta->xmin_tables[i];
        if (!OidIsValid(meta->xmin_tables[i].relid))
            all = &meta->xmin_tables[i];
    }
    return all;
}

/* A commit's time is asked for by xmin, and logical apply does that unbidden. */
bool zxmin_is_kept(ZUndo *undo, Relation rel)
{
    const ZUndoMeta *meta = zmeta_lists(undo);
    Oid relid =
        OidIsValid(rel->rd_rel->relrewrite) ? rel->rd_rel->relrewrite : RelationGetRelid(rel);

    if (likely(meta->nxmin_tables == 0 && !track_commit_timestamp) ||
        rel->rd_rel->relkind == RELKIND_TOASTVALUE)
        return false;
    return track_commit_timestamp || zxmin_find(meta, relid) != NULL;
}

static Buffer begin_change(ZUndo *undo)
{
    if (undo->kind == ZUNDO_TEMP)
        return InvalidBuffer;
    zundo_grow(undo, 1);
    return zmeta_lock(undo);
}

/* After a crash the baseline's xid could be given out again, and then match a changed row. */
static void end_change(ZUndo *undo, Buffer buffer)
{
    if (undo->kind == ZUNDO_TEMP)
        return;
    zlog_meta(undo, buffer);
    XLogFlush(undo->space->meta_lsn);
}

static void remove_entry(ZUndo *undo, Oid relid)
{
    Buffer buffer = begin_change(undo);
    ZUndoMeta *meta = &undo->meta;

    for (int i = 0; i < meta->nxmin_tables; i++)
        if (meta->xmin_tables[i].relid == relid)
            meta->xmin_tables[i] = meta->xmin_tables[--meta->nxmin_tables];
    end_change(undo, buffer);
}

static bool is_full(const ZUndoMeta *meta)
{
    return !zundo_meta_has_room(meta) || meta->nxmin_tables >= (int)lengthof(meta->xmin_tables) - 1;
}

/* A table that is locked may be one that we cannot see yet, or have dropped ourselves. */
static void remove_dropped(ZUndo *undo)
{
    ZUndoMeta known = *zmeta_lists(undo);

    for (int i = 0; i < known.nxmin_tables; i++) {
        Oid relid = known.xmin_tables[i].relid;
        LOCKTAG tag;

        SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
        if (!OidIsValid(relid) || compat_holds_exclusively(&tag) ||
            !ConditionalLockRelationOid(relid, AccessShareLock))
            continue;
        if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
            remove_entry(undo, relid);
        UnlockRelationOid(relid, AccessShareLock);
    }
}

/* Adds the table, or all tables if the list is full, and gives it the baseline unless it has one.
 */
static void put_entry(ZUndo *undo, Oid relid, ZXid baseline)
{
    Buffer buffer = begin_change(undo);
    ZUndoMeta *meta = &undo->meta;
    ZXminTable *table = unconstify(ZXminTable *, zxmin_find(meta, relid));

    if (table == NULL) {
        ZXminTable added = {.relid = is_full(meta) ? InvalidOid : relid};

        table = &meta->xmin_tables[meta->nxmin_tables++];
        *table = added;
    }
    if (table->baseline == 0)
        table->baseline = baseline;
    end_change(undo, buffer);
}

/* It aborts, so that nobody takes its time or origin for those of the rows. */
static ZXid use_up_xid(void)
{
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;

    BeginInternalSubTransaction(NULL);
    ZXid xid = U64FromFullTransactionId(GetCurrentFullTransactionId());

    RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    return xid;
}

bool zxmin_can_start(Relation rel)
{
    return !RecoveryInProgress() && !IsInParallelMode() && !IsBinaryUpgrade &&
           !RELATION_IS_OTHER_TEMP(rel) && rel->rd_rel->relkind != RELKIND_TOASTVALUE;
}

void zxmin_keep(Relation rel)
{
    ZAssert(zlock_holds_none() && !RecoveryInProgress());
    ZUndo *undo = zundo_for(rel);
    Oid relid = RelationGetRelid(rel);

    if (zxmin_baseline(undo, relid) != 0)
        return;
    if (is_full(&undo->meta))
        remove_dropped(undo);
    /* Writers must know first, so that all who do not have lower xids. */
    put_entry(undo, relid, 0);
    put_entry(undo, relid, use_up_xid());
}

void zxmin_forget(Relation rel)
{
    remove_entry(zundo_for(rel), RelationGetRelid(rel));
}
