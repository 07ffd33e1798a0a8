/*
 * Comparing the new row with the old, and placing it.
 */
#include "row/update.h"

#include "mvcc/insert.h"
#include "mvcc/modify.h"
#include "mvcc/own.h"
#include "mvcc/xmin.h"
#include "row/counts.h"
#include "row/handle.h"
#include "row/insert.h"
#include "row/values.h"

#include "access/xact.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#define MOST_QUESTIONS 500

static void note_change(ZUpdate *update, AttrNumber column)
{
    uint8 roles = update->columns->roles[column - 1];

    if ((roles & ZCOLUMN_INDEXED) && column <= ZTRAILER_LAST_COLUMN)
        zcolumns_add(&update->keys, column);
    if (roles & ZCOLUMN_FOREIGN_KEY)
        update->foreign = column;
    update->changed |= roles;
}

/* Compares bytes, as heap does: equal values in another form count as changed. */
LockTupleMode zupdate_compare(void *state, ZImage version)
{
    ZAssert(((ZUpdate *)state)->new_row->tts_nvalid >= ((ZUpdate *)state)->columns->count);
    static Datum values[MaxHeapAttributeNumber];
    static bool nulls[MaxHeapAttributeNumber];
    static ZDeform old;
    ZUpdate *update = state;
    TupleDesc desc = RelationGetDescr(update->rel);
    TupleTableSlot *slot = update->new_row;

    old.context = TopMemoryContext;
    zvalues_decode(update->rel, ItemPointerGetBlockNumberNoCheck(update->tid), version,
                   update->columns->count, &old, (ZValues){values, nulls});

    update->changed = update->columns->whole_row;
    update->keys = (ZColumnSet){0};
    for (int i = 0; i < update->columns->count; i++) {
        CompactAttribute *att = TupleDescCompactAttr(desc, i);

        if (update->columns->roles[i] == 0)
            continue;
        if (nulls[i] != slot->tts_isnull[i] ||
            (!nulls[i] &&
             !datumIsEqual(values[i], slot->tts_values[i], att->attbyval, att->attlen)))
            note_change(update, (AttrNumber)(i + 1));
    }
    return (update->changed & ZCOLUMN_KEY) ? LockTupleExclusive : LockTupleNoKeyExclusive;
}

/*
 * What this statement queues cannot concern a row that it has yet to update, so it asks once. The
 * server reads its whole queue to answer, so a transaction that keeps asking is told yes.
 */
static bool has_queued(ZTriggerPlan *triggers, Relation rel)
{
    static TransactionId asker;
    static int questions;

    if (triggers->knows_queue)
        return triggers->has_queued;
    if (asker != GetTopTransactionIdIfAny())
        questions = 0;
    asker = GetTopTransactionIdIfAny();
    questions += questions <= MOST_QUESTIONS;
    triggers->knows_queue = true;
    triggers->has_queued =
        questions > MOST_QUESTIONS || AfterTriggerPendingOnRel(RelationGetRelid(rel));
    return triggers->has_queued;
}

/* The reason to move a row whose queued trigger could not find its version, or ZCOUNT_IN_PLACE. */
static ZCounter judge_triggers(ZUpdate *update, ZGrip *grip, ZTriggerPlan *triggers)
{
    bool changes_key = (update->changed & ZCOLUMN_FOREIGN_KEY) != 0;
    bool inserted = false;
    int count = 0;

    if ((triggers->queues_rows || triggers->checks_keys) && zown_may_be_on(&grip->view))
        count = zhandle_count(&grip->view, zgrip_offset(grip), ZHANDLE_LAST, &inserted);
    /* A new row was queued by its plain TID, because the indexes needed that. */
    if (inserted && count == 0 && triggers->queues_rows && has_queued(triggers, update->rel))
        return ZCOUNT_MOVED_TRIGGER;

    /* The server checks an unchanged foreign key too, if the old version is our own. */
    bool is_checked = triggers->checks_keys && (changes_key || inserted || count > 0);

    if (!triggers->fires && !is_checked)
        return ZCOUNT_IN_PLACE;
    if (triggers->shows_tid || triggers->tests_tid || count == ZHANDLE_LAST)
        return triggers->fires ? ZCOUNT_MOVED_TRIGGER : ZCOUNT_MOVED_FOREIGN_KEY;
    update->handle = count;
    return ZCOUNT_IN_PLACE;
}

/*
 * A batched update does not come here: it joins only if no column with a role changes, and the
 * table has no trigger. Any other kind of reason needs a test of its own in zchange_batch_update.
 */
