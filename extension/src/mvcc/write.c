/*
 * Choosing a transaction slot, and building the undo record and the edit of one change.
 */
#include "mvcc/write.h"

#include "mvcc/rollback.h"
#include "mvcc/segments.h"
#include "mvcc/skips.h"
#include "page/patch.h"
#include "shared/levels.h"
#include "shared/stop.h"
#include "wal/log.h"
#include "wal/undo_file.h"

#define NO_SLOT (-1)

static inline bool is_proxy(const ZWrite *write)
{
    return write->author == ZAUTHOR_LOCKER;
}

/* A lock's edit does no more than stamp the row. */
static inline ZOp edit_op(const ZWrite *write)
{
    return write->author == ZAUTHOR_PAST && write->op == ZOP_INSERT ? ZOP_LOCK : write->op;
}

static inline ZPastChange past_of(const ZWrite *write)
{
    return write->author == ZAUTHOR_PAST ? (ZPastChange){write->xid, write->top, write->cid}
                                         : (ZPastChange){0};
}

/* Whether no record of the transaction, which has been here since `since`, names the row. */
static inline bool is_fresh(ZView *view, const ZWrite *write, uint64 since)
{
    if (write->author == ZAUTHOR_PAST)
        return write->is_first;
    return write->op == ZOP_INSERT ||
           zpage_row_bound(view->page, zview_row(view, write->offset)) < since;
}

/*
 * The slot that the author has on this page already. A record written in another transaction's name
 * goes in a proxy slot, and never in that transaction's own. There it could land on top of an
 * aborted subtransaction's records, and rollback takes records only off the top of a chain.
 */
static int find_held_slot(ZView *view, const ZWrite *write)
{
    for (int i = 0; i < view->nslots; i++) {
        ZViewSlot *slot = &view->slots[i];

        if (slot->status == ZXID_FROZEN ||
            ((slot->link.flags & ZLINK_PROXY) != 0) != is_proxy(write))
            continue;
        if (is_proxy(write) ? slot->link.xid == write->xid
                            : slot->status == ZXID_MINE ||
                                  (slot->status == ZXID_UNKNOWN && zxid_is_mine(slot->link.xid)))
            return i;
    }
    return NO_SLOT;
}

/* A slot passes on once its occupant has committed, however old the oldest snapshot is. */
static int find_free_slot(ZView *view, bool frozen_only, int limit)
{
    for (int i = 0; i < limit; i++) {
        ZXidStatus status = view->slots[i].status;

        if (status == ZXID_FROZEN || (status == ZXID_COMMITTED && !frozen_only))
            return i;
    }
    return NO_SLOT;
}

bool zwrite_has_local_slot(ZView *view)
{
    ZAssert(zview_is_writable(view));
    const ZWrite own = {.author = ZAUTHOR_SELF};

    if (find_held_slot(view, &own) != NO_SLOT)
        return true;
    /* What is left may be our own, and long. */
    if (zrollback_batch(view) == ZROLLBACK_PARTLY)
        return false;
    return find_held_slot(view, &own) != NO_SLOT ||
           find_free_slot(view, false, view->nlocal) != NO_SLOT;
}

/* At least what the write takes from the gap. */
static Size space_taken(ZView *view, const ZWrite *write)
{
    if (write->op == ZOP_INSERT)
        return write->len + (Size)write->count * ZPAGE_NEED(0);
    if (write->op != ZOP_UPDATE)
        return 0;
    ZRow row = zview_row(view, write->offset);
    Size space =
        ZROW_STATE_SIZE + Max(zpatch_result_len(write->data, write->len, zrow_image(row).len), 0);

    return space - Min(space, row.space);
}

/* A slot on the page spares every later reader and writer a visit to an overflow page. */
static bool may_add_slot(const ZWriter *writer, ZView *view, const ZWrite *write)
{
    return view->nlocal < writer->most_slots &&
           zpage_gap(view->page) >= sizeof(ZLink) + space_taken(view, write);
}

