/*
 * The row format. Nothing in a row is aligned.
 *
 *     state (2 bytes) | info (2 bytes) | null bitmap | values | trailer | slack
 *                     '-------------------- image --------------------'
 */
#ifndef ZHEAP_PAGE_ROW_H
#define ZHEAP_PAGE_ROW_H

#include "check.h"

#define ZROW_STATE_SIZE 2
#define ZIMAGE_HEADER 2
#define ZROW_HEADER (ZROW_STATE_SIZE + ZIMAGE_HEADER)

/* The state word. */
#define ZROW_STAMP_MASK 0x0fff /* low bits of the page's change number when last touched */
#define ZROW_DELETED 0x1000
#define ZROW_SLACK 0x2000       /* the last bytes give the length of unused space at the end */
#define ZROW_SPECULATIVE 0x4000 /* inserted by ON CONFLICT, and not yet confirmed */
#define ZROW_STALE 0x8000       /* indexes may have entries for other generations of it */

/* One of those was rolled back, so its number must not be used again. It is no speculative row. */
#define ZROW_BURNT (ZROW_STALE | ZROW_SPECULATIVE)

/* The info word. */
#define ZIMAGE_NATTS_MASK 0x07ff
#define ZIMAGE_HAS_NULLS 0x0800
#define ZIMAGE_HAS_EXTERNAL 0x1000

/* See page/trailer.h. An image with none of these is bare. */
#define ZIMAGE_HAS_GENERATIONS 0x2000
#define ZIMAGE_HAS_XMIN 0x4000
#define ZIMAGE_INLINE                                                                              \
    0x8000 /* one generation is in the info word, and takes the two bits above                     \
            */
#define ZIMAGE_TRAILER_BITS 0xe000
#define ZIMAGE_INLINE_COLUMNS 32

typedef struct ZImage {
    const char *data;
    Size len;
} ZImage;

/* The space that a line pointer gives a row, on a page or in a copy. */
typedef struct ZRow {
    char *data;
    Size space;
} ZRow;

static inline uint16 load_u16(const char *from)
{
    uint16 value;

    memcpy(&value, from, sizeof(value));
    return value;
}

static inline void store_u16(char *to, uint16 value)
{
    memcpy(to, &value, sizeof(value));
}

static inline uint16 zrow_state(ZRow row)
{
    return load_u16(row.data);
}

static inline bool zrow_is_deleted(ZRow row)
{
    return (zrow_state(row) & ZROW_DELETED) != 0;
}

static inline bool zrow_is_stale(ZRow row)
{
    return (zrow_state(row) & ZROW_STALE) != 0;
}

static inline bool zrow_is_burnt(ZRow row)
{
    return (zrow_state(row) & ZROW_BURNT) == ZROW_BURNT;
}

static inline bool zrow_is_speculative(ZRow row)
{
    return (zrow_state(row) & ZROW_BURNT) == ZROW_SPECULATIVE;
}

static inline void zrow_set_flag(ZRow row, uint16 flag, bool on)
{
    store_u16(row.data, on ? zrow_state(row) | flag : zrow_state(row) & ~flag);
}

static inline Size zrow_slack(ZRow row)
{
    if (!(zrow_state(row) & ZROW_SLACK))
        return 0;
    const uint8 *end = (const uint8 *)row.data + row.space;

    return end[-1] < 0x80 ? end[-1] : (end[-1] & 0x7f) | (Size)end[-2] << 7;
}

static inline ZImage zrow_image(ZRow row)
{
    return (ZImage){row.data + ZROW_STATE_SIZE, row.space - ZROW_STATE_SIZE - zrow_slack(row)};
}

static inline int zimage_natts(ZImage image)
{
    uint16 info = load_u16(image.data);

    return unlikely(info & ZIMAGE_INLINE) ? info % ZIMAGE_INLINE_COLUMNS + 1
                                          : info & ZIMAGE_NATTS_MASK;
}

static inline bool zimage_is_bare(ZImage image)
{
    return (load_u16(image.data) & ZIMAGE_TRAILER_BITS) == 0;
}

static inline bool zimage_has_external(ZImage image)
{
    return (load_u16(image.data) & ZIMAGE_HAS_EXTERNAL) != 0;
}

static inline bool zimage_equals(ZImage a, ZImage b)
{
    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static inline ZImage zimage_copy(ZImage image)
{
    return (ZImage){memcpy(palloc(image.len), image.data, image.len), image.len};
}

/* A checksum that is never 0. */
extern uint32 zimage_seal(ZImage image);

/* Declares that the image is `len` bytes long, and the rest of the row's space slack. */
extern void zrow_set_image_len(ZRow row, Size len);

extern Size zimage_size(TupleDesc desc, const Datum *values, const bool *nulls);
extern ZImage zimage_form(TupleDesc desc, const Datum *values, const bool *nulls);

/* Returns the image's length, or 0 if that is more than `room`. */
extern Size zimage_fill(TupleDesc desc, const Datum *values, const bool *nulls, char *to,
                        Size room);

/* Decodes an image column by column. */
typedef struct ZDeform {
    ZImage image;
    int natts;   /* columns done */
    Size offset; /* of the next value; 0 before the first */

    /* An image from a page may point only into its table's TOAST table, and never into memory. */
    bool stored;
    Oid toast_table;

    /* Aligned copies of by-reference values, which last until the next image. */
    MemoryContext context;
    char *spill;
    Size spill_size;
    Size spill_used;
} ZDeform;

static inline void zdeform_start(ZDeform *state, ZImage image)
{
    state->image = image;
    state->natts = 0;
    state->offset = 0;
    state->spill_used = 0;
    state->stored = false;
}

/* Call after zdeform_start. */
static inline void zdeform_distrust(ZDeform *state, Oid toast_table)
{
    state->stored = true;
    state->toast_table = toast_table;
}

static inline Datum load_by_value(const char *from, int len)
{
    int32 four;
    Datum wide;

    if (len == 4) {
        memcpy(&four, from, 4);
        return Int32GetDatum(four);
    }
    if (len == sizeof(Datum)) {
        memcpy(&wide, from, sizeof(Datum));
        return wide;
    }
    return len == 2 ? Int16GetDatum((int16)load_u16(from)) : CharGetDatum(*from);
}

/* Decodes the leading by-value columns of a bare image without NULLs. Returns whether that was all.
 */
static inline bool zdeform_quickly(ZDeform *state, TupleDesc desc, int natts, Datum *values,
                                   bool *nulls)
{
    const char *data = state->image.data;
    uint16 info = load_u16(data);
    Size offset = ZIMAGE_HEADER;
    int i = 0;

    if (state->offset != 0 || (info & ZIMAGE_HAS_NULLS) || natts > (info & ZIMAGE_NATTS_MASK))
        return false;
    for (; i < natts; i++) {
        const CompactAttribute *att = TupleDescCompactAttr(desc, i);

        if (!att->attbyval || offset + att->attlen > state->image.len)
            break;
        values[i] = load_by_value(data + offset, att->attlen);
        nulls[i] = false;
        offset += att->attlen;
    }
    state->natts = i;
    state->offset = offset;
    return i == natts;
}

/* Decodes up to column `natts`, or the image's last. Returns false if the image is damaged. */
extern bool zdeform_upto(ZDeform *state, TupleDesc desc, int natts, Datum *values, bool *nulls);

#endif
