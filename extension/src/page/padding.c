/*
 * Finding the padding that a row would have on heap, and putting it in.
 */
#include "page/padding.h"

#include "page/trailer.h"

#include "access/htup_details.h"
#include "access/tupmacs.h"

StaticAssertDecl(MAXIMUM_ALIGNOF <= 8, "a length of padding has three bits");

static inline Size bitmap_len(ZImage image)
{
    return (load_u16(image.data) & ZIMAGE_HAS_NULLS) ? BITMAPLEN(zimage_natts(image)) : 0;
}

static inline Size value_len(const CompactAttribute *att, const char *value)
{
    varattrib_4b header;

    if (att->attlen != -1)
        return att->attlen > 0 ? (Size)att->attlen : strlen(value) + 1;
    if (VARATT_IS_1B(value))
        return VARSIZE_1B(value);
    return VARSIZE_4B(memcpy(&header, value, VARHDRSZ));
}

char *zpadding_put(char *to, TupleDesc desc, ZImage image)
{
    ZAssert(!zimage_has_external(image) && zimage_natts(image) == desc->natts);
    const bits8 *bitmap = bitmap_len(image) ? (const bits8 *)image.data + ZIMAGE_HEADER : NULL;
    const char *value = image.data + ZIMAGE_HEADER + bitmap_len(image);
    const char *copied = value;
    Size offset = 0;

    for (int i = 0; i < desc->natts; i++) {
        CompactAttribute *att = TupleDescCompactAttr(desc, i);

        if (bitmap != NULL && att_isnull(i, bitmap))
            continue;
        bool is_short = att->attlen == -1 && VARATT_IS_1B(value);
        Size padding = is_short ? 0 : compat_align(att, offset) - offset;
        Size len = value_len(att, value);

        if (padding > 0) {
            to = varint_put(to, (value - copied) * 8 + padding);
            copied = value;
        }
        offset += padding + len;
        value += len;
    }
    return varint_put(to, 0);
}

static inline uint64 next_step(ZCursor *lists)
{
    return cursor_more(lists) ? cursor_varint(lists) : 0;
}

static inline Size header_len(ZImage image)
{
    return MAXALIGN(SizeofHeapTupleHeader + bitmap_len(image));
}

Size zpadding_tuple_len(ZImage image, ZCursor lists)
{
    Size len = header_len(image) + zimage_body(image).len - bitmap_len(image);

    for (uint64 step; (step = next_step(&lists)) != 0;)
        len += step % 8;
    return len;
}

void zpadding_form_tuple(ZImage image, ZCursor *lists, HeapTupleHeader tuple)
{
    ZImage body = zimage_body(image);
    const char *from = body.data + bitmap_len(image);
    char *to = (char *)tuple + header_len(image);

    memset(tuple, 0, header_len(image));
    memcpy(tuple->t_bits, body.data, bitmap_len(image));
    HeapTupleHeaderSetNatts(tuple, zimage_natts(image));
    /* Without the flag for varying widths, readers would take a short cut that may be wrong. */
    tuple->t_infomask = HEAP_HASVARWIDTH | (bitmap_len(image) ? HEAP_HASNULL : 0);
    tuple->t_hoff = header_len(image);
    for (uint64 step; (step = next_step(lists)) != 0; from += step / 8, to += step / 8 + step % 8) {
        ZAssert(from + step / 8 <= body.data + body.len);
        memcpy(to, from, step / 8);
        memset(to + step / 8, 0, step % 8);
    }
    memcpy(to, from, body.data + body.len - from);
}
