/*
 * zheap.verify(): pages, slots, undo chains and rows.
 */
#include "inspect/verify_index.h"
#include "mvcc/history.h"
#include "shared/attempt.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "utils/memutils.h"

typedef struct Verify {
    ZFaults faults;
    ZRowWalk *rows;
    BlockNumber block;
    bool map_all_visible;
    ZView view; /* of `page` */
    PGAlignedBlock page;
} Verify;

static void copy_page(void *state)
{
    Verify *verify = state;
    Relation rel = verify->rows->rel;
    Buffer map = InvalidBuffer;

    zview_open(&verify->view, rel, zundo_for(rel), verify->block, BUFFER_LOCK_SHARE,
               verify->rows->strategy);
    verify->map_all_visible = VM_ALL_VISIBLE(rel, verify->block, &map);
    if (BufferIsValid(map))
        ReleaseBuffer(map);
    zview_close_to_copy(&verify->view, verify->page.data);
}

static void report(Verify *verify, OffsetNumber offset, const char *problem)
{
    zfault(&verify->faults, verify->rows->rel, verify->block, offset, "%s", problem);
}

/* A line pointer that leads to no row at all is found when the rows are read. */
static void check_layout(Verify *verify, Page page)
{
    bool sound = true;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page);
         offset++) {
        ItemId item = PageGetItemId(page, offset);

        if (ItemIdIsNormal(item)) {
            sound &= zpage_row_is_sound(page, offset);
        } else if (ItemIdIsRedirected(item) || ItemIdHasStorage(item) ||
                   ItemIdGetOffset(item) != 0) {
            report(verify, offset, "the line pointer is of no known kind");
            sound = false;
        }
    }
    if (sound && !zpage_rows_are_packed(page))
        report(verify, InvalidOffsetNumber, "its rows overlap, or leave gaps");
}

static void check_flags(Verify *verify, Page page)
{
    if (RelationIsPermanent(verify->rows->rel) && !RecoveryInProgress() &&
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
        else if (zpage_has_row(page, offset) && zpage_row_is_sound(page, offset) &&
                 zrow_is_stale(zpage_row(page, offset)))
            report(verify, offset, "the row has old index entries, on an all-visible page");
}

/* The rows of committed changes may have been trimmed or removed, so only the others must fit. */
static void check_history(void *state)
{
    Verify *verify = state;
    PGAlignedBlock page = verify->page;
    ZLens lens = zlens_retained(0);
    ZHistory history;

    lens.locks = ZLOCKS_ALL;
    zhistory_init(&history);
    zhistory_start(&history, &verify->view, &lens);
    for (const ZEvent *event; (event = zhistory_next(&history)) != NULL;)
        if (event->status != ZXID_COMMITTED &&
            !zpage_revert(page.data, event->op, event->offset, event->count,
                          zevent_payload(&history, event), event->payload_len))
            report(verify, event->offset,
                   "the row does not match its undo, so it cannot be rolled back");
}

/* Returns false if the step has failed, which is a fault of the page. */
static bool attempt(Verify *verify, void (*step)(void *))
{
    const ErrorData *error = zattempt(step, verify, ZCATCH_FAULTS);

    if (error != NULL)
        zfault_of(&verify->faults, verify->rows->rel, verify->block, InvalidOffsetNumber, error);
    return error == NULL;
}

static void verify_page(Verify *verify)
{
    Page page = verify->page.data;

    if (!attempt(verify, copy_page) || PageIsNew(page))
        return;
    if (!verify->view.quiet)
        attempt(verify, check_history);
    check_layout(verify, page);
    check_flags(verify, page);
    zwalk_page(verify->rows, verify->block);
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
    verify->rows = &rows;
    /* Reading TOAST goes by the active snapshot, which may be too old. */
    PushActiveSnapshot(rows.snapshot);
    MemoryContext caller = MemoryContextSwitchTo(page_memory);

    for (verify->block = range.first; verify->block < range.end; verify->block++) {
        CHECK_FOR_INTERRUPTS();
        verify_page(verify);
        MemoryContextReset(page_memory);
    }
    MemoryContextSwitchTo(caller);
    PopActiveSnapshot();
    MemoryContextDelete(page_memory);
    verify->rows = NULL;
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