/* `reloaded` says that the view's statuses are newer than the caller's knowledge of the author. */
static ZViewSlot choose_slot(const ZWriter *writer, ZView *view, const ZWrite *write, bool reloaded,
                             bool *held)
{
    for (;; zview_load(view), reloaded = true) {
        /*
         * Readers rely on each occupant of a slot ending after the one before it. We are running,
         * so we may follow any that has committed. A locker was seen to be running after the view's
         * statuses were taken, so it may follow those until they are reloaded.
         */
        bool frozen_only = is_proxy(write) && reloaded;
        const ZSegment *segment = &view->segment;
        int number = find_held_slot(view, write);

        if (number == NO_SLOT && reloaded && zrollback_for_write(view))
            number = find_held_slot(view, write);
        *held = number != NO_SLOT;
        /* Only the first segment takes new occupants, which keeps its link's xid a bound. */
        if (!*held)
            number = find_free_slot(view, frozen_only, view->nlocal + segment->count);
        if (!*held && (number == NO_SLOT || number >= view->nlocal) &&
            may_add_slot(writer, view, write))
            return (ZViewSlot){.index = view->nlocal, .status = ZXID_FROZEN};
        if (number != NO_SLOT)
            return view->slots[number];
        if (segment->count < segment->capacity)
            return (ZViewSlot){.home = zpage_overflow(view->page),
                               .index = segment->first + segment->count,
                               .status = ZXID_FROZEN};
        zsegments_grow(view, writer->xid);
    }
}

static void count_claim(const ZWriter *writer, ZView *view, const ZViewSlot *slot)
{
    int others = 0;

    for (int i = 0; i < view->nslots; i++)
        others += zxid_is_open(view->slots[i].status);
    zcount(writer->counters, ZCOUNT_CLAIMS, 1);
    zcount(writer->counters, ZCOUNT_WRITERS + Min(others, ZPAGE_MAX_SLOTS - 1), 1);
    if (slot->status == ZXID_COMMITTED)
        zcount(writer->counters, ZCOUNT_REUSES, 1);
    if (slot->home.xid != 0)
        zcount(writer->counters, ZCOUNT_OVERFLOWS, 1);
}

static void count_undo(const ZWriter *writer, Size bytes)
{
    if (writer->undo->kind != ZUNDO_TEMP)
        zcount(writer->counters, ZCOUNT_UNDO_WRITTEN, bytes);
}

/* The slots that we know to be committed, to be flagged so along with our edit. */
static uint32 unflagged_commits(ZView *view)
{
    uint32 bits = 0;

    for (int i = 0; i < Min(view->nlocal, 32); i++)
        if (view->slots[i].status == ZXID_COMMITTED &&
            !(view->slots[i].link.flags & ZLINK_COMMITTED))
            bits |= 1U << i;
    return bits;
}

/* Reads the record at the head of the slot that the author holds already. */
static bool read_head(ZView *view, const ZWrite *write, ZUndoRecord *head)
{
    int number = find_held_slot(view, write);
    ZUndoReader reader;

    if (number == NO_SLOT)
        return false;
    if (zundo_is_last(view->undo, view->slots[number].link)) {
        *head = view->undo->last;
        return true;
    }
    zundo_reader_open(&reader, view->undo, view->rel, view->block);
    ZUndoFound found = zundo_read(&reader, view->slots[number].link, UINT64_MAX, head);

    zundo_reader_close(&reader);
    return found == ZUNDO_FOUND;
}

static void build_record(const ZWriter *writer, ZView *view, const ZWrite *write,
                         const ZViewSlot *slot, const ZUndoRecord *head, ZUndoRecord *record)
{
    bool self = !is_proxy(write);
    bool is_change = write->op != ZOP_LOCK;

    *record = (ZUndoRecord){
        .op = write->op,
        .mode = write->mode,
        .speculative = write->speculative,
        .offset = write->offset,
        .count = Max(write->count, 1),
        .xid = self ? writer->xid : write->xid,
        .top = self ? writer->top : write->top,
        .cid = self ? writer->cid : write->cid,
        .tablespace = view->rel->rd_rel->reltablespace,
        .file = view->rel->rd_locator.relNumber,
        .block = view->block,
        .change = zpage_tail(view->page)->changes + 1,
        .first = head == NULL,
        .seal = write->seal,
        .payload = write->payload,
        .payload_len = write->payload_len,
    };

    if (slot->status != ZXID_FROZEN)
        record->prev = (ZLink){slot->link.xid, slot->link.block, slot->link.recno};
    record->has_change = is_change || (head && head->has_change);
    record->strongest = head ? Max(head->strongest, record->mode) : record->mode;
    record->xact_since = head ? head->xact_since : record->change;
    record->occupant = head ? head->occupant : record->prev;
    record->fresh = is_fresh(view, write, record->xact_since);
    record->past = past_of(write);

    /* Our own snapshot may miss a past change, so no command of ours may skip it. */
    CommandId cid = write->author == ZAUTHOR_PAST ? InvalidCommandId : record->cid;
    bool raises = !head || (is_change && (!head->has_change || cid > head->max_cid));

    record->max_cid = raises ? cid : head->max_cid;
    record->cid_since = raises ? record->change : head->cid_since;
}

