/*
 * A patch is a list of splices in ascending order. Each is: bytes to skip; bytes to insert, times
 * two, plus one if another number of bytes is removed; that number, if so; the inserted bytes.
 */
#include "page/patch.h"

#include "page/varint.h"

/* A splice costs two or three bytes, so a shorter run of equal bytes is cheaper to repeat. */
#define MIN_GAP 4

typedef struct Splice {
    Size skip;
    Size removed;
    Size inserted;
    const char *bytes;
} Splice;

static void add_splice(ZPatch *patch, Size skip, Size removed, const char *bytes, Size inserted)
{
    char *to = varint_put(patch->data + patch->len, skip);

    to = varint_put(to, inserted * 2 + (removed != inserted));
    if (removed != inserted)
        to = varint_put(to, removed);
    memcpy(to, bytes, inserted);
    patch->len = to + inserted - patch->data;
}

static inline Splice next_splice(ZCursor *in)
{
    Splice splice = {.skip = cursor_varint(in)};
    uint64 code = cursor_varint(in);

    splice.inserted = code / 2;
    splice.removed = (code & 1) ? cursor_varint(in) : splice.inserted;
    splice.bytes = cursor_bytes(in, &splice.inserted);
    return splice;
}

static inline Size first_difference(const char *a, const char *b, Size at, Size end)
{
    while (at + 8 <= end && memcmp(a + at, b + at, 8) == 0)
        at += 8;
    while (at < end && a[at] == b[at])
        at++;
    return at;
}

void zpatch_diff(ZImage from, ZImage to, ZPatch *forward, ZPatch *back)
{
    Size shorter = Min(from.len, to.len);
    Size start = first_difference(from.data, to.data, 0, shorter);

    forward->len = back->len = 0;

    if (from.len != to.len) {
        Size suffix = 0;

        while (start + suffix < shorter &&
               from.data[from.len - 1 - suffix] == to.data[to.len - 1 - suffix])
            suffix++;
        Size old_bytes = from.len - start - suffix;
        Size new_bytes = to.len - start - suffix;

        add_splice(forward, start, old_bytes, to.data + start, new_bytes);
        add_splice(back, start, new_bytes, from.data + start, old_bytes);
        return;
    }

    for (Size done = 0; start < shorter;) {
        Size end = start + 1;
        Size next;

        while ((next = first_difference(from.data, to.data, end, shorter)) < shorter &&
               next - end < MIN_GAP)
            end = next + 1;
        add_splice(forward, start - done, end - start, to.data + start, end - start);
        add_splice(back, start - done, end - start, from.data + start, end - start);
        done = end;
        start = next;
    }
}

int zpatch_result_len(const char *patch, Size patch_len, Size len)
{
    ZCursor in = cursor_over(patch, patch_len);
    Size left = len;

    while (cursor_more(&in)) {
        Splice splice = next_splice(&in);

        if (splice.skip > left || splice.removed > left - splice.skip)
            return -1;
        left -= splice.skip + splice.removed;
        /* Only the last splice may resize, so that the image never passes its final length. */
        if (splice.removed != splice.inserted && cursor_more(&in))
            return -1;
        len = len + splice.inserted - splice.removed;
    }
    return in.bad || len < ZIMAGE_HEADER ? -1 : (int)len;
}

void zpatch_apply(const char *patch, Size patch_len, char *image, Size len)
{
    ZCursor in = cursor_over(patch, patch_len);
    char *at = image;

    while (cursor_more(&in)) {
        Splice splice = next_splice(&in);

        at += splice.skip;
        if (splice.removed != splice.inserted)
            memmove(at + splice.inserted, at + splice.removed, image + len - at - splice.removed);
        memcpy(at, splice.bytes, splice.inserted);
        at += splice.inserted;
    }
}
