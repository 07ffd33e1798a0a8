/*
 * A hash table of rows for each table, each row with its list of old keys.
 *
 * A list is only ever cut at its old end, or dropped whole. So one that reaches back to a version
 * that was not stale has a key for every generation that an index may have.
 */
#include "maintain/old_keys.h"

#include "page/trailer.h"
#include "shared/key_log.h"

#include "utils/memutils.h"

typedef struct Row {
    ItemPointerData tid;
    bool is_kept;
    ZOldKey *newest;
} Row;

typedef struct Table {
    Oid relid;
    Oid file;
    MemoryContext memory;
    HTAB *rows;
} Table;

static MemoryContext memory;
static HTAB *tables;

static HTAB *create_hash(Size key_size, Size entry_size, MemoryContext parent)
{
    return hash_create("zheap old keys", 16,
                       &(HASHCTL){.keysize = key_size, .entrysize = entry_size, .hcxt = parent},
                       HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static Table *find_table(Oid relid)
{
    if (tables == NULL) {
        memory = AllocSetContextCreate(TopMemoryContext, "zheap old keys", ALLOCSET_SMALL_SIZES);
        tables = create_hash(sizeof(Oid), sizeof(Table), memory);
    }
    return hash_search(tables, &relid, HASH_FIND, NULL);
}

void zold_keys_forget_table(Oid relid)
{
    const Table *table = find_table(relid);

    if (table == NULL)
        return;
    MemoryContextDelete(table->memory);
    hash_search(tables, &relid, HASH_REMOVE, NULL);
}

static Table *enter_table(Oid relid, Oid file)
{
    Table *found = find_table(relid);

    if (found != NULL && found->file == file)
        return found;
    zold_keys_forget_table(relid);
    Table table = {relid, file,
                   AllocSetContextCreate(memory, "zheap table's keys", 0, 1024, (Size)64 * 1024)};

    table.rows = create_hash(sizeof(ItemPointerData), sizeof(Row), table.memory);
    return memcpy(hash_search(tables, &relid, HASH_ENTER, NULL), &table, sizeof(table));
}

static Row *find_row(Relation rel, ItemPointerData tid)
{
    const Table *table = find_table(RelationGetRelid(rel));

    return table != NULL && table->file == rel->rd_locator.relNumber
               ? hash_search(table->rows, &tid, HASH_FIND, NULL)
               : NULL;
}

static void free_keys(ZOldKey *key)
{
    for (ZOldKey *older; key != NULL; key = older) {
        older = key->older;
        pfree(key);
    }
}

static void add_key(Table *table, ItemPointerData tid, uint16 state, ZImage image)
{
    ZOldKey *key = MemoryContextAlloc(table->memory, offsetof(ZOldKey, image) + image.len);
    bool found;
    Row *row = hash_search(table->rows, &tid, HASH_ENTER, &found);

    key->older = found ? row->newest : NULL;
    key->state = state;
    key->len = image.len;
    memcpy(key->image, image.data, image.len);
    if (!(state & ZROW_STALE)) {
        free_keys(key->older);
        key->older = NULL;
    } else if (key->older != NULL &&
               zimage_generation(image, NULL) ==
                   zimage_generation(zold_key_image(key->older), NULL) &&
               (key->older->state & ZROW_STALE)) {
        /* The same version again, which would otherwise pile up from pass to pass. */
        ZOldKey *same = key->older;

        key->older = same->older;
        pfree(same);
    }
    row->newest = key;
    row->is_kept = true;
}

static void add_record(const ZKeyRecord *record, ZImage image)
{
    add_key(enter_table(record->relid, record->file), record->tid, record->state, image);
}

void zold_keys_add(Relation rel, ItemPointerData tid, ZRow row)
{
    ZAssert(zrow_is_deleted(row));
    add_key(enter_table(RelationGetRelid(rel), rel->rd_locator.relNumber), tid, zrow_state(row),
            zrow_image(row));
}

static void forget_ring(int ring)
{
    HASH_SEQ_STATUS scan;

    hash_seq_init(&scan, tables);
    for (const Table *table; (table = hash_seq_search(&scan)) != NULL;)
        if (zkey_log_ring(table->relid) == ring)
            zold_keys_forget_table(table->relid);
}

/* The table with the most keys is the likeliest to get a bulk pass anyway. */
static void forget_largest(void)
{
    const Table *largest = NULL;
    HASH_SEQ_STATUS scan;

    hash_seq_init(&scan, tables);
    for (const Table *table; (table = hash_seq_search(&scan)) != NULL;)
        if (largest == NULL ||
            hash_get_num_entries(table->rows) > hash_get_num_entries(largest->rows))
            largest = table;
    ZAssert(largest != NULL);
    zold_keys_forget_table(largest->relid);
}

void zold_keys_read_log(void)
{
    find_table(InvalidOid);
    for (int ring = 0; ring < ZKEY_LOG_RINGS; ring++)
        zkey_log_read(ring, add_record, forget_ring);
    while (hash_get_num_entries(tables) > 0 &&
           MemoryContextMemAllocated(memory, true) > (Size)maintenance_work_mem * 1024 / 2)
        forget_largest();
}

const ZOldKey *zold_keys_of(Relation rel, ItemPointerData tid)
{
    const Row *row = find_row(rel, tid);

    for (const ZOldKey *key = row != NULL ? row->newest : NULL; key != NULL; key = key->older) {
        /* Nobody has logged the key that was rolled back. */
        if ((key->state & ZROW_BURNT) == ZROW_BURNT)
            return NULL;
        if (!(key->state & ZROW_STALE))
            return row->newest;
        if (key->older != NULL && zimage_generation(zold_key_image(key->older), NULL) + 1 !=
                                      zimage_generation(zold_key_image(key), NULL))
            return NULL;
    }
    return NULL;
}

static void remove_row(const Table *table, const Row *row)
{
    free_keys(row->newest);
    hash_search(table->rows, &row->tid, HASH_REMOVE, NULL);
}

void zold_keys_forget_row(Relation rel, ItemPointerData tid)
{
    const Row *row = find_row(rel, tid);

    if (row != NULL)
        remove_row(find_table(RelationGetRelid(rel)), row);
}

void zold_keys_keep(Relation rel, ItemPointerData tid)
{
    Row *row = find_row(rel, tid);

    /* Without the log, nothing says whether the key is that of an earlier row with the TID. */
    if (!zkey_log_covers(rel))
        zold_keys_forget_row(rel, tid);
    else if (row != NULL)
        row->is_kept = true;
}

void zold_keys_end_pass(Oid relid)
{
    const Table *table = find_table(relid);
    HASH_SEQ_STATUS scan;

    if (table == NULL)
        return;
    hash_seq_init(&scan, table->rows);
    for (Row *row; (row = hash_seq_search(&scan)) != NULL;) {
        if (row->is_kept)
            row->is_kept = false;
        else
            remove_row(table, row);
    }
    if (hash_get_num_entries(table->rows) == 0)
        zold_keys_forget_table(relid);
}
