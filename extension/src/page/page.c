/*
 * Space on a table page. Nothing here knows of transactions, undo or WAL.
 */
#include "page/page.h"

void zpage_init(Page page, int nslots)
{
    ZAssert(nslots >= 0 && nslots <= ZPAGE_MAX_SLOTS);
    PageInit(page, BLCKSZ, nslots * sizeof(ZLink) + sizeof(ZPageTail));
    zpage_tail(page)->version = ZPAGE_VERSION;
    zpage_tail(page)->magic = ZPAGE_MAGIC;
}

const char *zpage_problem(Page page)
{
    PageHeader header = (PageHeader)page;
    Size special = BLCKSZ - header->pd_special;

    if (PageIsNew(page))
        return header->pd_lower == 0 ? NULL : "its header is inconsistent";
    if (zpage_tail(page)->magic != ZPAGE_MAGIC || special < sizeof(ZPageTail))
        return "it is not a zheap page";
    if (zpage_tail(page)->version < 1 || zpage_tail(page)->version > ZPAGE_VERSION)
        return "its format version is unknown to this release";
    if (header->pd_lower < SizeOfPageHeaderData || header->pd_lower > header->pd_upper ||
        header->pd_upper > header->pd_special || header->pd_special > BLCKSZ ||
        (special - sizeof(ZPageTail)) % sizeof(ZLink) != 0 ||
        zpage_nslots(page) > ZPAGE_MAX_SLOTS || PageGetMaxOffsetNumber(page) > ZPAGE_MAX_ROWS ||
        header->pd_lower % sizeof(ItemIdData) != 0 ||
        (PageIsEmpty(page) && header->pd_upper != header->pd_special))
        return "its header is inconsistent";
    return (zpage_tail(page)->flags & ZPAGE_QUARANTINED) ? ZPAGE_QUARANTINE_TEXT : NULL;
}

Size zpage_free_space(Page page, int max_rows)
{
    /* An empty page can be set up again with fewer slots. */
    if (PageGetMaxOffsetNumber(page) == 0)
        return MaxHeapTupleSize;
    if (max_rows == 0)
        max_rows =
            PageGetMaxOffsetNumber(page) > ZPAGE_PLAIN_ROWS ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS;
    return zpage_next_free(page, 0, max_rows) == InvalidOffsetNumber ? 0 : zpage_gap(page);
}

int zpage_list_odd_rows(Page page, OffsetNumber *offsets)
{
    const ItemIdData *items = ((PageHeader)page)->pd_linp;
    PageHeaderData header = *(PageHeader)page;
    int count = 0;

    for (int i = 0, last = PageGetMaxOffsetNumber(page); i < last; i++)
        if (!zpage_item_is_plain(page, &header, items[i], ZROW_DELETED | ZROW_SLACK | ZROW_STALE))
            offsets[count++] = i + 1;
    return count;
}

/* Slides all that lies before `end` down, into the gap. */
static void slide_down(Page page, Size end, Size by)
{
    ZAssert(by <= zpage_gap(page));
    PageHeader header = (PageHeader)page;

    memmove(page + header->pd_upper - by, page + header->pd_upper, end - header->pd_upper);
    header->pd_upper -= by;
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset >= FirstOffsetNumber;
         offset--) {
        ItemId item = PageGetItemId(page, offset);

        if (ItemIdIsNormal(item) && ItemIdGetOffset(item) < end)
            item->lp_off -= by;
    }
}

void zpage_add_slot(Page page)
{
    ZAssert(zpage_nslots(page) < ZPAGE_MAX_SLOTS);
    slide_down(page, BLCKSZ - sizeof(ZPageTail), sizeof(ZLink));
    ((PageHeader)page)->pd_special -= sizeof(ZLink);
    zpage_slots(page)[zpage_nslots(page) - 1] = (ZLink){0};
}

/* The caller must set the image's length. */
void zpage_grow_row(Page page, OffsetNumber offset, Size space)
{
    ZAssert(zpage_has_row(page, offset) && space > zpage_row(page, offset).space);
    ItemId grown = PageGetItemId(page, offset);

    slide_down(page, ItemIdGetOffset(grown) + ItemIdGetLength(grown),
               space - ItemIdGetLength(grown));
    grown->lp_len = space;
}

void zpage_set_prunable(Page page, TransactionId xid)
{
    ZAssert(TransactionIdIsValid(xid));
    PageHeader header = (PageHeader)page;

    if (!TransactionIdIsValid(header->pd_prune_xid) ||
        TransactionIdPrecedes(xid, header->pd_prune_xid))
        header->pd_prune_xid = xid;
}

bool zpage_compact(Page page, const ZPrunePlan *plan, Page result)
{
    ZAssert(page != result && plan->nsteps <= ZPAGE_MAX_ROWS);
    PageHeader header = (PageHeader)result;
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    OffsetNumber last_used = 0;
    int used = 0;
    int8 actions[ZPAGE_MAX_ROWS + 1];

    memset(actions, -1, sizeof(actions));
    for (int i = 0; i < plan->nsteps; i++)
        actions[plan->steps[i] / 4] = (int8)(plan->steps[i] % 4);

    memcpy(result, page, BLCKSZ);
    header->pd_upper = header->pd_special;
    header->pd_prune_xid = plan->prune_xid;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(result, offset);

        if (actions[offset] == ZPRUNE_DEAD)
            ItemIdSetDead(item);
        else if (actions[offset] == ZPRUNE_UNUSED)
            ItemIdSetUnused(item);
        if (ItemIdIsUsed(item)) {
            last_used = offset;
            used++;
        }
        if (!ItemIdIsNormal(item))
            continue;
        if (!zpage_row_is_sound(page, offset))
            return false;

        ZRow row = zpage_row(page, offset);
        Size space = row.space - (actions[offset] == ZPRUNE_TRIM ? zrow_slack(row) : 0);

        if (space > zpage_gap(result))
            return false;
        header->pd_upper -= space;
        ItemIdSetNormal(item, header->pd_upper, space);
        memcpy(result + header->pd_upper, row.data, space);
        if (actions[offset] == ZPRUNE_TRIM)
            zrow_set_flag(zpage_row(result, offset), ZROW_SLACK, false);
        if (actions[offset] == ZPRUNE_SETTLE)
            zrow_set_flag(zpage_row(result, offset), ZROW_BURNT, false);
    }

    header->pd_lower = SizeOfPageHeaderData + last_used * sizeof(ItemIdData);
    if (used < last_used)
        PageSetHasFreeLinePointers(result);
    else
        PageClearHasFreeLinePointers(result);
    return true;
}

bool zpage_rows_are_packed(Page page)
{
    PageHeader header = (PageHeader)page;
    uint16 space_at[BLCKSZ];
    int count = 0;

    memset(space_at + header->pd_upper, 0,
           (header->pd_special - header->pd_upper) * sizeof(uint16));
    for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page);
         offset++) {
        ItemId item = PageGetItemId(page, offset);

        if (!ItemIdIsNormal(item))
            continue;
        if (!zpage_row_is_sound(page, offset))
            return false;
        space_at[ItemIdGetOffset(item)] = ItemIdGetLength(item);
        count++;
    }

    /* Each row must begin where the last has ended. */
    Size at = header->pd_upper;

    for (; at < header->pd_special && space_at[at] != 0; count--)
        at += space_at[at];
    return at == header->pd_special && count == 0;
}
