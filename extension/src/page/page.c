/*
 * Space on a table page. Nothing here knows of transactions, undo or WAL.
 */
#include "page/page.h"

void zpage_init(Page page, int nslots)
{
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
    if (zpage_tail(page)->version != ZPAGE_VERSION)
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

/* Slides the row, and all rows below it, down. The caller must set the image's length. */
void zpage_grow_row(Page page, OffsetNumber offset, Size space)
{
    PageHeader header = (PageHeader)page;
    ItemId grown = PageGetItemId(page, offset);
    Size start = ItemIdGetOffset(grown);
    Size extra = space - ItemIdGetLength(grown);
    char *upper = page + header->pd_upper;

    Assert(extra <= zpage_gap(page));
    memmove(upper - extra, upper, start + ItemIdGetLength(grown) - header->pd_upper);
    header->pd_upper -= extra;
    for (OffsetNumber other = PageGetMaxOffsetNumber(page); other >= FirstOffsetNumber; other--) {
        ItemId item = PageGetItemId(page, other);

        if (ItemIdIsNormal(item) && ItemIdGetOffset(item) <= start)
            item->lp_off -= extra;
    }
    grown->lp_len = space;
}

void zpage_set_prunable(Page page, TransactionId xid)
{
    PageHeader header = (PageHeader)page;

    if (!TransactionIdIsValid(header->pd_prune_xid) ||
        TransactionIdPrecedes(xid, header->pd_prune_xid))
        header->pd_prune_xid = xid;
}

bool zpage_compact(Page page, const ZPrunePlan *plan, Page result)
{
    PageHeader header = (PageHeader)result;
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    OffsetNumber last_used = 0;
    int used = 0;
    uint8 actions[ZPAGE_MAX_ROWS + 1] = {0};

    for (int i = 0; i < plan->nsteps; i++)
        actions[plan->steps[i] / 4] = plan->steps[i] % 4;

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
    }

    header->pd_lower = SizeOfPageHeaderData + last_used * sizeof(ItemIdData);
    if (used < last_used)
        PageSetHasFreeLinePointers(result);
    else
        PageClearHasFreeLinePointers(result);
    return true;
}