/* An update in place that keeps its index entries leaves index-only scans right. */
static bool clears_all_visible(ZView *view, const ZWrite *write)
{
    return PageIsAllVisible(view->page) && write->author != ZAUTHOR_NOBODY &&
           write->op != ZOP_LOCK && (write->op != ZOP_UPDATE || write->needs_vacuum);
}

static void log_with_map(ZLoggedEdit *change)
{
    if (BufferIsValid(change->map))
        zlock_page(change->map, BUFFER_LOCK_EXCLUSIVE, ZRANK_MAP_PAGE);
    zlog_edit(change);
    zstop("write");
    if (BufferIsValid(change->map))
        zrelease_page(change->map);
}

/* Keeps the view true, so that more can be written under the same lock. */
static void refresh_view(ZView *view, const ZViewSlot *slot, const ZWrite *write, ZLink link)
{
    if (slot->home.xid != 0 || slot->index == view->nlocal) {
        zview_load(view);
        return;
    }
    view->slots[slot->index].link = link;
    view->slots[slot->index].status = is_proxy(write) ? ZXID_UNKNOWN : ZXID_MINE;
    view->quiet = false;
}

/* On a damaged page, rolling back other rows may have changed this one since the patch was made. */
static void check_patch(ZView *view, const ZWrite *write)
{
    ZRow row = zview_row(view, write->offset);
    int len = zpatch_result_len(write->data, write->len, zrow_image(row).len);

    if (len < 0 || ZROW_STATE_SIZE + (Size)len > row.space + zpage_gap(view->page))
        zheap_damaged(view->rel, view->block, "row %u overlaps an aborted change", write->offset);
}

