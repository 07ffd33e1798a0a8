/*
 * Building and decoding row images.
 */
#include "page/row.h"

#include "access/htup_details.h"
#include "access/tupmacs.h"
#include "port/pg_crc32c.h"
#include "utils/expandeddatum.h"
#include "utils/memutils.h"

void zrow_set_image_len(ZRow row, Size len)
{
    Size slack = row.space - ZROW_STATE_SIZE - len;
    char *end = row.data + row.space;

    ZAssert(ZROW_STATE_SIZE + len <= row.space);
    zrow_set_flag(row, ZROW_SLACK, slack > 0);
    if (slack == 0)
        return;

    memset(end - slack, 0, slack);
    end[-1] = (char)(slack < 0x80 ? slack : (slack & 0x7f) | 0x80);
    if (slack >= 0x80)
        end[-2] = (char)(slack >> 7);
}

uint32 zimage_seal(ZImage image)
{
    pg_crc32c crc;

    INIT_CRC32C(crc);
    COMP_CRC32C(crc, image.data, image.len);
    FIN_CRC32C(crc);
    return Max(crc, 1);
}

static inline bool can_pack(CompactAttribute *att, const char *value)
{
    return compat_is_packable(att) && VARATT_CAN_MAKE_SHORT(value);
}

static inline bool has_nulls(int natts, const bool *nulls)
{
    for (int i = 0; i < natts; i++)
        if (nulls[i])
            return true;
    return false;
}

static Size variable_size(CompactAttribute *att, Datum datum)
{
    const char *value = DatumGetPointer(datum);

    if (att->attlen == -2)
        return strlen(value) + 1;
    if (VARATT_IS_EXTERNAL_EXPANDED(value))
        return EOH_get_flat_size(DatumGetEOHP(datum));
    return can_pack(att, value) ? VARATT_CONVERTED_SHORT_SIZE(value) : VARSIZE_ANY(value);
}

Size zimage_size(TupleDesc desc, const Datum *values, const bool *nulls)
{
    Size size = ZIMAGE_HEADER + (has_nulls(desc->natts, nulls) ? BITMAPLEN(desc->natts) : 0);

    for (int i = 0; i < desc->natts; i++) {
        CompactAttribute *att = TupleDescCompactAttr(desc, i);

        if (!nulls[i])
            size += att->attlen > 0 ? (Size)att->attlen : variable_size(att, values[i]);
    }
    return size;
}

static inline void store_by_value(char *to, Datum value, int len)
{
    int32 four = DatumGetInt32(value);

    if (len == 4)
        memcpy(to, &four, 4);
    else if (len == sizeof(Datum))
        memcpy(to, &value, sizeof(Datum));
    else if (len == 2)
        store_u16(to, DatumGetUInt16(value));
    else
        *to = DatumGetChar(value);
}

static void store_by_reference(char *to, CompactAttribute *att, Datum datum, Size size)
{
    const char *value = DatumGetPointer(datum);

    if (att->attlen == -1 && VARATT_IS_EXTERNAL_EXPANDED(value)) {
        /* Flattening wants aligned memory. */
        char *flat = palloc(size);

        EOH_flatten_into(DatumGetEOHP(datum), flat, size);
        memcpy(to, flat, size);
        pfree(flat);
    } else if (att->attlen == -1 && can_pack(att, value)) {
        SET_VARSIZE_SHORT(to, size);
        memcpy(to + 1, VARDATA(value), size - 1);
    } else {
        memcpy(to, value, size);
    }
}

static void store_bitmap(bits8 *to, int natts, const bool *nulls)
{
    memset(to, 0, BITMAPLEN(natts));
    for (int i = 0; i < natts; i++)
        if (!nulls[i])
            to[i / 8] |= 1 << (i % 8);
}

Size zimage_fill(TupleDesc desc, const Datum *values, const bool *nulls, char *to, Size room)
{
    ZAssert(desc->natts <= ZIMAGE_NATTS_MASK);
    int natts = desc->natts;
    bool bitmap = has_nulls(natts, nulls);
    uint16 info = natts | (bitmap ? ZIMAGE_HAS_NULLS : 0);
    Size len = ZIMAGE_HEADER + (bitmap ? BITMAPLEN(natts) : 0);

    if (len > room)
        return 0;
    if (bitmap)
        store_bitmap((bits8 *)to + ZIMAGE_HEADER, natts, nulls);

    for (int i = 0; i < natts; i++) {
        CompactAttribute *att = TupleDescCompactAttr(desc, i);

        if (nulls[i])
            continue;
        Size size = att->attlen > 0 ? (Size)att->attlen : variable_size(att, values[i]);

        if (unlikely(size > room - len))
            return 0;
        if (att->attbyval) {
            store_by_value(to + len, values[i], att->attlen);
        } else {
            store_by_reference(to + len, att, values[i], size);
            if (att->attlen == -1 && VARATT_IS_EXTERNAL(to + len))
                info |= ZIMAGE_HAS_EXTERNAL;
        }
        len += size;
    }
    store_u16(to, info);
    return len;
}

