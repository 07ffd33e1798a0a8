/*
 * What an image may have beyond its values, which costs nothing in the rows that do not need it:
 * the xid that wrote it, and the generations of indexed columns that were changed in place.
 *
 *     values | xmin (4 bytes) | a word for each column, with its generation
 *
 * A full page has no room even for that. So the first generations of a single column lie in the
 * info word instead, if the table is narrow enough to leave it the bits.
 */
#ifndef ZHEAP_PAGE_TRAILER_H
#define ZHEAP_PAGE_TRAILER_H

#include "page/row.h"

#define ZTRAILER_LAST_GENERATION 63
#define ZTRAILER_LAST_COLUMN 511
#define ZTRAILER_MAX_COLUMNS 16
#define ZTRAILER_MAX (sizeof(TransactionId) + ZTRAILER_MAX_COLUMNS * sizeof(uint16))

typedef struct ZGeneration {
    AttrNumber column;
    uint16 number;
} ZGeneration;

typedef struct ZTrailer {
    TransactionId xmin; /* invalid if it has none */
    int count;
    ZGeneration generations[ZTRAILER_MAX_COLUMNS];
} ZTrailer;

/* A set of the columns that can have a generation. */
typedef struct ZColumnSet {
    uint64 words[(ZTRAILER_LAST_COLUMN + 1) / 64];
} ZColumnSet;

static inline void zcolumns_add(ZColumnSet *set, AttrNumber column)
{
    ZAssert(column >= 1 && column <= ZTRAILER_LAST_COLUMN);
    set->words[column / 64] |= UINT64CONST(1) << column % 64;
}

static inline bool zcolumns_has(const ZColumnSet *set, AttrNumber column)
{
    return column <= ZTRAILER_LAST_COLUMN && (set->words[column / 64] >> column % 64 & 1);
}

static inline bool zcolumns_meet(const ZColumnSet *a, const ZColumnSet *b)
{
    uint64 common = 0;

    for (Size i = 0; i < lengthof(a->words); i++)
        common |= a->words[i] & b->words[i];
    return common != 0;
}

static inline bool zcolumns_cover(const ZColumnSet *set, const ZColumnSet *part)
{
    uint64 beyond = 0;

    for (Size i = 0; i < lengthof(set->words); i++)
        beyond |= part->words[i] & ~set->words[i];
    return beyond == 0;
}

extern Size ztrailer_decode(ZImage image, ZTrailer *trailer);

/* Returns the image's length without the trailer. A damaged one leaves no room for values. */
static inline Size ztrailer_read(ZImage image, ZTrailer *trailer)
{
    if (unlikely(!zimage_is_bare(image)))
        return ztrailer_decode(image, trailer);
    trailer->xmin = InvalidTransactionId;
    trailer->count = 0;
    return image.len;
}

/* The null bitmap and the values. */
static inline ZImage zimage_body(ZImage image)
{
    ZTrailer unused;

    return (ZImage){image.data + ZIMAGE_HEADER, ztrailer_read(image, &unused) - ZIMAGE_HEADER};
}

/* The info word that the image would have without its trailer. */
static inline uint16 zimage_bare_info(ZImage image)
{
    return (load_u16(image.data) & (ZIMAGE_HAS_NULLS | ZIMAGE_HAS_EXTERNAL)) | zimage_natts(image);
}

static inline bool zimage_has_same_values(ZImage a, ZImage b)
{
    return zimage_bare_info(a) == zimage_bare_info(b) &&
           zimage_equals(zimage_body(a), zimage_body(b));
}

/* The highest generation of these columns; with NULL, of the row. */
static inline int ztrailer_generation(const ZTrailer *trailer, const ZColumnSet *columns)
{
    int highest = 0;

    for (int i = 0; i < trailer->count; i++)
        if (columns == NULL || zcolumns_has(columns, trailer->generations[i].column))
            highest = Max(highest, trailer->generations[i].number);
    return highest;
}

static inline int zimage_generation(ZImage image, const ZColumnSet *columns)
{
    ZTrailer trailer;

    ztrailer_read(image, &trailer);
    return ztrailer_generation(&trailer, columns);
}

/* Gives the columns the row's next generation. Returns false if there is none, or no room. */
extern bool ztrailer_renew(ZTrailer *trailer, const ZColumnSet *columns);

/* Writes a bare image with a trailer to `to`, which needs ZTRAILER_MAX more bytes than that. */
extern ZImage ztrailer_attach(ZImage bare, const ZTrailer *trailer, char *to);

#endif
