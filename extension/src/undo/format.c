/*
 * Encoding of undo pages and records. docs/undo-format.md lists the fields.
 */
#include "undo/format.h"

#include "undo/link.h"

#include "port/pg_crc32c.h"

/* A record's first number. Higher bits are spare. */
#define KIND_OP_MASK 0x07
#define KIND_SEALED_UPDATE 6 /* in place of the operation */
#define KIND_MODE_SHIFT 3
#define KIND_SHORT 0x20
#define KIND_FRESH 0x40
#define KIND_SPECULATIVE 0x80
#define KIND_SKIP 0x100
#define KIND_PAST 0x200

#define MODE_MASK 0x03
#define SUMMARY_HAS_CHANGE 0x04
#define SUMMARY_FIRST 0x08

void zundo_page_init(Page page, ZUndoPageKind kind, ZXid birth)
{
    PageInit(page, BLCKSZ, sizeof(ZUndoTail));
    *zundo_tail(page) = (ZUndoTail){
        .birth = birth,
        .newest = birth,
        .kind = kind,
        .version = ZUNDO_VERSION,
        .magic = ZUNDO_MAGIC,
    };
}

static inline bool is_known_version(const ZUndoTail *tail)
{
    return tail->version >= 1 && tail->version <= ZUNDO_VERSION;
}

bool zundo_page_is(Page page, ZUndoPageKind kind)
{
    PageHeader header = (PageHeader)page;
    ZUndoTail *tail = zundo_tail(page);

    return tail->magic == ZUNDO_MAGIC && is_known_version(tail) && tail->kind == kind &&
           header->pd_lower >= SizeOfPageHeaderData && header->pd_lower <= header->pd_upper &&
           header->pd_upper <= BLCKSZ - sizeof(ZUndoTail);
}

#define META_FIELDS offsetof(ZUndoMeta, fences)

StaticAssertDecl(offsetof(ZUndoMeta, nxmin_tables) + sizeof(ZXminTable) <= ZUNDO_CAPACITY &&
                     sizeof(ZXminTable) == sizeof(ZPageRange),
                 "the meta page holds its lists");

static pg_crc32c meta_crc(Page page)
{
    pg_crc32c crc;

    INIT_CRC32C(crc);
    COMP_CRC32C(crc, PageGetContents(page), zundo_used(page));
    COMP_CRC32C(crc, &zundo_tail(page)->kind, sizeof(ZUndoTail) - offsetof(ZUndoTail, kind));
    FIN_CRC32C(crc);
    return crc;
}

static void meta_add(Page page, const void *data, Size len)
{
    memcpy(page + ((PageHeader)page)->pd_lower, data, len);
    ((PageHeader)page)->pd_lower += len;
    zundo_tail(page)->crc = meta_crc(page);
}

void zundo_meta_restore(Page page, const char *contents, Size len)
{
    zundo_page_init(page, ZUNDO_META, 0);
    meta_add(page, contents, len);
}

void zundo_meta_write(Page page, const ZUndoMeta *meta)
{
    ZAssert(meta->nfences <= lengthof(meta->fences) && meta->nranges <= lengthof(meta->ranges));
    zundo_meta_restore(page, (const char *)meta, META_FIELDS + meta->nfences * sizeof(ZFence));
    meta_add(page, meta->ranges, meta->nranges * sizeof(ZPageRange));
    meta_add(page, meta->xmin_tables, meta->nxmin_tables * sizeof(ZXminTable));
}