ZImage zimage_form(TupleDesc desc, const Datum *values, const bool *nulls)
{
    Size len = zimage_size(desc, values, nulls);
    char *data = palloc(len);

    return (ZImage){data, zimage_fill(desc, values, nulls, data, len)};
}

static Size pointer_size(const ZDeform *state, const char *at, Size left)
{
    struct varatt_external pointer;

    if (!state->stored)
        return VARSIZE_EXTERNAL(at);
    if (left < TOAST_POINTER_SIZE || VARTAG_EXTERNAL(at) != VARTAG_ONDISK)
        return SIZE_MAX;
    VARATT_EXTERNAL_GET_POINTER(pointer, at);
    bool sound = OidIsValid(pointer.va_toastrelid) && pointer.va_toastrelid == state->toast_table &&
                 pointer.va_rawsize >= VARHDRSZ && AllocSizeIsValid(pointer.va_rawsize) &&
                 VARATT_EXTERNAL_GET_EXTSIZE(pointer) <= (uint32)pointer.va_rawsize - VARHDRSZ &&
                 VARATT_EXTERNAL_GET_COMPRESS_METHOD(pointer) < TOAST_INVALID_COMPRESSION_ID &&
                 (!VARATT_EXTERNAL_IS_COMPRESSED(pointer) ||
                  VARATT_EXTERNAL_GET_EXTSIZE(pointer) > VARHDRSZ);

    return sound ? TOAST_POINTER_SIZE : SIZE_MAX;
}

/* The stored length of a variable-length value, or more than `left` if it is damaged. */
static inline Size stored_size(const ZDeform *state, int attlen, const char *at, Size left)
{
    union {
        varattrib_4b value;
        char bytes[VARHDRSZ_COMPRESSED];
    } header;

    if (attlen == -2)
        return strnlen(at, left) + 1;
    if (left < 1)
        return SIZE_MAX;
    if (VARATT_IS_1B_E(at))
        return pointer_size(state, at, left);
    if (VARATT_IS_1B(at))
        return VARSIZE_1B(at);
    if (left < VARHDRSZ)
        return SIZE_MAX;
    memcpy(header.bytes, at, VARHDRSZ);
    if (!VARATT_IS_4B_C(&header))
        return VARSIZE_4B(&header) >= VARHDRSZ ? VARSIZE_4B(&header) : SIZE_MAX;
    if (left < VARHDRSZ_COMPRESSED || VARSIZE_4B(&header) < VARHDRSZ_COMPRESSED)
        return SIZE_MAX;
    memcpy(header.bytes, at, VARHDRSZ_COMPRESSED);
    return VARDATA_COMPRESSED_GET_COMPRESS_METHOD(&header) < TOAST_INVALID_COMPRESSION_ID
               ? VARSIZE_4B(&header)
               : SIZE_MAX;
}

static const char *spill(ZDeform *state, const char *value, Size size)
{
    /* Sized for the whole image at once, because values already returned must not move. */
    Size most = state->image.len + (Size)zimage_natts(state->image) * MAXIMUM_ALIGNOF;

    if (state->spill_size < most) {
        ZAssert(state->spill_used == 0);
        char *larger = MemoryContextAllocHuge(state->context, most);

        if (state->spill)
            pfree(state->spill);
        state->spill = larger;
        state->spill_size = most;
    }
    ZAssert(state->spill_used + size <= state->spill_size);
    char *copy = state->spill + state->spill_used;

    state->spill_used += MAXALIGN(size);
    return memcpy(copy, value, size);
}

bool zdeform_upto(ZDeform *state, TupleDesc desc, int natts, Datum *values, bool *nulls)
{
    ZAssert(natts <= desc->natts);
    const char *data = state->image.data;
    Size len = state->image.len;
    int stored = zimage_natts(state->image);
    bool bitmap = (load_u16(data) & ZIMAGE_HAS_NULLS) != 0;
    Size offset = state->offset;
    int i = state->natts;

    if (offset == 0)
        offset = ZIMAGE_HEADER + (bitmap ? BITMAPLEN(stored) : 0);
    if (unlikely(offset > len))
        return false;

    for (natts = Min(natts, stored); i < natts; i++) {
        CompactAttribute *att = TupleDescCompactAttr(desc, i);
        const char *at = data + offset;

        nulls[i] = bitmap && att_isnull(i, (const bits8 *)data + ZIMAGE_HEADER);
        if (nulls[i]) {
            values[i] = (Datum)0;
            continue;
        }
        Size size =
            att->attlen > 0 ? (Size)att->attlen : stored_size(state, att->attlen, at, len - offset);

        if (unlikely(size > len - offset))
            return false;
        offset += size;

        if (att->attbyval)
            values[i] = load_by_value(at, att->attlen);
        else if ((att->attlen == -1 && VARATT_IS_1B(at)) ||
                 compat_align(att, (uintptr_t)at) == (uintptr_t)at)
            values[i] = PointerGetDatum(at);
        else
            values[i] = PointerGetDatum(spill(state, at, size));
    }
    state->natts = i;
    state->offset = offset;
    return true;
}