void zupdate_judge(const ZWriter *writer, ZUpdate *update, ZGrip *grip, ZTriggerPlan *triggers)
{
    ZAssert(zview_is_writable(&grip->view));
    update->outcome = ZCOUNT_IN_PLACE;
    update->cause = ZCAUSE_UNVERSIONED;
    update->handle = ZUPDATE_NO_HANDLE;
    update->generation = 0;
    update->blamed = InvalidOid;
    if (update->changed & ZCOLUMN_PINNED)
        update->outcome = ZCOUNT_MOVED_INDEX;
    else if (update->changed & ZCOLUMN_WATCHED)
        update->outcome = ZCOUNT_MOVED_TRIGGER;
    else if (triggers != NULL)
        update->outcome = judge_triggers(update, grip, triggers);
    if (update->outcome == ZCOUNT_IN_PLACE && zspread_judge(writer, &grip->view, &update->spread))
        update->outcome = ZCOUNT_MOVED_SPREAD;
}

ZImage zupdate_dress(const ZWriter *writer, ZImage image, ZImage old, const ZColumnSet *keys)
{
    ZAssert(image.len <= ZIMAGE_MAX);
    static char dressed[ZIMAGE_MAX + ZTRAILER_MAX];
    ZTrailer trailer;

    ztrailer_read(old, &trailer);
    if (keys != NULL && !ztrailer_renew(&trailer, keys))
        return (ZImage){0};
    if (TransactionIdIsValid(trailer.xmin) || zxmin_is_kept(writer->undo, writer->rel))
        trailer.xmin = (TransactionId)writer->xid;
    if (likely(trailer.count == 0 && !TransactionIdIsValid(trailer.xmin)))
        return image;
    return ztrailer_attach(image, &trailer, dressed);
}

static void try_in_place(const ZWriter *writer, ZUpdate *update, ZGrip *grip, ZImage image)
{
    ZRow row = zview_row(&grip->view, zgrip_offset(grip));
    bool renews =
        (update->changed & ZCOLUMN_INDEXED) && zcolumns_meet(&update->keys, &update->keys);
    bool is_burnt = renews && zrow_is_burnt(row);

    image = zupdate_dress(writer, image, zrow_image(row), renews ? &update->keys : NULL);
    if (is_burnt || image.data == NULL) {
        update->outcome = ZCOUNT_MOVED_INDEX;
        update->cause = is_burnt ? ZCAUSE_BURNT : ZCAUSE_GENERATIONS;
        return;
    }
    if (update->handle != ZUPDATE_NO_HANDLE)
        zhandle_keep_old(update->handle, zrow_image(row));
    if (!zmodify_in_place(writer, grip, image)) {
        update->outcome = ZCOUNT_MOVED_NO_SPACE;
        return;
    }
    if (update->handle != ZUPDATE_NO_HANDLE)
        zhandle_keep_new(&grip->view, image);
    if (renews)
        update->generation = zimage_generation(image, NULL);
}

void zupdate_place(const ZWriter *writer, ZUpdate *update, ZGrip *grip, ZImage image,
                   ItemPointer new_tid)
{
    ZAssert(zview_is_writable(&grip->view) && zimage_is_bare(image));
    ZAssert(!(update->changed & ZCOLUMN_KEY) || grip->mode == LockTupleExclusive);
    ZTrailer trailer;
    Size old_len = ztrailer_read(zrow_image(zview_row(&grip->view, zgrip_offset(grip))), &trailer);

    *new_tid = grip->tid;
    if (update->outcome == ZCOUNT_IN_PLACE)
        try_in_place(writer, update, grip, image);
    if (update->outcome == ZCOUNT_IN_PLACE) {
        zgrip_release(grip);
    } else {
        bool keeps = TransactionIdIsValid(trailer.xmin) || zxmin_is_kept(writer->undo, writer->rel);
        ZImage moved = keeps ? zinsert_with_xmin(image, (TransactionId)writer->xid) : image;

        zmodify_move(writer, grip, moved,
                     update->outcome == ZCOUNT_MOVED_SPREAD ? &update->spread.block : NULL,
                     new_tid);
        if (keeps)
            pfree(unconstify(char *, moved.data));
    }

    zcounts_update(writer, update->outcome, update->generation != 0,
                   ItemPointerGetBlockNumber(new_tid) != grip->view.block);
    if (image.len != old_len)
        zcounts_resize(writer, old_len, image.len);
    if (update->outcome == ZCOUNT_MOVED_FOREIGN_KEY && (update->changed & ZCOLUMN_FOREIGN_KEY))
        zcount_column_move(writer->counters,
                           (ZColumnMoves){update->foreign, ZCAUSE_FOREIGN_KEY, InvalidOid, 1});
}