ZMetaState zundo_meta_read(Page page, ZUndoMeta *meta)
{
    const char *contents = PageGetContents(page);

    if (zundo_used(page) > ZUNDO_CAPACITY || meta_crc(page) != zundo_tail(page)->crc)
        return ZMETA_DAMAGED;
    if (!is_known_version(zundo_tail(page)))
        return ZMETA_UNKNOWN_VERSION;

    Size fences = load_u16(contents + offsetof(ZUndoMeta, nfences)) * sizeof(ZFence);
    Size ranges = load_u16(contents + offsetof(ZUndoMeta, nranges)) * sizeof(ZPageRange);
    Size tables = zundo_used(page) - (META_FIELDS + fences + ranges);

    if (fences > sizeof(meta->fences) || ranges > sizeof(meta->ranges) ||
        tables > sizeof(meta->xmin_tables) || tables % sizeof(ZXminTable) != 0)
        return ZMETA_DAMAGED;
    memcpy(meta, contents, META_FIELDS + fences);
    memcpy(meta->ranges, contents + META_FIELDS + fences, ranges);
    memcpy(meta->xmin_tables, contents + META_FIELDS + fences + ranges, tables);
    meta->nxmin_tables = (int)(tables / sizeof(ZXminTable));
    return ZMETA_SOUND;
}

static inline uint64 op_code(const ZUndoRecord *record)
{
    return record->seal != 0 ? KIND_SEALED_UPDATE : record->op;
}

Size zundo_encode(const ZUndoRecord *record, int distance, char *to)
{
    ZAssert(record->top != 0 && record->top <= record->xid);
    ZAssert(distance == 0 || !record->first);
    ZAssert(record->op == ZOP_INSERT || record->count == 1);
    ZAssert(record->op == ZOP_UPDATE || record->seal == 0);
    char *at = varint_put(
        to, op_code(record) | record->mode << KIND_MODE_SHIFT | (distance ? KIND_SHORT : 0) |
                (record->fresh ? KIND_FRESH : 0) | (record->speculative ? KIND_SPECULATIVE : 0) |
                (record->skip_len ? KIND_SKIP : 0) | (record->past.xid ? KIND_PAST : 0));

    at = varint_put(at, record->offset);
    if (distance) {
        at = varint_put(at, distance);
    } else {
        at = varint_put(at, record->xid);
        at = varint_put(at, record->xid - record->top);
        at = varint_put(at, record->cid);
        at = varint_put(at, record->tablespace);
        at = varint_put(at, record->file);
        at = varint_put(at, record->block);
        at = varint_put(at, record->change);
        at = varint_put(at, record->strongest | (record->has_change ? SUMMARY_HAS_CHANGE : 0) |
                                (record->first ? SUMMARY_FIRST : 0));
        at = link_put(at, record->prev, record->xid);
        if (!record->first) {
            at = varint_put(at, record->max_cid);
            at = varint_put(at, record->change - record->xact_since);
            at = varint_put(at, record->change - record->cid_since);
            at = link_put(at, record->occupant, record->xid);
        }
    }
    if (record->past.xid != 0) {
        at = xid_put(at, record->past.xid, record->xid);
        at = varint_put(varint_put(at, record->past.xid - record->past.top), record->past.cid);
    }
    if (record->skip_len > 0)
        at = blob_put(at, record->skip, record->skip_len);
    if (record->seal != 0)
        at = (char *)memcpy(at, &record->seal, sizeof(uint32)) + sizeof(uint32);
    ZAssert(at - to - record->skip_len + sizeof(uint16) <= ZUNDO_MAX_HEADER);

    if (record->payload_len > 0)
        memcpy(at, record->payload, record->payload_len);
    at += record->payload_len;
    /* Fixed in size and place, because it grows after the record is written. */
    if (record->op == ZOP_INSERT) {
        store_u16(at, record->count);
        at += sizeof(uint16);
    }
    return at - to;
}

bool zundo_can_follow(const ZUndoRecord *last, const ZUndoRecord *record)
{
    return !record->first && record->xid == last->xid && record->cid == last->cid &&
           record->change == last->change + 1 && record->file == last->file &&
           record->tablespace == last->tablespace && record->block == last->block &&
           record->has_change == last->has_change && record->strongest == last->strongest &&
           record->max_cid == last->max_cid && record->cid_since == last->cid_since;
}

