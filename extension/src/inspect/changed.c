/*
 * zheap.changed_blocks(). Every logged change stamps its pages with its LSN, so writers need track
 * nothing; the price is that this reads every page. Whatever is not logged counts as changed.
 */
#include "inspect/access.h"
#include "shared/damage.h"
#include "undo/store.h"
#include "undo/tables.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "utils/pg_lsn.h"

typedef struct Changes {
    ZResult result;
    XLogRecPtr since;
} Changes;

static void emit(Changes *changes, Relation rel, ForkNumber fork, BlockNumber first,
                 BlockNumber end)
{
    if (first == end)
        return;
    zresult_add(&changes->result, ObjectIdGetDatum(RelationGetRelid(rel)));
    zresult_add_text(&changes->result, forkNames[fork]);
    zresult_add(&changes->result, Int64GetDatum(first));
    zresult_add(&changes->result, Int64GetDatum(end - first));
    zresult_emit(&changes->result);
}

/* `undo` is given if `rel` is its file, which may shrink meanwhile. */
static void read_main_fork(Changes *changes, Relation rel, ZUndo *undo)
{
    BlockNumber nblocks = undo ? zundo_length(undo) : RelationGetNumberOfBlocks(rel);
    BlockNumber first = 0;
    BlockNumber block = 0;
    PGIOAlignedBlock copy;

    for (; block < nblocks; block++) {
        CHECK_FOR_INTERRUPTS();
        if (undo == NULL)
            zbuffer_copy(rel, block, &copy);
        else if (!zundo_copy_block(undo, block, &copy))
            break;

        /* A page that was built without WAL has an LSN of 0, or in GiST of 1. */
        if (PageGetLSN(copy.data) > 1 && PageGetLSN(copy.data) <= changes->since) {
            emit(changes, rel, MAIN_FORKNUM, first, block);
            first = block + 1;
        }
    }
    emit(changes, rel, MAIN_FORKNUM, first, block);
}

/* The two maps are small, and some of their changes leave the LSN alone. */
static void read_relation(Changes *changes, Relation rel, ZUndo *undo)
{
    for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++) {
        if (fork == MAIN_FORKNUM && RelationIsPermanent(rel))
            read_main_fork(changes, rel, undo);
        else if (smgrexists(RelationGetSmgr(rel), fork))
            emit(changes, rel, fork, 0, smgrnblocks(RelationGetSmgr(rel), fork));
    }
}

static void read_table(Changes *changes, Oid relid)
{
    Relation table = try_relation_open(relid, AccessShareLock);
    ListCell *cell;

    if (table == NULL)
        return;
    read_relation(changes, table, NULL);
    foreach (cell, RelationGetIndexList(table)) {
        Relation index = try_relation_open(lfirst_oid(cell), AccessShareLock);

        if (index != NULL) {
            read_relation(changes, index, NULL);
            relation_close(index, AccessShareLock);
        }
    }
    relation_close(table, AccessShareLock);
}

PG_FUNCTION_INFO_V1(zheap_changed_blocks);
Datum zheap_changed_blocks(PG_FUNCTION_ARGS)
{
    Changes changes = {zresult_begin(fcinfo), PG_GETARG_LSN(0)};
    XLogRecPtr end = RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetXLogInsertRecPtr();
    ListCell *cell;

    /* An LSN of another cluster would silently show too little. */
    if (changes.since > end)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("LSN %X/%X is beyond the end of this server's WAL, %X/%X",
                       LSN_FORMAT_ARGS(changes.since), LSN_FORMAT_ARGS(end)));

    foreach (cell, list_concat(ztables_list(RELPERSISTENCE_PERMANENT),
                               ztables_list(RELPERSISTENCE_UNLOGGED)))
        read_table(&changes, lfirst_oid(cell));
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        ZUndo *undo = zundo_open_locked(kind);

        read_relation(&changes, undo->file, undo);
    }
    return (Datum)0;
}
