/*
 * Making and applying patches.
 *
 * A patch is a list of splices in ascending order. Each is: bytes to skip; bytes to insert, times
 * two, plus one if another number of bytes is removed; that number, if so; the inserted bytes.
 */
#include "page/patch.h"

#include "page/trailer.h"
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
    ZAssert(to + inserted <= patch->data + ZPATCH_MAX);
    memcpy(to, bytes, inserted);
    patch->len = to + inserted - patch->data;
}

static pg_attribute_always_inline Splice next_splice(ZCursor *in)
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

typedef struct Diff {
    ZPatch *forward;
    ZPatch *back;
    Size skip; /* equal bytes since the last splice */
} Diff;

static inline void add_change(Diff *diff, const char *from, Size from_len, const char *to,
                              Size to_len)
{
    add_splice(diff->forward, diff->skip, from_len, to, to_len);
    add_splice(diff->back, diff->skip, to_len, from, from_len);
    diff->skip = 0;
}

/* Ranges of one length get a splice for each change, and others a single one. */
static inline void diff_range(Diff *diff, ZImage from, ZImage to)
{
    Size shorter = Min(from.len, to.len);
    Size start = first_difference(from.data, to.data, 0, shorter);

    diff->skip += start;
    if (from.len != to.len) {
        Size suffix = 0;

        while (start + suffix < shorter &&
               from.data[from.len - 1 - suffix] == to.data[to.len - 1 - suffix])
            suffix++;
        add_change(diff, from.data + start, from.len - start - suffix, to.data + start,
                   to.len - start - suffix);
        diff->skip = suffix;
        return;
    }
    while (start < shorter) {
        Size end = start + 1;
        Size next;

        while ((next = first_difference(from.data, to.data, end, shorter)) < shorter &&
               next - end < MIN_GAP)
            end = next + 1;
        add_change(diff, from.data + start, end - start, to.data + start, end - start);
        diff->skip = next - end;
        start = next;
    }
}

static ZImage trailer_after(ZImage image, ZImage body)
{
    return (ZImage){body.data + body.len, image.len - ZIMAGE_HEADER - body.len};
}

void zpatch_diff(ZImage from, ZImage to, ZPatch *forward, ZPatch *back)
{
    ZAssert(from.len < BLCKSZ && to.len < BLCKSZ);
    Diff diff = {forward, back};

    forward->len = back->len = 0;
    if (likely(zimage_is_bare(from) && zimage_is_bare(to))) {
        diff_range(&diff, from, to);
        return;
    }

    /* A single splice would run from the info word, or the changed value, to the trailer. */
    ZImage from_body = zimage_body(from);
    ZImage to_body = zimage_body(to);

    diff_range(&diff, (ZImage){from.data, ZIMAGE_HEADER}, (ZImage){to.data, ZIMAGE_HEADER});
    diff_range(&diff, from_body, to_body);
    diff_range(&diff, trailer_after(from, from_body), trailer_after(to, to_body));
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
        len = len + splice.inserted - splice.removed;
    }
    return in.bad || len < ZIMAGE_HEADER ? -1 : (int)len;
}

/* Works from a copy, because on the way the image might outgrow both its lengths. */
static pg_noinline void apply_rest(Splice splice, ZCursor in, char *at, Size left)
{
    char rest[BLCKSZ];
    const char *old = memcpy(rest, at, left);

    for (bool more = true; more;) {
        at = (char *)memcpy(at, splice.bytes, splice.inserted) + splice.inserted;
        old += splice.removed;
        more = cursor_more(&in);
        if (more)
            splice = next_splice(&in);
        Size equal = more ? splice.skip : (Size)(rest + left - old);

        at = (char *)memcpy(at, old, equal) + equal;
        old += equal;
    }
}

void zpatch_apply(const char *patch, Size patch_len, char *image, Size len)
{
    ZAssert(zpatch_result_len(patch, patch_len, len) >= 0);
    ZCursor in = cursor_over(patch, patch_len);
    char *at = image;

    while (cursor_more(&in)) {
        Splice splice = next_splice(&in);

        at += splice.skip;
        if (unlikely(splice.removed != splice.inserted && cursor_more(&in))) {
            apply_rest(splice, in, at, image + len - at);
            return;
        }
        if (splice.removed != splice.inserted)
            memmove(at + splice.inserted, at + splice.removed, image + len - at - splice.removed);
        memcpy(at, splice.bytes, splice.inserted);
        at += splice.inserted;
    }
}
