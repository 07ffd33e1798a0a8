/*
 * Encoding of WAL records, and the resource manager that describes and masks them.
 */
#include "wal/records.h"

#include "access/bufmask.h"
#include "access/xlog_internal.h"

#define EDIT_OP_MASK 0x07
#define EDIT_SAME_XID 0x08
#define EDIT_COMMITTED 0x10
#define EDIT_SPECULATIVE 0x20
#define EDIT_RAISES_OVERFLOW 0x40
#define EDIT_PROXY 0x80

Size zwal_encode_edit(const ZEdit *edit, char *to)
{
    char *at = varint_put(to, edit->op | (edit->same_xid ? EDIT_SAME_XID : 0) |
                                  (edit->committed ? EDIT_COMMITTED : 0) |
                                  (edit->speculative ? EDIT_SPECULATIVE : 0) |
                                  (edit->raises_overflow ? EDIT_RAISES_OVERFLOW : 0) |
                                  ((edit->link.flags & ZLINK_PROXY) ? EDIT_PROXY : 0));

    at = varint_put(at, edit->offset);
    at = varint_put(at, edit->slot + 1);
    if (!edit->same_xid)
        at = varint_put(at, edit->link.xid);
    at = varint_put(at, edit->link.recno);
    if (edit->committed)
        at = varint_put(at, edit->committed);
    return varint_put(at, edit->len) - to;
}

/* `page` and `undo_block` supply what the encoding leaves out. */
static inline bool decode_edit(ZCursor *in, Page page, BlockNumber undo_block, ZEdit *edit)
{
    uint64 kind = cursor_varint(in);

    edit->op = kind & EDIT_OP_MASK;
    edit->same_xid = (kind & EDIT_SAME_XID) != 0;
    edit->speculative = (kind & EDIT_SPECULATIVE) != 0;
    edit->raises_overflow = (kind & EDIT_RAISES_OVERFLOW) != 0;
    edit->offset = cursor_varint(in);
    edit->slot = (int)cursor_varint(in) - 1;
    if (edit->slot >= zpage_nslots(page) || (edit->same_xid && edit->slot == ZEDIT_NO_SLOT))
        return false;
    edit->link.xid = edit->same_xid ? zpage_slots(page)[edit->slot].xid : cursor_varint(in);
    edit->link.block = undo_block;
    edit->link.recno = cursor_varint(in);
    edit->link.flags = (kind & EDIT_PROXY) ? ZLINK_PROXY : 0;
    edit->committed = (kind & EDIT_COMMITTED) ? cursor_varint(in) : 0;
    edit->data = cursor_blob(in, &edit->len);
    return !in->bad && (edit->op == ZOP_INSERT || zpage_has_row(page, edit->offset));
}

void zwal_apply_edits(Page page, ZCursor in, BlockNumber undo_block)
{
    while (cursor_more(&in)) {
        ZEdit edit;

        if (!decode_edit(&in, page, undo_block, &edit))
            ereport(PANIC, errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("zheap WAL record does not suit its page"));
        zedit_apply(page, &edit);
    }
}

char *zwal_put_revert(char *to, const ZUndoRecord *record)
{
    to = varint_put(to, record->op);
    to = varint_put(to, record->offset);
    to = varint_put(to, record->count);
    return blob_put(to, record->payload, record->op == ZOP_UPDATE ? record->payload_len : 0);
}

void zwal_clear_vm_bits(Page map, BlockNumber block)
{
    const int per_byte = BITS_PER_BYTE / BITS_PER_HEAPBLOCK;
    BlockNumber index = block % ((BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * per_byte);

    ((uint8 *)PageGetContents(map))[index / per_byte] &=
        ~(VISIBILITYMAP_VALID_BITS << (index % per_byte * BITS_PER_HEAPBLOCK));
}

static const char *identify(uint8 info)
{
    static const char *const names[] = {"EDIT",     "INIT", "ROLLBACK", "PRUNE",  "CONFIRM",
                                        "OVERFLOW", "META", "LOGICAL",  "VISIBLE"};

    return (Size)(info >> 4) < lengthof(names) ? names[info >> 4] : NULL;
}

static void describe(StringInfo out, XLogReaderState *record)
{
    uint8 kind = XLogRecGetInfo(record) & ~XLR_INFO_MASK;
    Size len;

    if (kind == ZWAL_EDIT && XLogRecHasBlockRef(record, ZWAL_TABLE) &&
        XLogRecGetBlock(record, ZWAL_TABLE)->has_data) {
        const char *data = XLogRecGetBlockData(record, ZWAL_TABLE, &len);
        ZCursor in = cursor_over(data, len);
        ZOp op = cursor_varint(&in) & EDIT_OP_MASK;

        appendStringInfo(out, "%s off %u", zop_name(op), (unsigned)cursor_varint(&in));
    } else if (kind == ZWAL_META) {
        ZUndoMeta meta;

        memcpy(&meta, XLogRecGetData(record), offsetof(ZUndoMeta, stamps));
        appendStringInfo(out, "mark " UINT64_FORMAT " lost " UINT64_FORMAT, meta.mark, meta.lost);
    }
}

static void mask(char *page, BlockNumber block)
{
    mask_page_lsn_and_checksum(page);
    /* A visibility map page has no special space, and its bits lie in the gap. */
    if (PageGetSpecialSize(page) == 0)
        return;
    mask_unused_space(page);
}

void zwal_register(void)
{
    static RmgrData manager = {
        .rm_name = "zheap",
        .rm_redo = zwal_redo,
        .rm_desc = describe,
        .rm_identify = identify,
        .rm_cleanup = zwal_end_redo,
        .rm_mask = mask,
        .rm_decode = zwal_decode,
    };

    RegisterCustomRmgr(ZHEAP_RMGR_ID, &manager);
}
