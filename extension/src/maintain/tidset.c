/*
 * The pages' bitmaps in one buffer, and a hash table that finds them.
 */
#include "maintain/tidset.h"

#include "common/hashfn.h"
#include "lib/stringinfo.h"

/* Followed by its bytes. */
typedef struct Bitmap {
    BlockNumber block;
    uint8 first;
    uint8 count;
    uint8 bytes[FLEXIBLE_ARRAY_MEMBER];
} Bitmap;

typedef struct Place {
    BlockNumber block;
    int position;
    char status;
} Place;

#define SH_PREFIX places
#define SH_ELEMENT_TYPE Place
#define SH_KEY_TYPE BlockNumber
#define SH_KEY block
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct ZTidSet {
    StringInfoData bitmaps;
    places_hash *places;

    /* An index often has a page's rows next to each other. */
    BlockNumber last_asked;
    ZRowBits last_rows;
};

ZTidSet *ztidset_create(void)
{
    ZTidSet *set = palloc0(sizeof(ZTidSet));

    initStringInfo(&set->bitmaps);
    set->places = places_create(CurrentMemoryContext, 64, NULL);
    set->last_asked = InvalidBlockNumber;
    return set;
}

static inline Bitmap *bitmap_at(const ZTidSet *set, int position)
{
    return (Bitmap *)(set->bitmaps.data + position);
}

static inline int space_of(int count)
{
    return (int)INTALIGN(offsetof(Bitmap, bytes) + count);
}

void ztidset_add(ZTidSet *set, BlockNumber block, const ZRowSet *rows)
{
    ZRowBits bits = zrowset_bits(rows);
    bool found;

    enlargeStringInfo(&set->bitmaps, space_of(bits.count));
    Bitmap *bitmap = bitmap_at(set, set->bitmaps.len);

    bitmap->block = block;
    bitmap->first = bits.first;
    bitmap->count = bits.count;
    memcpy(bitmap->bytes, bits.bytes, bits.count);
    places_insert(set->places, block, &found)->position = set->bitmaps.len;
    ZAssert(!found);
    set->bitmaps.len += space_of(bits.count);
    set->last_asked = InvalidBlockNumber;
}

bool ztidset_has(ZTidSet *set, ItemPointerData tid)
{
    BlockNumber block = ItemPointerGetBlockNumberNoCheck(&tid);

    if (block != set->last_asked) {
        const Place *place = places_lookup(set->places, block);
        const Bitmap *bitmap = place != NULL ? bitmap_at(set, place->position) : NULL;

        set->last_asked = block;
        set->last_rows = bitmap != NULL ? (ZRowBits){bitmap->bytes, bitmap->first, bitmap->count}
                                        : (ZRowBits){0};
    }
    return zrowbits_has(set->last_rows, tid.ip_posid);
}

void ztidset_remove(ZTidSet *set, ItemPointerData tid)
{
    ZAssert(ztidset_has(set, tid));
    Bitmap *bitmap =
        bitmap_at(set, places_lookup(set->places, ItemPointerGetBlockNumber(&tid))->position);

    bitmap->bytes[tid.ip_posid / 8 - bitmap->first] &= ~(1 << tid.ip_posid % 8);
}

bool ztidset_next(const ZTidSet *set, ZTidCursor *cursor)
{
    if (cursor->position == set->bitmaps.len) {
        *cursor = (ZTidCursor){InvalidBlockNumber, .position = cursor->position};
        return false;
    }
    const Bitmap *bitmap = bitmap_at(set, cursor->position);

    cursor->block = bitmap->block;
    cursor->rows = (ZRowBits){bitmap->bytes, bitmap->first, bitmap->count};
    cursor->position += space_of(bitmap->count);
    return true;
}

Size ztidset_size(const ZTidSet *set)
{
    return 2 * (Size)set->bitmaps.len + 4 * (Size)set->places->members * sizeof(Place);
}
