/*
 * The parts of WAL records that both logging and redo must encode or apply in the same way.
 */
#include "wal/records.h"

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
    ZAssert(at + VARINT_MAX - to <= ZWAL_EDIT_HEADER);
    return varint_put(at, edit->len) - to;
}

/* Leaves out the link's block, and with `same_xid` its xid. */
static inline void decode_edit(ZCursor *in, ZEdit *edit)
{
    uint64 kind = cursor_varint(in);

    edit->op = kind & EDIT_OP_MASK;
    edit->same_xid = (kind & EDIT_SAME_XID) != 0;
    edit->speculative = (kind & EDIT_SPECULATIVE) != 0;
    edit->raises_overflow = (kind & EDIT_RAISES_OVERFLOW) != 0;
    edit->offset = cursor_varint(in);
    edit->slot = (int)cursor_varint(in) - 1;
    edit->link.xid = edit->same_xid ? 0 : cursor_varint(in);
    edit->link.recno = cursor_varint(in);
    edit->link.flags = (kind & EDIT_PROXY) ? ZLINK_PROXY : 0;
    edit->committed = (kind & EDIT_COMMITTED) ? cursor_varint(in) : 0;
    edit->data = cursor_blob(in, &edit->len);
}

static inline bool suits(Page page, const ZEdit *edit)
{
    bool has_slot = edit->slot != ZEDIT_NO_SLOT && edit->slot < zpage_nslots(page);
    bool adds_slot = edit->slot == zpage_nslots(page) && zpage_gap(page) >= sizeof(ZLink);

    return (has_slot || (!edit->same_xid && (adds_slot || edit->slot == ZEDIT_NO_SLOT))) &&
           (edit->op == ZOP_INSERT || zpage_has_row(page, edit->offset));
}

ZEdit zwal_read_insert(ZCursor in)
{
    ZEdit edit = {0};

    decode_edit(&in, &edit);
    if (in.bad || edit.op != ZOP_INSERT)
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("zheap WAL record has no insert"));
    return edit;
}

void zwal_apply_edits(Page page, ZCursor in, BlockNumber undo_block)
{
    while (cursor_more(&in)) {
        ZEdit edit;

        decode_edit(&in, &edit);
        if (in.bad || !suits(page, &edit))
            ereport(PANIC, errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("zheap WAL record does not suit its page"));
        edit.link.block = undo_block;
        if (edit.same_xid)
            edit.link.xid = zpage_slots(page)[edit.slot].xid;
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

#define VM_BLOCKS_PER_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define VM_BLOCKS_PER_PAGE ((BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * VM_BLOCKS_PER_BYTE)

void zwal_clear_vm_bits(Page map, BlockNumber block)
{
    BlockNumber index = block % VM_BLOCKS_PER_PAGE;

    ((uint8 *)PageGetContents(map))[index / VM_BLOCKS_PER_BYTE] &=
        ~(VISIBILITYMAP_VALID_BITS << (index % VM_BLOCKS_PER_BYTE * BITS_PER_HEAPBLOCK));
}

BlockNumber zwal_skip_vm_bits(Page map, BlockNumber block)
{
    const BlockNumber per_word = sizeof(uint64) * VM_BLOCKS_PER_BYTE;
    const uint64 *words = (const uint64 *)PageGetContents(map);
    BlockNumber index = block % VM_BLOCKS_PER_PAGE;
    BlockNumber end = index - index % per_word;

    while (end < VM_BLOCKS_PER_PAGE && words[end / per_word] == UINT64_MAX)
        end += per_word;
    return block + (end > index ? end - index : 1);
}

void zwal_describe_edits(StringInfo out, ZCursor in)
{
    ZOp op = cursor_varint(&in) & EDIT_OP_MASK;

    appendStringInfo(out, "%s off %u", zop_name(op), (unsigned)cursor_varint(&in));
}
