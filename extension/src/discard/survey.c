/*
 * Going through the records of one undo page, and summing up what they wait for.
 */
#include "discard/survey.h"

#include "shared/damage.h"

static int compare_visits(const void *left, const void *right)
{
    const ZVisit *a = left;
    const ZVisit *b = right;

    if (a->tablespace != b->tablespace)
        return a->tablespace < b->tablespace ? -1 : 1;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->block > b->block) - (a->block < b->block);
}

static void add_visit(ZSurvey *survey, ZVisit visit)
{
    ZVisit *last = survey->nvisits > 0 ? &survey->visits[survey->nvisits - 1] : NULL;

    if (last && compare_visits(last, &visit) == 0) {
        last->aborted = Min(last->aborted, visit.aborted);
        last->is_open |= visit.is_open;
    } else if (survey->nvisits < (int)lengthof(survey->visits)) {
        survey->visits[survey->nvisits++] = visit;
    } else {
        survey->damaged = true;
    }
}

static void sort_visits(ZSurvey *survey)
{
    int count = survey->nvisits;

    qsort(survey->visits, count, sizeof(ZVisit), compare_visits);
    survey->nvisits = 0;
    for (int i = 0; i < count; i++)
        add_visit(survey, survey->visits[i]);
}

static ZFileBytes *find_file(ZSurvey *survey, const ZUndoRecord *record)
{
    ZFileBytes *file = survey->files;

    for (; file < survey->files + survey->nfiles; file++)
        if (file->file == record->file && file->tablespace == record->tablespace)
            return file;
    *file = (ZFileBytes){record->tablespace, record->file};
    survey->nfiles++;
    return file;
}

static inline void keep_oldest(ZXid *oldest, ZXid xid)
{
    if (*oldest == 0 || xid < *oldest)
        *oldest = xid;
}

static void survey_records(ZUndo *undo, ZUndoDecoder *decoder, bool deletes, ZSurvey *survey)
{
    ZXid mark = zundo_mark(undo);
    ZXid xid = 0;
    ZXidStatus status = ZXID_UNKNOWN;
    bool top_is_open = false;

    for (int recno = 1; recno <= zundo_nrecords(decoder->page); recno++) {
        ZUndoRecord record;

        if (!zundo_decode(decoder, recno, &record) || record.xid > survey->newest ||
            !zxid_is_assigned(record.xid) || !zxid_is_assigned(record.top) ||
            survey->nfiles == ZSURVEY_MAX) {
            survey->damaged = true;
            return;
        }
        if (record.xid != xid) {
            status = record.top < mark ? ZXID_COMMITTED : zxid_status(undo, record.xid);
            top_is_open = status == ZXID_ABORTED && record.top != record.xid &&
                          zxid_is_open(zxid_status(undo, record.top));
        }
        xid = record.xid;

        ZVisit visit = {record.tablespace, record.file, record.block};
        ZFileBytes *file = find_file(survey, &record);
        Size space = zundo_record_space(decoder->page, recno);
        bool frees = status == ZXID_COMMITTED && (record.op == ZOP_DELETE || record.op == ZOP_MOVE);

        file->bytes += space;
        if (status == ZXID_ABORTED) {
            visit.aborted = record.top;
            visit.is_open = top_is_open;
            file->aborted_bytes += space;
            keep_oldest(&survey->aborted, record.top);
        } else if (status != ZXID_COMMITTED && survey->blocker != record.xid) {
            /* A subtransaction that has the page to itself is watched, for ROLLBACK TO. */
            keep_oldest(&survey->blocker, survey->blocker == 0 ? record.xid : record.top);
        }
        survey->frees |= frees;
        if (deletes ? frees : status == ZXID_ABORTED)
            add_visit(survey, visit);
    }
    sort_visits(survey);
}

void zsurvey_copy(ZUndo *undo, BlockNumber block, Page page, bool deletes, ZSurvey *survey)
{
    bool has_records = zundo_page_is(page, ZUNDO_RECORDS);

    memset(survey, 0, offsetof(ZSurvey, visits));
    survey->is_overflow = zundo_page_is(page, ZUNDO_OVERFLOW);
    survey->newest = zundo_tail(page)->newest;
    if (!(has_records || survey->is_overflow || (PageIsNew(page) && undo->kind == ZUNDO_TEMP)) ||
        !zxid_is_plausible(survey->newest) || zundo_tail(page)->birth > survey->newest)
        survey->damaged = true;
    else if (has_records)
        survey_records(undo, &(ZUndoDecoder){.page = page, .block = block}, deletes, survey);
}

void zsurvey(ZUndo *undo, BlockNumber block, BufferAccessStrategy strategy, bool deletes,
             ZSurvey *survey)
{
    ZAssert(block != ZUNDO_META_BLOCK);
    Buffer buffer = zbuffer_read(undo->file, block, strategy);
    PGAlignedBlock copy;

    zlock_page(buffer, BUFFER_LOCK_SHARE, ZRANK_UNDO_PAGE);
    memcpy(copy.data, BufferGetPage(buffer), BLCKSZ);
    zrelease_page(buffer);
    zsurvey_copy(undo, block, copy.data, deletes, survey);
}
