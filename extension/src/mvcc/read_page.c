/*
 * Taking changes back in a copy of a page, and listing the rows that are left.
 */
#include "mvcc/read_page.h"

#include "mvcc/history.h"
#include "mvcc/own.h"
#include "mvcc/serializable.h"

static void copy_page(const ZView *view, ZOldPage *old)
{
    OffsetNumber last = PageGetMaxOffsetNumber(view->page);
    uint64 changes = zpage_tail(view->page)->changes;
    Size lower = ((PageHeader)view->page)->pd_lower;
    Size upper = ((PageHeader)view->page)->pd_upper;

    /* Nothing reads the gap, which is most of a small and busy table's page. */
    memcpy(old->page.data, view->page, Max(lower, SizeOfPageHeaderData));
    memcpy(old->page.data + upper, view->page + upper, BLCKSZ - upper);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
        old->as_of[offset] = changes;
}

/* With `serializable`, reports the writers to it. */
static void take_back(ZHistory *history, Snapshot serializable, ZOldPage *old)
{
    ZView *view = history->walk.view;
    ZXid reported = 0;

    for (const ZEvent *event; (event = zhistory_next(history)) != NULL;) {
        if (unlikely(!zpage_revert(old->page.data, event->op, event->offset, event->count,
                                   zevent_payload(history, event), event->payload_len)))
            zheap_damaged(view->rel, view->block, "row %u does not match its undo", event->offset);
        for (int i = event->offset; i < event->offset + event->count; i++) {
            old->as_of[i] = event->change - 1;
            old->ended_by[i] = event->xid;
        }
        if (serializable != NULL)
            reported = zserializable_report_missed(view, serializable, event, reported);
    }
}

/* Narrows the lens to the rows that no kept page has. `rows` is for it to point to. */
static bool restore_kept(ZView *view, ZLens *lens, ZRowSet *rows, ZOldPage *old)
{
    if (lens->rows == NULL)
        memset(rows, 0xff, sizeof(*rows));
    else
        *rows = *lens->rows;
    if (!zold_page_restore(view, lens->snapshot, old, rows))
        return false;
    lens->rows = rows;
    return true;
}

/* Before a walk that may unlock the page: which rows are visible will be known only afterwards. */
static void report_all(ZView *view, const ZLens *wanted)
{
    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(view->page); offset++)
        if (zpage_has_row(view->page, offset) &&
            (wanted->rows == NULL || zrowset_has(wanted->rows, offset)))
            zserializable_report_read(view, wanted->snapshot, offset);
}

/*
 * Returns whether the page is due to be kept. SERIALIZABLE hears of the rows only if they are
 * `read`, and not merely kept.
 */
static bool rebuild(ZView *view, const ZLens *wanted, bool read, ZOldPage *old)
{
    Snapshot snapshot = wanted->snapshot;
    bool is_serializable = zserializable_applies(view, snapshot);
    Snapshot serializable = is_serializable && read ? snapshot : NULL;
    bool uses_kept = snapshot != NULL && (read || !is_serializable);

    for (;;) {
        ZLens lens = *wanted;
        ZRowSet rest;

        lens.exact |= serializable != NULL;
        lens.lets_go = true;
        copy_page(view, old);
        bool restored =
            unlikely(zold_pages_in_use) && uses_kept && restore_kept(view, &lens, &rest, old);

        if (restored && zrowset_bits(&rest).count == 0)
            return false;
        ZHistory *history = zhistory_borrow(view, &lens);

        if (serializable && !zhistory_is_whole(history))
            report_all(view, wanted);
        take_back(history, serializable, old);
        bool is_due = uses_kept && zold_page_charge(&history->walk);

        if (zhistory_give_back(history))
            return is_due;
    }
}

void zread_page_to_keep(ZView *view, Snapshot snapshot)
{
    ZAssert(zview_is_locked(view));
    ZLens lens = zlens_snapshot(snapshot, 0);
    ZOldPage old;

    if (zown_may_be_on(view))
        return;
    rebuild(view, &lens, false, &old);
    zold_page_keep(view, snapshot, &old);
}

/* Lists rows from the first on, while they are live, sound and without slack. Most pages are so. */
static int list_plain_rows(Page page, int last, OffsetNumber *visible)
{
    const ItemIdData *items = ((PageHeader)page)->pd_linp;
    PageHeaderData header = *(PageHeader)page;
    int count = 0;

    for (; count < last &&
           zpage_item_is_plain(page, &header, items[count], ZROW_DELETED | ZROW_SLACK);
         count++)
        visible[count] = count + 1;
    return count;
}

static void list_rows(ZView *view, const OffsetNumber *offsets, int noffsets, ZPageCopy *copy)
{
    Page page = copy->old.page.data;
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    int count = noffsets < 0 ? list_plain_rows(page, last, copy->visible) : 0;
    int dead = 0;

    for (int i = count, end = noffsets < 0 ? last : noffsets; i < end; i++) {
        OffsetNumber offset = noffsets < 0 ? i + 1 : offsets[i];

        if (offset > last || !ItemIdIsUsed(PageGetItemId(page, offset)))
            continue;
        if (ItemIdIsNormal(PageGetItemId(page, offset)) &&
            !zrow_is_deleted(zview_row_in(view, page, offset)))
            copy->visible[count++] = offset;
        else if (!zpage_has_row(view->page, offset) || zrow_is_deleted(zview_row(view, offset)))
            dead++;
    }
    ZAssert(count <= ZPAGE_MAX_ROWS);
    copy->count = count;
    copy->dead = dead;
}

void zread_page(ZView *view, Snapshot snapshot, const OffsetNumber *offsets, int noffsets,
                ZPageCopy *copy)
{
    ZAssert(zview_is_locked(view));
    ZAssert(snapshot == NULL || snapshot->snapshot_type == SNAPSHOT_MVCC);
    ZLens lens = snapshot ? zlens_snapshot(snapshot, 0) : zlens_latest(InvalidCommandId, 0);
    ZRowSet rows = {0};

    if (noffsets >= 0 && !view->quiet) {
        for (int i = 0; i < noffsets; i++)
            if (offsets[i] <= ZPAGE_MAX_ROWS)
                zrowset_add(&rows, offsets[i], 1);
        lens.rows = &rows;
    }
    if (unlikely(rebuild(view, &lens, true, &copy->old))) {
        if (lens.rows == NULL)
            zold_page_keep(view, snapshot, &copy->old);
        else
            zread_page_to_keep(view, snapshot);
    }
    list_rows(view, offsets, noffsets, copy);

    /* This costs nothing where the scan has locked the whole table. */
    if (zserializable_applies(view, snapshot))
        for (int i = 0; i < copy->count; i++)
            zserializable_report_read(view, snapshot, copy->visible[i]);
}
