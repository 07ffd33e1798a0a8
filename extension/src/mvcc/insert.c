/*
 * Choosing a page for new rows, and filling it.
 */
#include "mvcc/insert.h"

#include "mvcc/extend.h"
#include "mvcc/overtaken.h"
#include "mvcc/prune.h"
#include "page/padding.h"
#include "wal/log.h"

#include "storage/freespace.h"
#include "storage/predicate.h"

/* Pages with room but no free slot that an insert tries before it extends the table. */
#define MAX_BUSY_PAGES 4

/* A page with only so many leftover line pointers counts as empty for the fillfactor. */
#define NEARLY_EMPTY_POINTERS (ZPAGE_PLAIN_ROWS / 8)

static Size wanted_space(const ZWriter *writer, Size need)
{
    Size nearly_empty =
        ZPAGE_CAPACITY(writer->trans_slots) - NEARLY_EMPTY_POINTERS * sizeof(ItemIdData);

    return Max(need, Min(need + writer->room, nearly_empty));
}

static bool has_room_now(const ZWriter *writer, const ZView *view, Size wanted)
{
    return zpage_gap(view->page) >= wanted &&
           zpage_next_free(view->page, 0, writer->max_rows) != InvalidOffsetNumber;
}

bool zinsert_would_fit(const ZWriter *writer, const ZView *view, Size len)
{
    return PageGetMaxOffsetNumber(view->page) == 0 ||
           has_room_now(writer, view, wanted_space(writer, ZPAGE_NEED(len)));
}

static bool has_room(const ZWriter *writer, ZView *view, Size wanted)
{
    for (bool pruned = false;; pruned = true) {
        if (has_room_now(writer, view, wanted))
            return true;
        if (pruned || !zprune_if_due(view, writer->unindexed, writer->counters))
            return false;
    }
}

/*
 * No record names a page without line pointers, so it may start afresh. A huge row costs it slots.
 */
static void set_up_empty_page(const ZWriter *writer, ZView *view, Size need)
{
    int most = Min((Size)writer->most_slots, (ZPAGE_CAPACITY(0) - need) / sizeof(ZLink));
    int nslots = Min(writer->trans_slots, most);

    if (PageIsNew(view->page) || view->nlocal < nslots || view->nlocal > most) {
        /* The old slots tell a standby's old snapshot that it has lost rows here. */
        zlog_cleanup(view->undo, zovertaken_bound(view));
        zlog_init(view->rel, view->buffer, nslots);
        zview_load(view);
    }
}

/* Row after row goes to the same page, so its buffer is tried first. */
static Buffer pin_page(const ZWriter *writer, const ZInsert *insert, BlockNumber block)
{
    static Buffer last;

    if (block == InvalidBlockNumber)
        last = zextend_take_page(writer->rel, insert->strategy);
    else if (insert->strategy != NULL)
        last = zbuffer_read(writer->rel, block, insert->strategy);
    else
        last = zbuffer_reread(writer->rel, block, last);
    return last;
}

static BlockNumber first_candidate(Relation rel, const ZInsert *insert, Size wanted)
{
    BlockNumber block = RelationGetTargetBlock(rel);

    if (block == InvalidBlockNumber && !insert->skip_fsm)
        block = GetPageWithFreeSpace(rel, wanted);
    /* For an empty table this is InvalidBlockNumber. */
    return block != InvalidBlockNumber ? block : zextend_used_length(rel, insert->strategy) - 1;
}

