/*
 * zheap.undo_pages() and zheap.verify_undo(), which read the undo files page by page.
 */
#include "discard/survey.h"
#include "inspect/faults.h"
#include "inspect/undo_state.h"
#include "undo/meta.h"
#include "undo/overflow.h"

#include "access/xlog.h"
#include "storage/checksum.h"

typedef struct UndoPage {
    PGIOAlignedBlock copy;
    ZUndo *undo;
    BlockNumber block;
    const char *problem;
    ZSurvey survey;
    ZUndoMeta meta;
} UndoPage;

static const char *find_problem(UndoPage *page)
{
    char *data = page->copy.data;

    if (PageIsNew(data))
        return page->block < zmeta_read(page->undo)->length ? "it has only zeroes" : NULL;
    if (DataChecksumsEnabled() &&
        pg_checksum_page(data, page->block) != ((PageHeader)data)->pd_checksum)
        return "it fails its checksum";
    if (page->block == ZUNDO_META_BLOCK)
        return zundo_meta_read(data, &page->meta) == ZMETA_SOUND ? NULL : "it is not a meta page";
    zsurvey_copy(page->undo, page->block, data, false, &page->survey);
    return page->survey.damaged ? "it is not a page of records or of overflow slots" : NULL;
}

/* Returns false beyond the end. A page that was being written as we read it is read again. */
static bool read_page(UndoPage *page)
{
    for (int tries = 0; tries < 3; tries++) {
        CHECK_FOR_INTERRUPTS();
        if (!zundo_copy_block(page->undo, page->block, &page->copy))
            return false;
        if ((page->problem = find_problem(page)) == NULL)
            break;
    }
    return true;
}

static void each_store(void (*visit)(UndoPage *, void *), void *state)
{
    UndoPage page;

    for (ZUndoKind kind = ZUNDO_LOGGED;
         kind <= (RecoveryInProgress() ? ZUNDO_LOGGED : ZUNDO_UNLOGGED); kind++) {
        page.undo = zundo_open_locked(kind);
        page.block = 0;
        visit(&page, state);
    }
}

static bool is_empty(UndoPage *page)
{
    return PageIsNew(page->copy.data) || zundo_used(page->copy.data) == 0;
}

static const char *kind_of(UndoPage *page)
{
    if (page->problem)
        return "damaged";
    if (page->block == ZUNDO_META_BLOCK)
        return "meta";
    if (is_empty(page))
        return "empty";
    return page->survey.is_overflow ? "overflow" : "records";
}

static int count_slots(Page page)
{
    int count = 0;

    for (ZSegment segment = {0}; zoverflow_next_segment(page, &segment);)
        count += segment.count;
    return count;
}

static void list_pages(UndoPage *page, void *state)
{
    static const char *const states[] = {"active", "rollback", "held", "discardable", "free"};
    ZResult *result = state;
    ZStateJudge judge = zstate_judge(page->undo);
    Page data = page->copy.data;

    for (; read_page(page); page->block++) {
        bool tracked = page->undo->space != NULL && page->block != ZUNDO_META_BLOCK;
        bool sound = !page->problem && !is_empty(page);
        bool has_xids = sound && page->block != ZUNDO_META_BLOCK;
        ZUndoBlock entry = tracked ? zspace_entry(page->undo->space, page->block) : (ZUndoBlock){0};

        zresult_add(result, BoolGetDatum(page->undo->kind == ZUNDO_UNLOGGED));
        zresult_add(result, Int64GetDatum(page->block));
        zresult_add_text(result, kind_of(page));
        zresult_add_text(result, tracked ? states[zstate_of(&judge, &entry)] : NULL);
        zresult_add_if(result, has_xids,
                       Int32GetDatum(has_xids && page->survey.is_overflow ? count_slots(data)
                                                                          : zundo_nrecords(data)));
        zresult_add_if(result, sound, Int32GetDatum(BLCKSZ - zpage_gap(data)));
        zresult_add_if(result, has_xids, UInt64GetDatum(zundo_tail(data)->birth));
        zresult_add_if(result, has_xids, UInt64GetDatum(zundo_tail(data)->newest));
        zresult_emit(result);
    }
}

PG_FUNCTION_INFO_V1(zheap_undo_pages);
Datum zheap_undo_pages(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);

    each_store(list_pages, &result);
    return (Datum)0;
}

static void list_faults(UndoPage *page, void *faults)
{
    for (; read_page(page); page->block++)
        if (page->problem)
            zfault(faults, page->undo->file, page->block, InvalidOffsetNumber, "%s", page->problem);
}

PG_FUNCTION_INFO_V1(zheap_verify_undo);
Datum zheap_verify_undo(PG_FUNCTION_ARGS)
{
    ZFaults faults = {zresult_begin(fcinfo), .names_relation = true};

    each_store(list_faults, &faults);
    return (Datum)0;
}