static void write_one(const ZWriter *writer, ZView *view, const ZWrite *write, int followers)
{
    ZAssert(zview_is_writable(view) && view->rel == writer->rel && view->undo == writer->undo);
    ZAssert(edit_op(write) == ZOP_INSERT || zpage_has_row(view->page, write->offset));
    ZAssert(write->author != ZAUTHOR_LOCKER || write->op == ZOP_LOCK);
    ZAssert(write->author != ZAUTHOR_SELF || zxid_is_mine(writer->xid));
    static ZUndoAppend append;
    ZLoggedEdit change = {
        .table = view->rel,
        .buffer = view->buffer,
        .undo = view->undo,
        .edit = {.op = edit_op(write),
                 .speculative = write->speculative,
                 .offset = write->offset,
                 .data = write->data,
                 .len = write->len,
                 .slot = ZEDIT_NO_SLOT},
    };

    if (write->padding != NULL)
        change.padding = *write->padding;
    if (write->author == ZAUTHOR_NOBODY) {
        zlog_edit(&change);
        return;
    }
    if (write->author == ZAUTHOR_SELF && write->op != ZOP_LOCK)
        zlevels_note_writer(view->rel, writer->xid);
    if (clears_all_visible(view, write))
        visibilitymap_pin(view->rel, view->block, &change.map);

    /* Undo is read before the overflow page is locked: a reader holds one undo page at a time. */
    ZUndoRecord head;
    bool has_head = read_head(view, write, &head);
    bool rolled_back = !has_head;

    if (!has_head)
        has_head = zrollback_for_write(view) && read_head(view, write, &head);
    ZUndoReader home;
    ZUndoRecord record;
    ZViewSlot slot;
    bool held;

    zundo_reader_open(&home, view->undo, view->rel, view->block);
    for (bool reloaded = false;; zview_load(view), reloaded = true) {
        slot = choose_slot(writer, view, write, reloaded, &held);
        build_record(writer, view, write, &slot, held && has_head ? &head : NULL, &record);
        zskips_offer(view, &record, followers);
        if (slot.home.xid == 0 ||
            zundo_lock_overflow(&home, slot.home, BUFFER_LOCK_EXCLUSIVE) == ZUNDO_FOUND)
            break;
    }

    ZAssert(held || slot.status == ZXID_FROZEN || slot.status == ZXID_COMMITTED);
    if (rolled_back && write->op == ZOP_UPDATE)
        check_patch(view, write);
    if (!zundo_prepare(view->undo, &record, &append))
        zundo_prepare_first(&record, zundo_new_page(view->undo, writer->xid, ZUNDO_RECORDS),
                            writer->xid, &append);
    if (!append.extend_to)
        count_undo(writer, append.len + sizeof(uint16));
    change.record = &record;
    change.append = &append;
    change.edit.link = append.link;
    change.edit.link.flags = is_proxy(write) ? ZLINK_PROXY : 0;
    if (slot.home.xid == 0) {
        change.edit.slot = slot.index;
        change.edit.same_xid = slot.link.xid == record.xid;
    } else {
        change.overflow = home.buffer;
        change.overflow_index = slot.index;
        change.edit.raises_overflow = slot.home.block == zpage_tail(view->page)->overflow_block;
    }
    if (!held) {
        change.edit.committed = unflagged_commits(view);
        if (slot.home.xid == 0 && slot.index < 32)
            change.edit.committed &= ~(1U << slot.index);
        count_claim(writer, view, &slot);
    }

    log_with_map(&change);
    zrelease_page(append.buffer);
    zundo_reader_close(&home);
    refresh_view(view, &slot, write, change.edit.link);
}

void zwrite(const ZWriter *writer, ZView *view, const ZWrite *write)
{
    write_one(writer, view, write, 0);
}

/* Writes as many as fit the undo page, as short records after the one that was just made. */
static int write_followers(const ZWriter *writer, ZView *view, const ZWrite *writes, int count)
{
    static char edits[4 * BLCKSZ];
    static ZUndoRun run;
    int number = find_held_slot(view, writes);
    char *end = edits;
    int done = 0;

    if (number == NO_SLOT || number >= view->nlocal ||
        !zundo_is_last(view->undo, view->slots[number].link) || !zundo_run_begin(view->undo, &run))
        return 0;
    for (; done < count; done++) {
        const ZWrite *write = &writes[done];
        ZRunStep step = {.op = write->op,
                         .mode = write->mode,
                         .offset = write->offset,
                         .fresh = is_fresh(view, write, run.last.xact_since),
                         .past = past_of(write),
                         .seal = write->seal,
                         .payload = write->payload,
                         .payload_len = write->payload_len};

        ZAssert(!is_proxy(write) && edit_op(write) != ZOP_INSERT && !write->needs_vacuum);
        if (write->op == ZOP_UPDATE)
            check_patch(view, write);
        if (end + ZWAL_EDIT_HEADER + write->len > edits + sizeof(edits) ||
            !zundo_run_add(&run, &step))
            break;
        end += zwal_encode_edit(&(ZEdit){.op = edit_op(write),
                                         .offset = write->offset,
                                         .len = write->len,
                                         .slot = number,
                                         .link = run.link,
                                         .same_xid = true},
                                end);
        if (write->len > 0)
            end = (char *)memcpy(end, write->data, write->len) + write->len;
    }
    if (done > 0) {
        zlog_run(view->rel, view->buffer, edits, end - edits, view->undo, &run);
        zstop("write");
        view->slots[number].link = run.link;
        count_undo(writer, run.space);
    }
    zrelease_page(run.buffer);
    return done;
}

void zwrite_many(const ZWriter *writer, ZView *view, const ZWrite *writes, int count)
{
    ZAssert(zview_is_writable(view));
    for (int done = 0; done < count;) {
        write_one(writer, view, &writes[done], count - done - 1);
        if (++done < count)
            done += write_followers(writer, view, writes + done, count - done);
    }
}
