#include "mvcc/write.h"

#include "mvcc/rollback.h"
#include "page/patch.h"
#include "shared/stop.h"
#include "wal/log.h"

#define NO_SLOT (-1)

/*
 * A proxy slot belongs to one subtransaction, and its owner never adds to it: there, a record
 * written by someone else could bury an aborted subtransaction, which must stay a chain's suffix.
 */
static int find_held_slot(ZView *view, const ZWrite *write)
{
    for (int i = 0; i < view->nslots; i++) {
        ZViewSlot *slot = &view->slots[i];

        if (slot->status == ZXID_FROZEN ||
            ((slot->link.flags & ZLINK_PROXY) != 0) != (write->author != ZAUTHOR_SELF))
            continue;
        if (write->author != ZAUTHOR_SELF
                ? slot->link.xid == write->xid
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
    const ZWrite own = {.author = ZAUTHOR_SELF};

    if (find_held_slot(view, &own) != NO_SLOT)
        return true;
    zrollback_page(view);
    return find_held_slot(view, &own) != NO_SLOT ||
           find_free_slot(view, false, view->nlocal) != NO_SLOT;
}

static void add_overflow_page(const ZWriter *writer, ZView *view)
{
    ZPageTail *tail = zpage_tail(view->page);
    ZWalOverflow start = {.birth = Max(writer->xid, tail->overflow_xid)};

    if (view->nfirst_overflow >= 0 || view->lost_overflow != 0)
        start.next = (ZLink){.xid = tail->overflow_xid, .block = tail->overflow_block};
    Buffer buffer = zundo_new_page(view->undo, start.birth, ZUNDO_OVERFLOW);

    /* Links to the block's last use may remain, if that was discarded by force. */
    if (view->undo->space)
        start.birth = Max(start.birth, pg_atomic_read_u64(&view->undo->space->lost));
    zlog_overflow(view->rel, view->buffer, view->undo, buffer, start);
    zstop("overflow");
    UnlockReleaseBuffer(buffer);
}

/* Returns the slot, and locks its overflow page in `home` if it has one. */
static ZViewSlot choose_slot(const ZWriter *writer, ZView *view, const ZWrite *write,
                             ZUndoReader *home, bool *held)
{
    /*
     * The next occupant must end after the last. A past transaction has not; a locker was seen
     * running after the statuses were taken, which no longer holds once they are taken again.
     */
    bool frozen_only = write->author == ZAUTHOR_PAST;

    for (;; zview_load(view), frozen_only = write->author != ZAUTHOR_SELF) {
        int number = find_held_slot(view, write);
        ZViewSlot slot;

        if (number == NO_SLOT && zrollback_page(view))
            number = find_held_slot(view, write);
        *held = number != NO_SLOT;
        /* Only the first overflow page takes new occupants, which keeps its link's xid a bound. */
        if (!*held)
            number =
                find_free_slot(view, frozen_only, view->nlocal + Max(view->nfirst_overflow, 0));

        if (number != NO_SLOT) {
            slot = view->slots[number];
        } else if (view->nfirst_overflow >= 0 && view->nfirst_overflow < ZOVERFLOW_SLOTS) {
            ZPageTail *tail = zpage_tail(view->page);

            slot = (ZViewSlot){.home = {.xid = tail->overflow_xid, .block = tail->overflow_block},
                               .index = view->nfirst_overflow,
                               .status = ZXID_FROZEN};
        } else {
            add_overflow_page(writer, view);
            continue;
        }

        if (slot.home.xid == 0 ||
            zundo_lock_overflow(home, slot.home, BUFFER_LOCK_EXCLUSIVE) == ZUNDO_FOUND)
            return slot;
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

static ZUndoRecord build_record(const ZWriter *writer, ZView *view, const ZWrite *write,
                                const ZViewSlot *slot, const ZUndoRecord *head)
{
    bool self = write->author == ZAUTHOR_SELF;
    bool is_change = write->op != ZOP_LOCK;
    ZUndoRecord record = {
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
        .payload = write->payload,
        .payload_len = write->payload_len,
    };

    if (slot->status != ZXID_FROZEN)
        record.prev = (ZLink){slot->link.xid, slot->link.block, slot->link.recno};
    record.has_change = is_change || (head && head->has_change);
    record.strongest = head ? Max(head->strongest, record.mode) : record.mode;
    record.xact_since = head ? head->xact_since : record.change;
    record.occupant = head ? head->occupant : record.prev;
    record.fresh = write->op == ZOP_INSERT ||
                   zpage_row_bound(view->page, zview_row(view, write->offset)) < record.xact_since;

    bool raises = !head || (is_change && (!head->has_change || record.cid > head->max_cid));

    record.max_cid = raises ? record.cid : head->max_cid;
    record.cid_since = raises ? record.change : head->cid_since;
    return record;
}

/*
 * An update in place changes no indexed column, so index-only scans stay right and the page stays
 * all-visible, unless it leaves slack for VACUUM to find.
 */
static bool clears_all_visible(ZView *view, const ZWrite *write)
{
    return PageIsAllVisible(view->page) && write->author != ZAUTHOR_NOBODY &&
           write->op != ZOP_LOCK && (write->op != ZOP_UPDATE || write->shrinks);
}

static void log_with_map(ZLoggedEdit *change)
{
    if (BufferIsValid(change->map))
        LockBuffer(change->map, BUFFER_LOCK_EXCLUSIVE);
    zlog_edit(change);
    zstop("write");
    if (BufferIsValid(change->map))
        UnlockReleaseBuffer(change->map);
}

/* Keeps the view true, so that more can be written under the same lock. */
static void refresh_view(ZView *view, const ZViewSlot *slot, const ZWrite *write, ZLink link)
{
    if (slot->home.xid != 0) {
        zview_load(view);
        return;
    }
    view->slots[slot->index].link = link;
    view->slots[slot->index].status = write->author == ZAUTHOR_SELF ? ZXID_MINE : ZXID_UNKNOWN;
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

void zwrite(const ZWriter *writer, ZView *view, const ZWrite *write)
{
    static ZUndoAppend append;
    ZLoggedEdit change = {
        .table = view->rel,
        .buffer = view->buffer,
        .undo = view->undo,
        .edit = {.op = write->op,
                 .speculative = write->speculative,
                 .offset = write->offset,
                 .data = write->data,
                 .len = write->len,
                 .slot = ZEDIT_NO_SLOT},
    };

    if (write->author == ZAUTHOR_NOBODY) {
        zlog_edit(&change);
        return;
    }
    if (clears_all_visible(view, write))
        visibilitymap_pin(view->rel, view->block, &change.map);

    /* Undo is read before the overflow page is locked: a reader holds one undo page at a time. */
    ZUndoRecord head;
    bool has_head = read_head(view, write, &head);
    bool rolled_back = !has_head;

    if (!has_head)
        has_head = zrollback_page(view) && read_head(view, write, &head);
    ZUndoReader home;
    bool held;

    zundo_reader_open(&home, view->undo, view->rel, view->block);
    ZViewSlot slot = choose_slot(writer, view, write, &home, &held);
    ZUndoRecord record = build_record(writer, view, write, &slot, held && has_head ? &head : NULL);

    if (rolled_back && write->op == ZOP_UPDATE)
        check_patch(view, write);
    zundo_prepare(view->undo, &record, &append);
    if (!append.extend_to)
        count_undo(writer, append.len + sizeof(uint16));
    change.record = &record;
    change.append = &append;
    change.edit.link = append.link;
    change.edit.link.flags = write->author == ZAUTHOR_SELF ? 0 : ZLINK_PROXY;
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
    UnlockReleaseBuffer(append.buffer);
    zundo_reader_close(&home);
    refresh_view(view, &slot, write, change.edit.link);
}

/* Writes as many as fit the undo page, as short records after the one that zwrite has just made. */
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

        bool fresh =
            zpage_row_bound(view->page, zview_row(view, write->offset)) < run.last.xact_since;
        if (write->op == ZOP_UPDATE)
            check_patch(view, write);
        if (end + ZWAL_EDIT_HEADER + write->len > edits + sizeof(edits) ||
            !zundo_run_add(&run, write->offset, fresh, write->payload, write->payload_len))
            break;
        end += zwal_encode_edit(&(ZEdit){.op = write->op,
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
    UnlockReleaseBuffer(run.buffer);
    return done;
}

void zwrite_many(const ZWriter *writer, ZView *view, const ZWrite *writes, int count)
{
    for (int done = 0; done < count;) {
        zwrite(writer, view, &writes[done++]);
        if (done < count)
            done += write_followers(writer, view, writes + done, count - done);
    }
}
