/*
 * Encoding of trailers. docs/page-format.md lists the fields.
 */
#include "page/trailer.h"

#include "port/pg_bitutils.h"

/* A column's word. They are read from the image's end. */
#define WORD_NUMBER_SHIFT 9
#define WORD_HAS_MORE 0x8000

/* The inline form: the columns less 1, the column less 1, and the generation less 1 in two parts.
 */
#define INLINE_COLUMN_SHIFT 5
#define INLINE_LOW_SHIFT 10
#define INLINE_HIGH_SHIFT 13
#define INLINE_LAST_GENERATION 8

Size ztrailer_decode(ZImage image, ZTrailer *trailer)
{
    uint16 info = load_u16(image.data);
    Size len = image.len;

    trailer->xmin = InvalidTransactionId;
    trailer->count = 0;
    if (info & ZIMAGE_INLINE) {
        trailer->generations[trailer->count++] =
            (ZGeneration){(AttrNumber)((info >> INLINE_COLUMN_SHIFT) % ZIMAGE_INLINE_COLUMNS + 1),
                          (info >> INLINE_HIGH_SHIFT & 3) * 2 + (info >> INLINE_LOW_SHIFT & 1) + 1};
        return len;
    }
    for (bool more = (info & ZIMAGE_HAS_GENERATIONS) != 0; more;) {
        if (len < ZIMAGE_HEADER + sizeof(uint16) || trailer->count == ZTRAILER_MAX_COLUMNS)
            return ZIMAGE_HEADER;
        len -= sizeof(uint16);
        uint16 word = load_u16(image.data + len);

        trailer->generations[trailer->count++] = (ZGeneration){
            word & ZTRAILER_LAST_COLUMN, word >> WORD_NUMBER_SHIFT & ZTRAILER_LAST_GENERATION};
        more = (word & WORD_HAS_MORE) != 0;
    }
    if (!(info & ZIMAGE_HAS_XMIN))
        return len;
    if (len < ZIMAGE_HEADER + sizeof(TransactionId))
        return ZIMAGE_HEADER;
    len -= sizeof(TransactionId);
    memcpy(&trailer->xmin, image.data + len, sizeof(TransactionId));
    return len;
}

bool ztrailer_renew(ZTrailer *trailer, const ZColumnSet *columns)
{
    int number = ztrailer_generation(trailer, NULL) + 1;

    if (number > ZTRAILER_LAST_GENERATION)
        return false;
    for (Size word = 0; word < lengthof(columns->words); word++) {
        for (uint64 bits = columns->words[word]; bits != 0; bits &= bits - 1) {
            AttrNumber column = (AttrNumber)(word * 64 + pg_rightmost_one_pos64(bits));
            int at = 0;

            while (at < trailer->count && trailer->generations[at].column != column)
                at++;
            if (at == ZTRAILER_MAX_COLUMNS)
                return false;
            trailer->generations[at] = (ZGeneration){column, number};
            trailer->count = Max(trailer->count, at + 1);
        }
    }
    return true;
}

static bool fits_inline(int natts, const ZTrailer *trailer)
{
    const ZGeneration *only = &trailer->generations[0];

    return trailer->count == 1 && !TransactionIdIsValid(trailer->xmin) && natts >= 1 &&
           natts <= ZIMAGE_INLINE_COLUMNS && only->column >= 1 && only->column <= natts &&
           only->number >= 1 && only->number <= INLINE_LAST_GENERATION;
}

ZImage ztrailer_attach(ZImage bare, const ZTrailer *trailer, char *to)
{
    ZAssert(zimage_is_bare(bare) && trailer->count <= ZTRAILER_MAX_COLUMNS);
    uint16 info = load_u16(bare.data);
    int natts = zimage_natts(bare);
    char *end = (char *)memcpy(to, bare.data, bare.len) + bare.len;

    if (fits_inline(natts, trailer)) {
        int number = trailer->generations[0].number - 1;

        store_u16(to, (info & ~ZIMAGE_NATTS_MASK) | ZIMAGE_INLINE | (natts - 1) |
                          (trailer->generations[0].column - 1) << INLINE_COLUMN_SHIFT |
                          number % 2 << INLINE_LOW_SHIFT | number / 2 << INLINE_HIGH_SHIFT);
        return (ZImage){to, bare.len};
    }
    if (TransactionIdIsValid(trailer->xmin)) {
        info |= ZIMAGE_HAS_XMIN;
        end = (char *)memcpy(end, &trailer->xmin, sizeof(TransactionId)) + sizeof(TransactionId);
    }
    for (int i = trailer->count - 1; i >= 0; i--, end += sizeof(uint16)) {
        info |= ZIMAGE_HAS_GENERATIONS;
        store_u16(end, trailer->generations[i].column |
                           trailer->generations[i].number << WORD_NUMBER_SHIFT |
                           (i < trailer->count - 1 ? WORD_HAS_MORE : 0));
    }
    store_u16(to, info);
    return (ZImage){to, end - to};
}
