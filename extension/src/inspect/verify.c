/*
 * zheap.verify(): pages, slots, undo chains and rows.
 */
#include "am/page_history.h"
#include "inspect/verify_index.h"
#include "shared/attempt.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "utils/memutils.h"

typedef struct Verify {
    ZFaults faults;
    ZPageHistory *copy;
    BlockNumber block;
    bool opened;
    bool map_all_visible;
} Verify;

static void copy_page(void *state)
{
    Verify *verify = state;
    ZPageHistory *copy = verify->copy;
    ZLens lens = zlens_retained(0);
    Buffer map = InvalidBuffer;

    verify->opened = false;
    zview_open(&copy->view, copy->rel, copy->undo, verify->block, BUFFER_LOCK_SHARE,
               copy->strategy);
    memcpy(copy->page.data, copy->view.page, BLCKSZ);
    verify->map_all_visible = VM_ALL_VISIBLE(copy->rel, verify->block, &map);
    if (BufferIsValid(map))
        ReleaseBuffer(map);
    verify->opened = true;
    lens.locks = true;
    zhistory_collect(&copy->view, &lens, &copy->history);
    zview_close(&copy->view);
}

static void report(Verify *verify, OffsetNumber offset, const char *problem)
{
    zfault(&verify->faults, verify->copy->rel, verify->block, offset, "%s", problem);
}

static int compare_places(const void *a, const void *b)
{
    return (int)ItemIdGetOffset((const ItemIdData *)a) -
           (int)ItemIdGetOffset((const ItemIdData *)b);
}

/* A line pointer that leads to no row at all is found when the rows are read. */
static void check_layout(Verify *verify, Page page)
{
    ItemIdData rows[ZPAGE_MAX_ROWS];
    Size end = ((PageHeader)page)->pd_upper;
    int count = 0;
    bool sound = true;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page);
         offset++) {
        ItemId item = PageGetItemId(page, offset);

        if (ItemIdIsNormal(item)) {
            sound &= zpage_row_is_sound(page, offset);
            rows[count++] = *item;
        } else if (ItemIdIsRedirected(item) || ItemIdHasStorage(item) ||
                   ItemIdGetOffset(item) != 0) {
            report(verify, offset, "the line pointer is of no known kind");
            sound = false;
        }
    }
    qsort(rows, count, sizeof(ItemIdData), compare_places);
    for (int i = 0; i < count && end == ItemIdGetOffset(&rows[i]); i++)
        end += ItemIdGetLength(&rows[i]);
    if (sound && (end != ((PageHeader)page)->pd_special ||
                  (count > 0 &&
                   ItemIdGetOffset(&rows[count - 1]) + ItemIdGetLength(&rows[count - 1]) != end)))
        report(verify, InvalidOffsetNumber, "its rows overlap, or leave gaps");
}

static void check_flags(Verify *verify, Page page)
{
    if (RelationIsPermanent(verify->copy->rel) && !RecoveryInProgress() &&
        PageGetLSN(page) > GetXLogInsertRecPtr())
        report(verify, InvalidOffsetNumber, "its LSN is beyond the end of WAL");
    if (verify->map_all_visible && !PageIsAllVisible(page))
        report(verify, InvalidOffsetNumber,
               "the visibility map calls it all-visible, and the page does not");

    for (OffsetNumber offset = FirstOffsetNumber;
         PageIsAllVisible(page) && offset <= PageGetMaxOffsetNumber(page); offset++)
        if (zpage_has_row(page, offset)
                ? zpage_row_is_sound(page, offset) && zrow_is_deleted(zpage_row(page, offset))
                : ItemIdIsDead(PageGetItemId(page, offset)))
            report(verify, offset, "the row is deleted, on an all-visible page");
}

/* The rows of committed changes may have been trimmed or removed, so only the others must fit. */
static void check_history(Verify *verify, Page page)
{
    const ZHistory *history = &verify->copy->history;

    for (const ZEvent *event = history->events; event < history->events + history->count; event++)
        if (event->status != ZXID_COMMITTED &&
            !zpage_revert(page, event->op, event->offset, event->count,
                          zevent_payload(history, event), event->payload_len))
            report(verify, event->offset,
                   "the row does not match its undo, so it cannot be rolled back");
}

static void verify_page(Verify *verify, ZRowWalk *rows)
{
    Page page = verify->copy->page.data;
    const ErrorData *error = zattempt(copy_page, verify, ZCATCH_FAULTS);

    if (error != NULL)
        zfault_of(&verify->faults, rows->rel, verify->block, InvalidOffsetNumber, error);
    if (!verify->opened || PageIsNew(page))
        return;
    check_layout(verify, page);
    check_flags(verify, page);
    if (error == NULL)
        check_history(verify, page);
    zwalk_page(rows, verify->block);
}

static void verify_range(Verify *verify, Relation rel, ZBlockRange range)
{
    MemoryContext page_memory =
        AllocSetContextCreate(CurrentMemoryContext, "zheap verify", ALLOCSET_DEFAULT_SIZES);
    ZRowWalk rows = {.rel = rel,
                     .snapshot = RegisterSnapshot(GetLatestSnapshot()),
                     .faults = &verify->faults,
                     .deep = true};

    zwalk_begin(&rows);
    verify->copy = zpage_history_create(rel, rows.strategy);
    /* Reading TOAST goes by the active snapshot, which may be too old. */
    PushActiveSnapshot(rows.snapshot);
    MemoryContext caller = MemoryContextSwitchTo(page_memory);

    for (verify->block = range.first; verify->block < range.end; verify->block++) {
        CHECK_FOR_INTERRUPTS();
        verify_page(verify, &rows);
        MemoryContextReset(page_memory);
    }
    MemoryContextSwitchTo(caller);
    PopActiveSnapshot();
    MemoryContextDelete(page_memory);
    zpage_history_free(verify->copy);
    zwalk_end(&rows);
    UnregisterSnapshot(rows.snapshot);
}

PG_FUNCTION_INFO_V1(zheap_verify);
Datum zheap_verify(PG_FUNCTION_ARGS)
{
    Verify verify = {.faults = {zresult_begin(fcinfo), .names_relation = true}};

    if (PG_ARGISNULL(0))
        return (Datum)0;
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_PAGES);

    verify_range(&verify, rel, zinspect_range(rel, fcinfo, 1));
    if (PG_ARGISNULL(3) || PG_GETARG_BOOL(3))
        zverify_indexes(rel, &verify.faults);
    relation_close(rel, AccessShareLock);
    return (Datum)0;
}
