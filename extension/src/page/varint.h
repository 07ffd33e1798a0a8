/*
 * Variable-length integers, seven bits to a byte, and a bounds-checked way to read them.
 */
#ifndef ZHEAP_PAGE_VARINT_H
#define ZHEAP_PAGE_VARINT_H

#include "check.h"

#define VARINT_MAX 10

/* A read past the end sets `bad` and yields zeroes, so callers check once, when done. */
typedef struct ZCursor {
    const char *at;
    const char *end;
    bool bad;
} ZCursor;

static inline char *varint_put(char *to, uint64 value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

static inline ZCursor cursor_over(const char *data, Size len)
{
    return (ZCursor){.at = data, .end = data + len};
}

static inline bool cursor_more(const ZCursor *in)
{
    return in->at < in->end && !in->bad;
}

static pg_attribute_always_inline uint64 cursor_varint(ZCursor *in)
{
    uint64 value = 0;

    if (likely(in->at < in->end && (uint8)*in->at < 0x80))
        return (uint8)*in->at++;
    for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8 byte = *in->at++;

        value |= (uint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->bad = true;
    return 0;
}

/* Steps over `*len` bytes and returns their start. Sets `*len` to 0 if they are not there. */
static inline const char *cursor_bytes(ZCursor *in, Size *len)
{
    const char *start = in->at;

    if (*len > (Size)(in->end - in->at)) {
        in->bad = true;
        *len = 0;
    }
    in->at += *len;
    return start;
}

/* Reads a length and that many bytes. */
static inline const char *cursor_blob(ZCursor *in, Size *len)
{
    *len = cursor_varint(in);
    return cursor_bytes(in, len);
}

static inline char *blob_put(char *to, const char *data, Size len)
{
    to = varint_put(to, len);
    if (len > 0)
        memcpy(to, data, len);
    return to + len;
}

#endif
