/*
 * An out-of-line value as rows of the TOAST table, with their index entries.
 */
#include "row/toast_chunks.h"

#include "mvcc/insert.h"
#include "mvcc/modify.h"
#include "mvcc/overtaken.h"
#include "row/table.h"
#include "row/tuple.h"
#include "shared/dbstats.h"

#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/xact.h"
#include "utils/fmgroids.h"

#define CHUNK_SIZE ((int32)TOAST_MAX_CHUNK_SIZE)
#define CHUNKS_PER_INSERT EXTERN_TUPLES_PER_PAGE

typedef struct ToastTable {
    Relation rel;
    Relation *indexes;
    int nindexes;
    Relation valid_index;
} ToastTable;

static ToastTable open_indexes(Relation rel, LOCKMODE lock)
{
    ToastTable table = {.rel = rel};
    int valid = toast_open_indexes(rel, lock, &table.indexes, &table.nindexes);

    table.valid_index = table.indexes[valid];
    return table;
}

/* The locks stay until commit, so that REINDEX CONCURRENTLY waits for us. */
static void close_for_write(ToastTable *table)
{
    toast_close_indexes(table->indexes, table->nindexes, NoLock);
    table_close(table->rel, NoLock);
}

static SysScanDesc scan_chunks(ToastTable *table, Snapshot snapshot, Oid value, int32 first,
                               int32 last)
{
    ScanKeyData keys[3];

    ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    ScanKeyInit(&keys[1], 2, BTGreaterEqualStrategyNumber, F_INT4GE, Int32GetDatum(first));
    ScanKeyInit(&keys[2], 2, BTLessEqualStrategyNumber, F_INT4LE, Int32GetDatum(last));
    return systable_beginscan_ordered(table->rel, table->valid_index, snapshot, 3, keys);
}

static bool next_chunk(SysScanDesc scan)
{
    CHECK_FOR_INTERRUPTS();
    return index_getnext_slot(scan->iscan, ForwardScanDirection, scan->slot);
}

static bool value_exists(ToastTable *table, Oid value)
{
    SysScanDesc scan = scan_chunks(table, SnapshotAny, value, 0, PG_INT32_MAX);
    bool found = next_chunk(scan);

    systable_endscan_ordered(scan);
    return found;
}

/* In a rewrite that keeps the TOAST table's OID, ids of the old table are still to be copied. */
static Oid new_value_id(ToastTable *table, Oid old_table)
{
    for (;;) {
        Oid value = GetNewObjectId();
        bool taken = value_exists(table, value);

        if (!taken && OidIsValid(old_table)) {
            ToastTable old = open_indexes(table_open(old_table, AccessShareLock), AccessShareLock);

            taken = value_exists(&old, value);
            close_for_write(&old);
        }
        if (!taken)
            return value;
    }
}

static ZImage form_chunk(ToastTable *table, Oid value, int32 number, const char *data, int32 len)
{
    union {
        struct varlena header;
        int32 alignment;
        char bytes[VARHDRSZ + CHUNK_SIZE];
    } chunk;
    Datum values[] = {ObjectIdGetDatum(value), Int32GetDatum(number), PointerGetDatum(&chunk)};

    SET_VARSIZE(&chunk, VARHDRSZ + len);
    memcpy(chunk.bytes + VARHDRSZ, data, len);
    return zimage_form(RelationGetDescr(table->rel), values, (bool[3]){false});
}

static void index_chunk(ToastTable *table, Oid value, int32 number, ItemPointer tid)
{
    Datum keys[] = {ObjectIdGetDatum(value), Int32GetDatum(number)};

    for (int i = 0; i < table->nindexes; i++) {
        Form_pg_index index = table->indexes[i]->rd_index;

        if (index->indisready)
            index_insert(table->indexes[i], keys, (bool[2]){false}, tid, table->rel,
                         index->indisunique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, NULL);
    }
}

static void write_chunks(ToastTable *table, Oid value, const char *data, int32 len, int options)
{
    CommandId cid = GetCurrentCommandId(true);
    ZImage images[CHUNKS_PER_INSERT];
    ItemPointerData tids[CHUNKS_PER_INSERT];
    ZInsert insert = {
        .images = images,
        .tids = tids,
        .skip_fsm = (options & TABLE_INSERT_SKIP_FSM) != 0,
        .frozen = (options & TABLE_INSERT_FROZEN) != 0,
    };

    for (int32 number = 0, done = 0; done < len; number += insert.count) {
        ZWriter writer = ztable_writer(table->rel, cid, NULL);

        CHECK_FOR_INTERRUPTS();
        for (insert.count = 0; insert.count < CHUNKS_PER_INSERT && done < len; insert.count++) {
            int32 size = Min(CHUNK_SIZE, len - done);

            images[insert.count] =
                form_chunk(table, value, number + insert.count, data + done, size);
            done += size;
        }
        zinsert(&writer, &insert);
        pgstat_count_heap_insert(table->rel, insert.count);
        for (int i = 0; i < insert.count; i++) {
            index_chunk(table, value, number + i, &tids[i]);
            pfree(unconstify(char *, images[i].data));
        }
    }
}

