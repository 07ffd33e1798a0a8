/*
 * Encoding of skips. docs/undo-format.md lists the fields.
 */
#include "undo/skip.h"

#include "shared/xid8.h"
#include "undo/link.h"

#define MAX_RANK 63

static char *bits_put(char *to, ZRowBits bits)
{
    to = blob_put(to, (const char *)bits.bytes, bits.count);
    return bits.count == 0 ? to : varint_put(to, bits.first);
}

static pg_attribute_always_inline ZRowBits cursor_bits(ZCursor *in)
{
    Size count;
    const char *bytes = cursor_blob(in, &count);
    uint64 first = count == 0 ? 0 : cursor_varint(in);

    in->bad |= first > ZROWSET_BYTES || first + count > ZROWSET_BYTES;
    return (ZRowBits){(const uint8 *)bytes, (int)first, (int)count};
}

Size zskip_encode(const ZUndoRecord *record, const ZSkip *skip, const ZSingle *singles,
                  int nsingles, char *to)
{
    ZAssert(skip->rank <= MAX_RANK && skip->count == (skip->rank == 0 ? 1 : 2));
    char *at = varint_put(to, skip->rank);

    for (const ZJump *jump = skip->jumps; jump < skip->jumps + skip->count; jump++) {
        ZAssert(jump->oldest < record->change && jump->lowest != 0);
        at = link_put(at, jump->to, record->xid);
        at = varint_put(at, record->change - jump->oldest);
        at = xid_put(at, jump->lowest, record->xid);
        at = bits_put(bits_put(at, jump->changed), jump->locked);
    }
    for (const ZSingle *single = singles; single < singles + nsingles; single++) {
        char entry[32];
        char *end =
            varint_put(link_put(entry, single->link, record->xid), record->change - single->change);

        at = blob_put(varint_put(at, single->offset), entry, end - entry);
    }
    ZAssert(at - to <= (ptrdiff_t)ZSKIP_MAX);
    return at - to;
}

bool zskip_decode(const ZUndoRecord *record, ZSkip *skip)
{
    if (record->skip_len == 0)
        return false;
    ZCursor in = cursor_over(record->skip, record->skip_len);
    uint64 rank = cursor_varint(&in);

    skip->rank = (int)rank;
    skip->count = rank == 0 ? 1 : 2;
    for (ZJump *jump = skip->jumps; jump < skip->jumps + skip->count; jump++) {
        jump->to = cursor_link(&in, record->xid);
        jump->oldest = record->change - cursor_varint(&in);
        jump->lowest = cursor_xid(&in, record->xid);
        jump->changed = cursor_bits(&in);
        jump->locked = cursor_bits(&in);
        in.bad |= jump->oldest >= record->change || !zxid_is_assigned(jump->lowest) ||
                  (jump->to.xid != 0 && !zxid_is_assigned(jump->to.xid));
    }
    skip->singles = in;
    return !in.bad && rank < MAX_RANK;
}

bool zskip_find_single(const ZUndoRecord *record, const ZSkip *skip, OffsetNumber offset,
                       ZSingle *single)
{
    for (ZCursor in = skip->singles; cursor_more(&in);) {
        bool is_it = cursor_varint(&in) == offset;
        Size len;
        const char *data = cursor_blob(&in, &len);

        if (!is_it)
            continue;
        ZCursor entry = cursor_over(data, len);

        single->offset = offset;
        single->link = cursor_link(&entry, record->xid);
        single->change = record->change - cursor_varint(&entry);
        return !entry.bad && single->change < record->change && zxid_is_assigned(single->link.xid);
    }
    return false;
}