static inline ZCursor record_bytes(Page page, int recno)
{
    const uint16 *starts = (const uint16 *)PageGetContents(page);
    Size limit = BLCKSZ - sizeof(ZUndoTail);

    if (recno < 1 || recno > zundo_nrecords(page))
        return (ZCursor){.bad = true};
    Size start = starts[recno - 1];
    Size end = recno == 1 ? limit : starts[recno - 2];

    if (start >= end || end > limit)
        return (ZCursor){.bad = true};
    return cursor_over(page + start, end - start);
}

Size zundo_record_space(Page page, int recno)
{
    ZCursor in = record_bytes(page, recno);

    return in.bad ? 0 : in.end - in.at + sizeof(uint16);
}

void zundo_page_append(Page page, const char *encoded, Size len)
{
    ZAssert(zundo_tail(page)->kind == ZUNDO_RECORDS);
    PageHeader header = (PageHeader)page;
    ZCursor in = cursor_over(encoded, len);

    ZAssert(zpage_gap(page) >= len + sizeof(uint16));
    header->pd_upper -= len;
    memcpy(page + header->pd_upper, encoded, len);
    store_u16(page + header->pd_lower, header->pd_upper);
    header->pd_lower += sizeof(uint16);

    if (!(cursor_varint(&in) & KIND_SHORT)) {
        cursor_varint(&in);
        ZXid xid = cursor_varint(&in);

        zundo_tail(page)->newest = Max(zundo_tail(page)->newest, xid);
    }
}

void zundo_page_extend(Page page, int recno, int count)
{
    ZCursor in = record_bytes(page, recno);

    if (in.bad)
        elog(PANIC, "zheap undo page has no record %d to extend", recno);
    store_u16(page + (in.end - page) - sizeof(uint16), count);
}

/* Inlined, so that the cursor stays in registers. */
static pg_attribute_always_inline void decode_full(ZCursor *in, ZUndoRecord *record)
{
    record->distance = 0;
    record->xid = cursor_varint(in);
    record->top = record->xid - cursor_varint(in);
    record->cid = cursor_varint(in);
    record->tablespace = cursor_varint(in);
    record->file = cursor_varint(in);
    record->block = cursor_varint(in);
    record->change = cursor_varint(in);

    uint64 summary = cursor_varint(in);

    record->strongest = summary & MODE_MASK;
    record->has_change = (summary & SUMMARY_HAS_CHANGE) != 0;
    record->first = (summary & SUMMARY_FIRST) != 0;
    record->prev = cursor_link(in, record->xid);
    record->max_cid = record->first ? record->cid : cursor_varint(in);
    record->xact_since = record->change - (record->first ? 0 : cursor_varint(in));
    record->cid_since = record->change - (record->first ? 0 : cursor_varint(in));
    record->occupant = record->first ? record->prev : cursor_link(in, record->xid);
    in->bad |=
        record->xid - record->top > PG_INT32_MAX || record->top == 0 || !OidIsValid(record->file);
}

static bool decode_short(ZUndoDecoder *decoder, int recno, uint64 distance, ZUndoRecord *record)
{
    if (distance == 0 || distance >= (uint64)recno)
        return false;
    int base_recno = recno - (int)distance;

    if (decoder->base_recno != base_recno) {
        ZCursor in = record_bytes(decoder->page, base_recno);

        decoder->base_recno = 0;
        if (cursor_varint(&in) & KIND_SHORT)
            return false;
        cursor_varint(&in);
        decode_full(&in, &decoder->base);
        if (in.bad)
            return false;
        decoder->base_recno = base_recno;
    }
    *record = decoder->base;
    record->distance = distance;
    record->change += distance;
    record->first = false;
    record->prev = (ZLink){.xid = record->xid, .block = decoder->block, .recno = recno - 1};
    return true;
}

static bool is_move_target(const char *payload)
{
    ItemPointerData tid;

    memcpy(&tid, payload, sizeof(tid));
    if (ItemPointerGetBlockNumberNoCheck(&tid) == MovedPartitionsBlockNumber)
        return tid.ip_posid == MovedPartitionsOffsetNumber;
    return tid.ip_posid >= FirstOffsetNumber && tid.ip_posid <= ZPAGE_MAX_ROWS;
}

