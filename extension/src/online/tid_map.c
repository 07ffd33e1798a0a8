/*
 * The map's two files: each block's TIDs, by offset, and a directory of where those lie.
 */
#include "online/tid_map.h"

#include "commands/tablespace.h"
#include "storage/buffile.h"

/* A list that has outgrown its place gets this much to spare, so that it seldom moves again. */
#define SPARE_TIDS 16

typedef struct Store {
    BufFile *file;
    uint64 position;
    uint64 length;
} Store;

typedef struct Place {
    uint64 position;
    uint64 count;
} Place;

struct ZTidMap {
    Store directory; /* a Place for each block */
    Store lists;

    /* One block is in memory. */
    BlockNumber block;
    Place place;
    uint64 count;
    ItemPointerData tids[ZPAGE_MAX_ROWS + SPARE_TIDS];
};

static void move_to(Store *store, uint64 position, Size len)
{
    ZAssert(position <= store->length);
    if (position != store->position && BufFileSeek(store->file, 0, (off_t)position, SEEK_SET) != 0)
        ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not seek in a temporary file"));
    store->position = position + len;
    store->length = Max(store->length, store->position);
}

static void write_at(Store *store, uint64 position, void *data, Size len)
{
    move_to(store, position, len);
    BufFileWrite(store->file, data, len);
}

static void read_at(Store *store, uint64 position, void *data, Size len)
{
    ZAssert(position + len <= store->length);
    move_to(store, position, len);
    if (BufFileRead(store->file, data, len) != len)
        ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not read from a temporary file"));
}

static void save_block(ZTidMap *map)
{
    uint64 entry = (uint64)map->block * sizeof(Place);

    if (map->count > map->place.count) {
        map->count += map->place.count > 0 ? SPARE_TIDS : 0;
        map->place = (Place){map->lists.length, map->count};
        while (map->directory.length < entry)
            write_at(&map->directory, map->directory.length, &(Place){0}, sizeof(Place));
        write_at(&map->directory, entry, &map->place, sizeof(Place));
    }
    ZAssert(map->count <= lengthof(map->tids));
    if (map->count > 0)
        write_at(&map->lists, map->place.position, map->tids, map->count * sizeof(ItemPointerData));
    memset(map->tids, 0, map->count * sizeof(ItemPointerData));
}

static void load_block(ZTidMap *map, BlockNumber block)
{
    uint64 entry = (uint64)block * sizeof(Place);

    map->block = block;
    map->place = (Place){0};
    if (entry < map->directory.length)
        read_at(&map->directory, entry, &map->place, sizeof(Place));
    map->count = map->place.count;
    if (map->count > 0)
        read_at(&map->lists, map->place.position, map->tids, map->count * sizeof(ItemPointerData));
}

static ItemPointer entry_of(ZTidMap *map, BlockNumber block, OffsetNumber offset)
{
    ZAssert(offset >= FirstOffsetNumber && offset <= ZPAGE_MAX_ROWS);
    if (block != map->block) {
        save_block(map);
        load_block(map, block);
    }
    map->count = Max(map->count, offset);
    return &map->tids[offset - 1];
}

ZTidMap *zmap_create(void)
{
    ZTidMap *map = palloc0(sizeof(ZTidMap));

    PrepareTempTablespaces();
    map->directory.file = BufFileCreateTemp(false);
    map->lists.file = BufFileCreateTemp(false);
    return map;
}

void zmap_free(ZTidMap *map)
{
    BufFileClose(map->directory.file);
    BufFileClose(map->lists.file);
    pfree(map);
}

/* These two checks stay in a release build: going on would lose or double a row. */
void zmap_put(ZTidMap *map, BlockNumber block, OffsetNumber offset, ItemPointerData copy)
{
    ItemPointer entry = entry_of(map, block, offset);

    if (ItemPointerIsValid(entry))
        elog(ERROR, "row (%u,%u) was copied twice", block, offset);
    *entry = copy;
}

ItemPointerData zmap_take(ZTidMap *map, BlockNumber block, OffsetNumber offset)
{
    ItemPointer entry = entry_of(map, block, offset);
    ItemPointerData copy = *entry;

    if (!ItemPointerIsValid(entry))
        elog(ERROR, "row (%u,%u) was never copied", block, offset);
    ItemPointerSetInvalid(entry);
    return copy;
}
