/*
 * Applying an edit to a page, and taking one back. Nothing here locks or logs.
 */
#include "page/edit.h"

#include "page/patch.h"
#include "page/trailer.h"
#include "page/varint.h"

const char *zop_name(ZOp op)
{
    static const char *const names[] = {"unknown", "insert", "update", "delete", "move", "lock"};

    return names[op <= ZOP_LOCK ? op : 0];
}

static inline void stamp(Page page, OffsetNumber offset)
{
    ZRow row = zpage_row(page, offset);

    store_u16(row.data,
              (zrow_state(row) & ~ZROW_STAMP_MASK) | (zpage_tail(page)->changes & ZROW_STAMP_MASK));
}

static void apply_insert(Page page, const ZEdit *edit)
{
    ZCursor in = cursor_over(edit->data, edit->len);
    uint16 state =
        (zpage_tail(page)->changes & ZROW_STAMP_MASK) | (edit->speculative ? ZROW_SPECULATIVE : 0);

    for (OffsetNumber offset = edit->offset; cursor_more(&in); offset++) {
        ZImage image;

        image.data = cursor_blob(&in, &image.len);
        zpage_add_row(page, offset, state, image);
        if (unlikely(!zimage_is_bare(image)))
            zpage_tail(page)->version = ZPAGE_VERSION;
    }
}

static void apply_update(Page page, const ZEdit *edit)
{
    ZRow row = zpage_row(page, edit->offset);
    Size old_len = zrow_image(row).len;
    int new_len = zpatch_result_len(edit->data, edit->len, old_len);
    int generation = zimage_generation(zrow_image(row), NULL);

    if (new_len < 0)
        elog(PANIC, "zheap patch does not suit row %u", edit->offset);
    if (ZROW_STATE_SIZE + (Size)new_len > row.space) {
        zpage_grow_row(page, edit->offset, ZROW_STATE_SIZE + new_len);
        row = zpage_row(page, edit->offset);
    }
    zpatch_apply(edit->data, edit->len, row.data + ZROW_STATE_SIZE, old_len);
    zrow_set_image_len(row, new_len);
    if (unlikely(!zimage_is_bare(zrow_image(row)))) {
        zpage_tail(page)->version = ZPAGE_VERSION;
        if (zimage_generation(zrow_image(row), NULL) != generation)
            zrow_set_flag(row, ZROW_STALE, true);
    }
    if (zrow_state(row) & ZROW_SLACK)
        zpage_set_prunable(page, (TransactionId)edit->link.xid);
}

void zedit_apply(Page page, const ZEdit *edit)
{
    ZAssert(edit->slot <= zpage_nslots(page));
    ZAssert(edit->op == ZOP_INSERT || zpage_has_row(page, edit->offset));
    ZAssert(!edit->speculative || edit->op == ZOP_INSERT);
    if (unlikely(edit->slot == zpage_nslots(page)))
        zpage_add_slot(page);
    ZPageTail *tail = zpage_tail(page);
    ZLink *slots = zpage_slots(page);

    tail->changes++;
    for (uint32 bits = edit->committed, i = 0; bits != 0; bits >>= 1, i++)
        if (bits & 1)
            slots[i].flags |= ZLINK_COMMITTED;
    if (edit->slot != ZEDIT_NO_SLOT)
        slots[edit->slot] = edit->link;
    if (edit->raises_overflow)
        tail->overflow_xid = Max(tail->overflow_xid, edit->link.xid);

    switch (edit->op) {
    case ZOP_INSERT:
        apply_insert(page, edit);
        return;
    case ZOP_UPDATE:
        apply_update(page, edit);
        break;
    case ZOP_DELETE:
    case ZOP_MOVE:
        zrow_set_flag(zpage_row(page, edit->offset), ZROW_DELETED, true);
        zpage_set_prunable(page, (TransactionId)edit->link.xid);
        break;
    case ZOP_LOCK:
        break;
    }
    stamp(page, edit->offset);
}

bool zrow_revert(ZRow row, ZOp op, const char *payload, Size len)
{
    switch (op) {
    case ZOP_INSERT:
        zrow_set_flag(row, ZROW_SPECULATIVE, false);
        zrow_set_flag(row, ZROW_DELETED, true);
        break;
    case ZOP_UPDATE: {
        Size new_len = zrow_image(row).len;

        if (zpatch_overwrite(payload, len, row.data + ZROW_STATE_SIZE, new_len))
            break;
        int old_len = zpatch_result_len(payload, len, new_len);

        /* A row keeps its space while a record names it, so every older version fits. */
        if (old_len < 0 || ZROW_STATE_SIZE + (Size)old_len > row.space)
            return false;
        zpatch_apply(payload, len, row.data + ZROW_STATE_SIZE, new_len);
        if ((Size)old_len != new_len)
            zrow_set_image_len(row, old_len);
        break;
    }
    case ZOP_DELETE:
    case ZOP_MOVE:
        zrow_set_flag(row, ZROW_DELETED, false);
        break;
    case ZOP_LOCK:
        break;
    }
    return true;
}

bool zpage_revert(Page page, ZOp op, OffsetNumber offset, int count, const char *payload, Size len)
{
    for (; count > 0 && op != ZOP_LOCK; count--, offset++) {
        if (!zpage_has_row(page, offset) || !zpage_row_is_sound(page, offset))
            return false;
        ZRow row = zpage_row(page, offset);

        if (!zrow_revert(row, op, payload, len))
            return false;
        if (zrow_state(row) & (ZROW_DELETED | ZROW_SLACK))
            zpage_set_prunable(page, FrozenTransactionId);
    }
    return true;
}

bool zpage_roll_back(Page page, ZOp op, OffsetNumber offset, int count, const char *payload,
                     Size len)
{
    bool may_burn =
        op == ZOP_UPDATE && zpage_has_row(page, offset) && zpage_row_is_sound(page, offset);
    int generation = may_burn ? zimage_generation(zrow_image(zpage_row(page, offset)), NULL) : 0;

    if (!zpage_revert(page, op, offset, count, payload, len))
        return false;
    if (generation != 0 &&
        generation != zimage_generation(zrow_image(zpage_row(page, offset)), NULL))
        zrow_set_flag(zpage_row(page, offset), ZROW_BURNT, true);
    return true;
}

void zpage_confirm(Page page, OffsetNumber offset, bool succeeded, TransactionId xid)
{
    ZAssert(zrow_is_speculative(zpage_row(page, offset)));
    ZRow row = zpage_row(page, offset);

    zrow_set_flag(row, ZROW_SPECULATIVE, false);
    if (!succeeded) {
        zrow_set_flag(row, ZROW_DELETED, true);
        zpage_set_prunable(page, xid);
    }
}