static void lock_page_with_room(const ZWriter *writer, const ZInsert *insert, Size need,
                                ZView *view)
{
    Relation rel = writer->rel;
    Size wanted = wanted_space(writer, need);
    BlockNumber block = insert->block ? *insert->block : first_candidate(rel, insert, wanted);

    for (int busy = 0;;) {
        zview_lock(view, rel, writer->undo, pin_page(writer, insert, block), BUFFER_LOCK_EXCLUSIVE);

        bool room = !PageIsNew(view->page) && has_room(writer, view, wanted);

        if (PageGetMaxOffsetNumber(view->page) == 0) {
            set_up_empty_page(writer, view, need);
            break;
        }
        if (room && (insert->frozen || insert->block != NULL || zwrite_has_local_slot(view)))
            break;

        Size space = zpage_free_space(view->page, writer->max_rows);

        zview_close(view);
        CHECK_FOR_INTERRUPTS();
        block = insert->skip_fsm ? InvalidBlockNumber
                                 : RecordAndGetPageWithFreeSpace(rel, view->block, space, wanted);
        if (room && ++busy >= MAX_BUSY_PAGES)
            block = InvalidBlockNumber;
    }
    RelationSetTargetBlock(rel, view->block);
}

static ZImage list_padding(Relation rel, const ZImage *images, int count)
{
    static char lists[ZPADDING_MAX];
    char *end = lists;

    for (int i = 0; i < count; i++)
        end = zpadding_put(end, RelationGetDescr(rel), images[i]);
    ZAssert(end <= lists + sizeof(lists));
    while (end > lists && end[-1] == 0)
        end--;
    return (ZImage){lists, end - lists};
}

/* Writes the first row, and as many after it as find room and consecutive line pointers. */
static int fill_page(const ZWriter *writer, ZView *view, const ZInsert *insert, int first)
{
    ZAssert(zview_is_writable(view) &&
            zpage_gap(view->page) >= ZPAGE_NEED(insert->images[first].len));
    ZAssert(insert->token == 0 || insert->count == 1);
    static char data[2 * BLCKSZ];
    char *end = data;
    Size gap = zpage_gap(view->page);
    bool was_empty = PageGetMaxOffsetNumber(view->page) == 0;
    ZWrite write = {.author = insert->frozen ? ZAUTHOR_NOBODY : ZAUTHOR_SELF};
    ZImage padding;

    write.op = ZOP_INSERT;
    /* Not the strongest: KEY SHARE on the old form of a moved row extends to this one. */
    write.mode = LockTupleNoKeyExclusive;
    write.offset = zpage_next_free(view->page, 0, writer->max_rows);
    write.count = 0;
    for (int i = first; i < insert->count; i++, write.count++) {
        ZImage image = insert->images[i];
        OffsetNumber offset = write.offset + write.count;

        if (i > first && (gap < ZPAGE_NEED(image.len) + writer->room ||
                          zpage_next_free(view->page, offset - 1, writer->max_rows) != offset))
            break;
        gap -= ZPAGE_NEED(image.len);
        end = blob_put(end, image.data, image.len);
        ItemPointerSet(&insert->tids[i], view->block, offset);
    }
    ZAssert(write.offset != InvalidOffsetNumber && end <= data + sizeof(data));
    write.data = data;
    write.len = end - data;
    if (insert->token != 0) {
        write.speculative = true;
        write.payload = (const char *)&insert->token;
        write.payload_len = sizeof(insert->token);
    }
    if (insert->decoded) {
        padding = list_padding(view->rel, insert->images + first, write.count);
        write.padding = &padding;
    }

    CheckForSerializableConflictIn(view->rel, NULL, InvalidBlockNumber);
    zwrite(writer, view, &write);
    if (insert->frozen && was_empty)
        zprune_set_all_visible(view, 0);
    return write.count;
}

void zinsert(const ZWriter *writer, const ZInsert *insert)
{
    ZAssert(zlock_holds_none());
    for (int done = 0; done < insert->count;) {
        ZView view;

        ZAssert(insert->images[done].len <= ZIMAGE_MAX);
        lock_page_with_room(writer, insert, ZPAGE_NEED(insert->images[done].len), &view);
        done += fill_page(writer, &view, insert, done);
        zview_close(&view);
    }
}

bool zinsert_here(const ZWriter *writer, ZView *view, ZImage image, ItemPointer tid)
{
    ZInsert insert = {.images = &image, .tids = tid, .count = 1};

    return has_room(writer, view, ZPAGE_NEED(image.len)) && fill_page(writer, view, &insert, 0);
}
