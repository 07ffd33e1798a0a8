#include "worker/survey.h"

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

    if (last && compare_visits(last, &visit) == 0)
        last->aborted = Min(last->aborted, visit.aborted);
    else if (survey->nvisits < (int)lengthof(survey->visits))
        survey->visits[survey->nvisits++] = visit;
    else
        survey->damaged = true;
}

static void sort_visits(ZSurvey *survey)
{
    int count = survey->nvisits;

    qsort(survey->visits, count, sizeof(ZVisit), compare_visits);
    survey->nvisits = 0;
    for (int i = 0; i < count; i++)
        add_visit(survey, survey->visits[i]);
}

/*
 * An aborted subtransaction counts as running until its transaction has ended: before that, nobody
 * else can find a table that the transaction created. Temporary tables are found by their file.
 */
static ZXidStatus record_status(ZUndo *undo, const ZUndoRecord *record, ZXid mark)
{
    if (record->top < mark)
        return ZXID_COMMITTED;
    ZXidStatus status = zxid_status(undo, record->xid);

    if (status == ZXID_ABORTED && record->top != record->xid && undo->kind != ZUNDO_TEMP &&
        zxid_is_open(zxid_status(undo, record->top)))
        return ZXID_RUNNING;
    return status;
}

static void survey_records(ZUndo *undo, ZUndoDecoder *decoder, bool deletes, ZSurvey *survey)
{
    ZXid mark = zundo_mark(undo);
    ZXid xid = 0;
    ZXidStatus status = ZXID_UNKNOWN;

    for (int recno = 1; recno <= zundo_nrecords(decoder->page); recno++) {
        ZUndoRecord record;

        if (!zundo_decode(decoder, recno, &record) || record.xid > survey->newest ||
            record.top > record.xid) {
            survey->damaged = true;
            continue;
        }
        if (record.xid != xid)
            status = record_status(undo, &record, mark);
        xid = record.xid;

        ZVisit visit = {record.tablespace, record.file, record.block};
        bool frees = status == ZXID_COMMITTED && (record.op == ZOP_DELETE || record.op == ZOP_MOVE);

        if (status == ZXID_ABORTED)
            visit.aborted = record.top;
        else if (status != ZXID_COMMITTED && (survey->blocker == 0 || record.top < survey->blocker))
            survey->blocker = record.top;
        survey->frees |= frees;
        if (deletes ? frees : status == ZXID_ABORTED)
            add_visit(survey, visit);
    }
    sort_visits(survey);
}

void zsurvey(ZUndo *undo, BlockNumber block, BufferAccessStrategy strategy, bool deletes,
             ZSurvey *survey)
{
    Buffer buffer = ReadBufferExtended(undo->file, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
    PGAlignedBlock copy;
    ZUndoDecoder decoder = {.page = copy.data, .block = block};

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    memcpy(copy.data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);

    bool has_records = zundo_page_is(copy.data, ZUNDO_RECORDS);

    memset(survey, 0, offsetof(ZSurvey, visits));
    survey->is_overflow = zundo_page_is(copy.data, ZUNDO_OVERFLOW);
    survey->newest = zundo_tail(copy.data)->newest;
    if (!(has_records || survey->is_overflow || PageIsNew(copy.data)) ||
        survey->newest >= U64FromFullTransactionId(ReadNextFullTransactionId())) {
        survey->damaged = true;
        survey->newest = 0;
    } else if (has_records) {
        survey_records(undo, &decoder, deletes, survey);
    }
}