Datum ztoast_save_value(Relation rel, Datum value, const void *old_pointer, int options)
{
    ZAssert(OidIsValid(rel->rd_rel->reltoastrelid) && !VARATT_IS_EXTERNAL(DatumGetPointer(value)));
    ToastTable table =
        open_indexes(table_open(rel->rd_rel->reltoastrelid, RowExclusiveLock), RowExclusiveLock);
    const char *stored = DatumGetPointer(value);
    int32 len = VARSIZE_ANY_EXHDR(stored);
    struct varatt_external pointer = {
        .va_rawsize = len + VARHDRSZ,
        .va_extinfo = len,
        .va_toastrelid =
            OidIsValid(rel->rd_toastoid) ? rel->rd_toastoid : RelationGetRelid(table.rel),
    };

    if (VARATT_IS_COMPRESSED(stored)) {
        pointer.va_rawsize = (int32)VARDATA_COMPRESSED_GET_EXTSIZE(stored) + VARHDRSZ;
        VARATT_EXTERNAL_SET_SIZE_AND_COMPRESS_METHOD(
            pointer, len, VARDATA_COMPRESSED_GET_COMPRESS_METHOD(stored));
    }

    /* Several versions of a rewritten row may share a value, which then keeps its id. */
    if (OidIsValid(rel->rd_toastoid) && old_pointer && VARATT_IS_EXTERNAL_ONDISK(old_pointer)) {
        struct varatt_external old;

        VARATT_EXTERNAL_GET_POINTER(old, old_pointer);
        if (old.va_toastrelid == rel->rd_toastoid)
            pointer.va_valueid = old.va_valueid;
    }
    bool copied = OidIsValid(pointer.va_valueid) && value_exists(&table, pointer.va_valueid);

    if (!OidIsValid(pointer.va_valueid))
        pointer.va_valueid = new_value_id(&table, rel->rd_toastoid);
    if (!copied)
        write_chunks(&table, pointer.va_valueid, VARDATA_ANY(stored), len, options);
    close_for_write(&table);

    char *result = palloc(TOAST_POINTER_SIZE);

    SET_VARTAG_EXTERNAL(result, VARTAG_ONDISK);
    memcpy(VARDATA_EXTERNAL(result), &pointer, sizeof(pointer));
    return PointerGetDatum(result);
}

void ztoast_delete_value(Datum value)
{
    struct varatt_external pointer;
    SnapshotData storage;

    if (!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
        return;
    VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value));

    ToastTable table =
        open_indexes(table_open(pointer.va_toastrelid, RowExclusiveLock), RowExclusiveLock);
    SysScanDesc scan =
        scan_chunks(&table, compat_toast_snapshot(&storage), pointer.va_valueid, 0, PG_INT32_MAX);

    while (next_chunk(scan)) {
        ZWriter writer = ztable_writer(table.rel, GetCurrentCommandId(true), NULL);
        ZGrip grip = {.tid = scan->slot->tts_tid,
                      .cid = InvalidCommandId,
                      .mode = LockTupleExclusive,
                      .purpose = XLTW_Delete};

        /* We hold the lock on the row that owns the value, so nobody can be in the way. */
        if (zgrip_take(&writer, &grip) != TM_Ok)
            zheap_damaged(table.rel, grip.view.block, "a chunk of value %u is deleted already",
                          pointer.va_valueid);
        zmodify_delete(&writer, &grip, NULL);
        zgrip_release(&grip);
        pgstat_count_heap_delete(table.rel);
    }
    systable_endscan_ordered(scan);
    close_for_write(&table);
}

bool ztoast_value_is_whole(Datum value)
{
    struct varatt_external pointer;
    SnapshotData storage;

    VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value));
    int64 missing = VARATT_EXTERNAL_GET_EXTSIZE(pointer);
    ToastTable table =
        open_indexes(table_open(pointer.va_toastrelid, AccessShareLock), AccessShareLock);
    SysScanDesc scan =
        scan_chunks(&table, compat_toast_snapshot(&storage), pointer.va_valueid, 0, PG_INT32_MAX);

    while (next_chunk(scan))
        missing -= CHUNK_SIZE;
    systable_endscan_ordered(scan);
    toast_close_indexes(table.indexes, table.nindexes, AccessShareLock);
    table_close(table.rel, AccessShareLock);
    return missing <= 0;
}

void ztoast_fetch_slice(Relation rel, Oid value, int32 size, int32 offset, int32 len,
                        struct varlena *result)
{
    ZAssert(zlock_holds_none() && offset >= 0 && offset + len <= size);
    ToastTable table = open_indexes(rel, AccessShareLock);
    int32 last = (offset + len - 1) / CHUNK_SIZE;
    SnapshotData storage;
    SysScanDesc scan =
        scan_chunks(&table, compat_toast_snapshot(&storage), value, offset / CHUNK_SIZE, last);

    for (int32 number = offset / CHUNK_SIZE; number <= last; number++) {
        int32 start = number * CHUNK_SIZE;
        bool null = true;
        const char *chunk = NULL;

        if (next_chunk(scan) && DatumGetInt32(slot_getattr(scan->slot, 2, &null)) == number)
            chunk = DatumGetPointer(slot_getattr(scan->slot, 3, &null));
        if (chunk == NULL || null) {
            zovertaken_check_absence(zundo_for(rel), rel, table.valid_index);
            zdbstats_count(ZDB_CORRUPTION_ERRORS, 1);
            ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("missing chunk number %d for toast value %u in %s", number, value,
                           RelationGetRelationName(rel)));
        }
        if (VARATT_IS_EXTERNAL(chunk) || VARATT_IS_COMPRESSED(chunk) ||
            (int32)VARSIZE_ANY_EXHDR(chunk) != Min(CHUNK_SIZE, size - start))
            zheap_damaged(rel, ItemPointerGetBlockNumber(&scan->slot->tts_tid),
                          "chunk %d of value %u has the wrong size", number, value);

        int32 from = Max(start, offset);
        int32 to = Min(start + CHUNK_SIZE, offset + len);

        memcpy(VARDATA(result) + (from - offset), VARDATA_ANY(chunk) + (from - start), to - from);
    }
    systable_endscan_ordered(scan);
    toast_close_indexes(table.indexes, table.nindexes, AccessShareLock);
}