static inline uint32 cursor_seal(ZCursor *in, uint64 kind)
{
    uint32 seal = 0;
    Size len = sizeof(seal);

    if ((kind & KIND_OP_MASK) == KIND_SEALED_UPDATE) {
        const char *bytes = cursor_bytes(in, &len);

        if (!in->bad)
            memcpy(&seal, bytes, sizeof(seal));
    }
    return seal;
}

bool zundo_decode(ZUndoDecoder *decoder, int recno, ZUndoRecord *record)
{
    ZCursor in = record_bytes(decoder->page, recno);
    uint64 kind = cursor_varint(&in);
    uint64 offset = cursor_varint(&in);

    if (!(kind & KIND_SHORT))
        decode_full(&in, record);
    else if (!decode_short(decoder, recno, cursor_varint(&in), record))
        return false;
    record->past.xid = record->skip_len = 0;
    if (unlikely(kind & KIND_PAST)) {
        record->past.xid = cursor_xid(&in, record->xid);
        record->past.top = record->past.xid - cursor_varint(&in);
        record->past.cid = cursor_varint(&in);
        record->max_cid = InvalidCommandId;
    }
    if (kind & KIND_SKIP)
        record->skip = cursor_blob(&in, &record->skip_len);
    record->seal = cursor_seal(&in, kind);
    if (in.bad)
        return false;

    record->op = record->seal != 0 ? ZOP_UPDATE : kind & KIND_OP_MASK;
    record->mode = (kind >> KIND_MODE_SHIFT) & MODE_MASK;
    record->fresh = (kind & KIND_FRESH) != 0;
    record->speculative = (kind & KIND_SPECULATIVE) != 0;
    record->offset = offset;
    record->count = 1;
    record->payload = in.at;
    record->payload_len = in.end - in.at;

    switch (record->op) {
    case ZOP_INSERT:
        if (record->payload_len != sizeof(uint16) + (record->speculative ? sizeof(uint32) : 0))
            return false;
        record->payload_len -= sizeof(uint16);
        record->count = load_u16(in.end - sizeof(uint16));
        break;
    case ZOP_MOVE:
        if (record->payload_len != sizeof(ItemPointerData) || !is_move_target(record->payload))
            return false;
        break;
    case ZOP_UPDATE:
    case ZOP_DELETE:
    case ZOP_LOCK:
        break;
    default:
        return false;
    }
    return offset >= FirstOffsetNumber && offset <= ZPAGE_MAX_ROWS &&
           offset + record->count <= ZPAGE_MAX_ROWS + 1;
}

bool zundo_decode_alike(const ZUndoDecoder *decoder, ZUndoRecord *record)
{
    ZAssert(record->distance > 0 && record->prev.block == decoder->block && record->past.xid == 0);
    ZAssert(record->op == ZOP_UPDATE || record->op == ZOP_DELETE);
    ZCursor in = record_bytes(decoder->page, record->prev.recno);
    uint64 kind = cursor_varint(&in);
    uint64 offset = cursor_varint(&in);
    uint64 distance = cursor_varint(&in);
    Size skip_len = 0;
    const char *skip = (kind & KIND_SKIP) ? cursor_blob(&in, &skip_len) : NULL;
    uint32 seal = cursor_seal(&in, kind);

    if ((kind & ~(KIND_FRESH | KIND_SKIP)) !=
            (op_code(record) | record->mode << KIND_MODE_SHIFT | KIND_SHORT) ||
        in.bad || distance == 0 || distance + 1 != record->distance || offset < FirstOffsetNumber ||
        offset > ZPAGE_MAX_ROWS)
        return false;
    record->distance--;
    record->change--;
    record->prev.recno--;
    record->fresh = (kind & KIND_FRESH) != 0;
    record->offset = offset;
    record->seal = seal;
    record->skip = skip;
    record->skip_len = skip_len;
    record->payload = in.at;
    record->payload_len = in.end - in.at;
    return true;
}
