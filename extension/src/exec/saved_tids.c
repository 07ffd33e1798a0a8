/*
 * The session's hashes of saved versions, in two generations so that the older can be dropped.
 */
#include "exec/saved_tids.h"

#include "mvcc/xid.h"
#include "page/trailer.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

/* Values that no image hashes to. */
#define UNKNOWN 0
#define SUPERSEDED 1

typedef struct SavedRow {
    uint32 hash;

    /*
     * A transaction of ours may change the row, read its ctid again, and then abort. `writer` is
     * that transaction, and `before` is the hash that the ctid names again if it does abort.
     */
    uint32 before;
    TransactionId writer;
} SavedRow;

typedef enum Keeper {
    KEPT_BY_CLIENT,
    KEPT_IN_TABLE
} Keeper;

/* By file, because a rewrite gives every ctid a new meaning. */
typedef struct PageKey {
    Oid relid;
    Oid file;
    Keeper keeper;
    BlockNumber block;
} PageKey;

typedef struct SavedPage {
    PageKey key;
    uint32 count;
    SavedRow *rows; /* by offset */
} SavedPage;

typedef struct Generation {
    MemoryContext memory;
    HTAB *pages; /* NULL while it is empty */
} Generation;

/* A file of which a keeper has been given any ctid. Its key has block 0. */
typedef struct SavedFile {
    PageKey key;
    BlockNumber first_forgotten; /* above the last, while nothing is forgotten */
    BlockNumber last_forgotten;
} SavedFile;

bool zsaved_in_use;

static MemoryContext memory;
static Generation generations[2]; /* the newer first */
static HTAB *files;

static HTAB *create_table(const char *name, Size entry_size, MemoryContext parent)
{
    HASHCTL control = {.keysize = sizeof(PageKey), .entrysize = entry_size, .hcxt = parent};

    return hash_create(name, 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static PageKey key_of(Relation rel, Keeper keeper, BlockNumber block)
{
    return (PageKey){RelationGetRelid(rel), rel->rd_locator.relNumber, keeper, block};
}

static SavedFile *file_of(PageKey key)
{
    key.block = 0;
    return zsaved_in_use ? hash_search(files, &key, HASH_FIND, NULL) : NULL;
}

static uint32 hash_of(ZImage image)
{
    ZImage body = zimage_body(image);
    uint32 hash = hash_bytes((const unsigned char *)body.data, (int)body.len);

    return Max(hash, SUPERSEDED + 1);
}

static void forget_older_half(void)
{
    HASH_SEQ_STATUS scan;
    const SavedPage *page;

    hash_seq_init(&scan, generations[1].pages);
    while ((page = hash_seq_search(&scan)) != NULL) {
        SavedFile *file = file_of(page->key);

        file->first_forgotten = Min(file->first_forgotten, page->key.block);
        file->last_forgotten = Max(file->last_forgotten, page->key.block);
    }
    MemoryContextDelete(generations[1].memory);
    generations[1] = (Generation){0};
}

/* Whether the generation has grown to this fraction of the limit. */
static bool takes_share(const Generation *generation, int fraction)
{
    return generation->pages != NULL && MemoryContextMemAllocated(generation->memory, true) >=
                                            (Size)maintenance_work_mem * 1024 / fraction;
}

/* The newer generation, with room for another page. */
static Generation *open_generation(void)
{
    Generation *newer = &generations[0];

    if (memory == NULL)
        memory = AllocSetContextCreate(TopMemoryContext, "zheap saved ctids", ALLOCSET_SMALL_SIZES);
    if (files == NULL)
        files = create_table("zheap files of ctids", sizeof(SavedFile), memory);
    zsaved_in_use = true;
    if (takes_share(newer, 2)) {
        if (generations[1].pages != NULL)
            forget_older_half();
        generations[1] = *newer;
        *newer = (Generation){0};
    }
    if (newer->pages == NULL) {
        newer->memory =
            AllocSetContextCreate(memory, "zheap saved ctids", 0, BLCKSZ, (Size)16 * BLCKSZ);
        newer->pages = create_table("zheap saved ctids", sizeof(SavedPage), newer->memory);
    }
    return newer;
}

static SavedRow *find(Relation rel, Keeper keeper, ItemPointerData tid)
{
    PageKey key = key_of(rel, keeper, ItemPointerGetBlockNumber(&tid));

    for (const Generation *in = generations; in < generations + lengthof(generations); in++) {
        const SavedPage *page = in->pages ? hash_search(in->pages, &key, HASH_FIND, NULL) : NULL;

        if (page != NULL && tid.ip_posid <= page->count &&
            page->rows[tid.ip_posid - 1].hash != UNKNOWN)
            return &page->rows[tid.ip_posid - 1];
    }
    return NULL;
}

static bool is_forgotten(Relation rel, Keeper keeper, ItemPointerData tid)
{
    const SavedFile *file = file_of(key_of(rel, keeper, 0));
    BlockNumber block = ItemPointerGetBlockNumber(&tid);

    return file != NULL && block >= file->first_forgotten && block <= file->last_forgotten;
}

static SavedPage *enter_page(const Generation *generation, PageKey key)
{
    bool found;
    SavedPage *page = hash_search(generation->pages, &key, HASH_ENTER, &found);

    if (found)
        return page;
    *page = (SavedPage){key};
    key.block = 0;
    SavedFile *file = hash_search(files, &key, HASH_ENTER, &found);

    if (!found)
        *file = (SavedFile){key, .first_forgotten = InvalidBlockNumber};
    return page;
}

static void store(Relation rel, Keeper keeper, ItemPointerData tid, SavedRow row)
{
    ZAssert(tid.ip_posid >= FirstOffsetNumber && tid.ip_posid <= ZPAGE_MAX_ROWS &&
            row.hash != UNKNOWN);
    const Generation *generation = open_generation();
    SavedPage *page = enter_page(generation, key_of(rel, keeper, ItemPointerGetBlockNumber(&tid)));

    if (tid.ip_posid > page->count) {
        Size size = pg_nextpower2_size_t(tid.ip_posid * sizeof(SavedRow));
        SavedRow *rows = MemoryContextAllocZero(generation->memory, size);

        if (page->rows != NULL) {
            memcpy(rows, page->rows, page->count * sizeof(SavedRow));
            pfree(page->rows);
        }
        page->rows = rows;
        page->count = size / sizeof(SavedRow);
    }
    page->rows[tid.ip_posid - 1] = row;
}

static bool has_aborted(const SavedRow *row)
{
    return TransactionIdIsValid(row->writer) &&
           zxid_status(zundo_open(ZUNDO_LOGGED, false), zxid_widen(row->writer)) == ZXID_ABORTED;
}

/* What the entry becomes when the ctid is to name the version with `hash`. */
static SavedRow renewed(const SavedRow *known, uint32 hash)
{
    TransactionId xid = GetCurrentTransactionIdIfAny();

    if (known == NULL)
        return (SavedRow){hash};
    /* Within one transaction, the version from before its first change is the one to keep. */
    if (known->hash == hash || TransactionIdIsCurrentTransactionId(known->writer))
        return (SavedRow){hash, known->before, known->writer};
    /* After an abort, it is the earlier version that the ctid has named since. */
    return (SavedRow){
        hash, TransactionIdIsValid(xid) && has_aborted(known) ? known->before : known->hash, xid};
}

static void keep(Relation rel, Keeper keeper, ItemPointerData tid, ZImage image, ZCtidShare share)
{
    const SavedRow *known = find(rel, keeper, tid);

    /*
     * An entry that exists, or may have, is always renewed. For min or max, all rows are kept
     * because any may be the one, but only while there is plenty of room.
     */
    if (share == ZCTIDS_ALL || known != NULL || is_forgotten(rel, keeper, tid) ||
        (share == ZCTIDS_FEW && !takes_share(&generations[0], 4)))
        store(rel, keeper, tid, renewed(known, hash_of(image)));
}

void zsaved_remember(Relation rel, ItemPointerData tid, ZImage image, ZCtidFlow flow)
{
    if (flow.stored != ZCTIDS_NONE)
        keep(rel, KEPT_IN_TABLE, tid, image, flow.stored);
    /* The client may read a stored ctid, and send it back as a constant. */
    if (flow.stored != ZCTIDS_NONE || flow.returned != ZCTIDS_NONE)
        keep(rel, KEPT_BY_CLIENT, tid, image, flow.returned);
}

void zsaved_refresh(Relation rel, ItemPointerData tid, ZImage image)
{
    keep(rel, KEPT_BY_CLIENT, tid, image, ZCTIDS_NONE);
}

void zsaved_replace(Relation rel, ItemPointerData tid, ZImage image)
{
    keep(rel, KEPT_BY_CLIENT, tid, image, ZCTIDS_NONE);
    keep(rel, KEPT_IN_TABLE, tid, image, ZCTIDS_NONE);
}

static bool names(const SavedRow *row, uint32 hash)
{
    return hash == row->hash || (hash == row->before && has_aborted(row));
}

static __attribute__((noreturn)) void refuse_to_guess(Relation rel, ItemPointerData tid,
                                                      bool forgotten)
{
    ereport(
        ERROR,
        errcode(forgotten ? ERRCODE_CONFIGURATION_LIMIT_EXCEEDED
                          : ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("cannot tell whether row (%u,%u) of zheap table \"%s\" has changed since its "
               "ctid was read",
               ItemPointerGetBlockNumber(&tid), tid.ip_posid, RelationGetRelationName(rel)),
        errdetail("%s", forgotten
                            ? "The session has read more ctids than it can remember."
                            : "The session has read the ctid of an earlier version, and this one "
                              "comes from a table that it has not filled."),
        errhint("%s",
                forgotten
                    ? "Read the ctid again, raise maintenance_work_mem, or find the row by a key."
                    : "Store the ctids in this session, or find the rows by a key."));
    pg_unreachable();
}

/* Returns NULL if the keeper was never given the ctid. */
static const SavedRow *look_up(Relation rel, Keeper keeper, ItemPointerData tid)
{
    const SavedRow *row = find(rel, keeper, tid);

    if (row == NULL && is_forgotten(rel, keeper, tid))
        refuse_to_guess(rel, tid, true);
    return row;
}

bool zsaved_matches(Relation rel, ItemPointerData tid, ZImage image, ZCtidSource source)
{
    bool has_stored = file_of(key_of(rel, KEPT_IN_TABLE, 0)) != NULL;
    const SavedRow *row =
        source == ZCTIDS_FROM_TABLE && has_stored ? NULL : look_up(rel, KEPT_BY_CLIENT, tid);

    if (row == NULL)
        row = look_up(rel, KEPT_IN_TABLE, tid);
    if (row == NULL || names(row, hash_of(image)))
        return true;
    /* The client may have put its outdated ctid there, or another session a current one. */
    if (source == ZCTIDS_FROM_TABLE && !has_stored)
        refuse_to_guess(rel, tid, false);
    return false;
}

void zsaved_supersede(Relation rel, ItemPointerData tid, ZImage image)
{
    for (Keeper keeper = KEPT_BY_CLIENT; keeper <= KEPT_IN_TABLE; keeper++) {
        SavedRow *row = find(rel, keeper, tid);

        if (row == NULL || !names(row, hash_of(image)))
            continue;
        /*
         * An entry can be restored for only one writer's abort. If an enclosing transaction is that
         * writer, it stays so, and the ctid goes on matching a version with equal values.
         */
        if (row->writer == GetCurrentTransactionId())
            row->hash = SUPERSEDED;
        else if (!TransactionIdIsCurrentTransactionId(row->writer))
            *row = (SavedRow){SUPERSEDED, hash_of(image), GetCurrentTransactionId()};
    }
}

void zsaved_forget_all(void)
{
    if (memory != NULL)
        MemoryContextReset(memory);
    generations[0] = generations[1] = (Generation){0};
    files = NULL;
    zsaved_in_use = false;
}
