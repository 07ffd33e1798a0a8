/*
 * The cache of rebuilt pages: one place for each page, which goes to the page that costs most.
 */
#include "mvcc/old_pages.h"

#include "mvcc/own.h"
#include "mvcc/serializable.h"
#include "shared/levels.h"

#include "access/subtrans.h"
#include "common/hashfn.h"
#include "utils/memutils.h"

/* What copying a page costs, in records read. */
#define COPY_STEPS 128

#define MAX_ENTRIES 65536

typedef struct KeptRow {
    uint64 as_of;
    ZXid ended_by; /* 0 if nobody had */
} KeptRow;

typedef struct Kept {
    uint64 epoch;  /* of the snapshot that saw it */
    uint64 worth;  /* what it cost to rebuild */
    uint64 credit; /* walks of other pages use this up, and then take its place */
    PGAlignedBlock page;
    KeptRow rows[FLEXIBLE_ARRAY_MEMBER];
} Kept;

typedef struct Entry {
    Oid relid;
    Oid file;
    BlockNumber block;
    uint64 spent; /* on walks, since it was last kept */
    Kept *kept;
} Entry;

bool zold_pages_in_use;

static MemoryContext memory;
static Entry *entries;
static int nentries;
static int sized_for; /* work_mem */
static Size used;

/* The latest snapshot that has kept a page. */
static uint64 epoch;
static ZXid kept_xmax;
static int kept_count;
static TransactionId *kept_running;

typedef enum Age {
    AGE_UNKNOWN, /* perhaps earlier */
    AGE_SAME,
    AGE_LATER
} Age;

static Age age_of(Snapshot snapshot)
{
    int count;
    const TransactionId *running = zsnapshot_running(snapshot, &count);
    ZXid xmax = zxid_widen(snapshot->xmax);

    if (xmax != kept_xmax)
        return xmax > kept_xmax ? AGE_LATER : AGE_UNKNOWN;
    /* Equal counts do not prove equal lists: a transaction is listed twice while being prepared. */
    return count == kept_count &&
                   (count == 0 || memcmp(running, kept_running, count * sizeof(TransactionId)) == 0)
               ? AGE_SAME
               : AGE_UNKNOWN;
}

static void start_over(void)
{
    if (memory == NULL)
        memory = AllocSetContextCreate(TopMemoryContext, "zheap old pages", ALLOCSET_SMALL_SIZES);
    zold_pages_in_use = false;
    sized_for = 0;
    kept_xmax = 0;
    kept_running = NULL;
    MemoryContextReset(memory);
    nentries = (int)Min((Size)work_mem * 1024 / BLCKSZ, MAX_ENTRIES);
    used = nentries * sizeof(Entry);
    entries = MemoryContextAllocZero(memory, used);
    sized_for = work_mem;
}

static inline Entry *place_of(const ZView *view)
{
    return &entries[(murmurhash32(RelationGetRelid(view->rel)) + view->block) % nentries];
}

static inline bool is_for(const Entry *entry, const ZView *view)
{
    return entry->block == view->block && entry->relid == RelationGetRelid(view->rel) &&
           entry->file == view->rel->rd_locator.relNumber;
}

static bool may_hide_writer(ZView *view, Snapshot snapshot)
{
    return zserializable_applies(view, snapshot) && zlevels_are_mixed(view->rel, snapshot);
}

/* Sets `*whole` if this very snapshot has kept it. */
static Kept *find(ZView *view, Snapshot snapshot, bool *whole)
{
    Entry *entry = zold_pages_in_use ? place_of(view) : NULL;
    Age age = entry && entry->kept && is_for(entry, view) ? age_of(snapshot) : AGE_UNKNOWN;

    if (age == AGE_UNKNOWN || may_hide_writer(view, snapshot))
        return NULL;
    *whole =
        age == AGE_SAME && entry->kept->epoch == epoch && !zserializable_applies(view, snapshot);
    return entry->kept;
}

/* Then nobody but that transaction can have changed the row before the snapshot was taken. */
static bool still_misses(ZView *view, Snapshot snapshot, ZXid xid)
{
    if (xid < zxid_widen(snapshot->xmin) || xid < zundo_mark(view->undo) ||
        !XidInMVCCSnapshot((TransactionId)xid, snapshot) ||
        zxid_status(view->undo, xid) == ZXID_ABORTED)
        return false;
    if (zserializable_applies(view, snapshot))
        zserializable_report_writer(view->rel, snapshot,
                                    SubTransGetTopmostTransaction((TransactionId)xid));
    return true;
}

static bool is_changed_by_us(ZView *view, OffsetNumber offset)
{
    ZEvent own;

    return zown_find(view, &(ZOwnQuery){.offset = offset, .upto = UINT64_MAX}, &own);
}

bool zold_page_row(ZView *view, Snapshot snapshot, OffsetNumber offset, ZRow *row, uint64 *as_of)
{
    ZAssert(zview_is_locked(view) && zpage_has_row(view->page, offset));
    bool whole;
    Kept *kept = find(view, snapshot, &whole);

    if (kept == NULL)
        return false;
    bool present = zpage_has_row(kept->page.data, offset);

    if (!(whole || (present && still_misses(view, snapshot, kept->rows[offset].ended_by))) ||
        is_changed_by_us(view, offset))
        return false;
    kept->credit = kept->worth;
    *row = present ? zview_row_in(view, kept->page.data, offset) : (ZRow){0};
    *as_of = present ? kept->rows[offset].as_of : 0;
    return true;
}

static bool restore_row(ZView *view, Kept *kept, OffsetNumber offset, ZOldPage *old)
{
    ZRow from = zview_row_in(view, kept->page.data, offset);
    ZRow to = zview_row_in(view, old->page.data, offset);
    Size len = zrow_image(from).len;

    if (ZROW_STATE_SIZE + len > to.space)
        return false;
    memcpy(to.data, from.data, ZROW_STATE_SIZE + len);
    zrow_set_image_len(to, len);
    return true;
}

static void copy_origin(ZOldPage *old, const Kept *kept, OffsetNumber offset)
{
    old->as_of[offset] = kept->rows[offset].as_of;
    old->ended_by[offset] = kept->rows[offset].ended_by;
}

/* Restores those of `rows` whose next change the snapshot still misses. */
static bool restore_missed(ZView *view, Snapshot snapshot, Kept *kept, ZOldPage *old, ZRowSet *rows)
{
    bool has_own = zown_may_be_on(view);
    ZRowSet failed = {0};
    bool any = false;
    ZXid missed = 0;

    for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(kept->page.data); offset++) {
        ZXid ender = kept->rows[offset].ended_by;

        if (ender == 0 || !zrowset_has(rows, offset))
            continue;
        if (ender != missed && still_misses(view, snapshot, ender))
            missed = ender;
        if (ender != missed || !zpage_has_row(view->page, offset) ||
            (has_own && is_changed_by_us(view, offset)) || !restore_row(view, kept, offset, old)) {
            zrowset_add(&failed, offset, 1);
            continue;
        }
        zrowset_remove(rows, offset);
        copy_origin(old, kept, offset);
        any = true;
    }
    /* An earlier snapshot saw the other rows as they were, and nobody has written since. */
    if (any && zpage_tail(kept->page.data)->changes == zpage_tail(view->page)->changes)
        *rows = failed;
    return any;
}

bool zold_page_restore(ZView *view, Snapshot snapshot, ZOldPage *old, ZRowSet *rows)
{
    ZAssert(zview_is_locked(view));
    bool whole;
    Kept *kept = find(view, snapshot, &whole);

    if (kept == NULL)
        return false;
    if (whole && !zown_may_be_on(view)) {
        old->page = kept->page;
        *rows = (ZRowSet){0};
        for (OffsetNumber offset = 1; offset <= PageGetMaxOffsetNumber(kept->page.data); offset++)
            copy_origin(old, kept, offset);
    } else if (!restore_missed(view, snapshot, kept, old, rows)) {
        return false;
    }
    kept->credit = kept->worth;
    return true;
}

static void drop(Entry *entry)
{
    if (entry->kept == NULL)
        return;
    used -= GetMemoryChunkSpace(entry->kept);
    pfree(entry->kept);
    entry->kept = NULL;
}

bool zold_page_add_cost(const ZWalk *walk)
{
    ZView *view = walk->view;

    if (view->undo->kind == ZUNDO_TEMP || zown_may_be_on(view) ||
        may_hide_writer(view, walk->lens.snapshot))
        return false;
    if (sized_for != work_mem)
        start_over();
    Entry *entry = place_of(view);

    if (!is_for(entry, view)) {
        if (entry->kept != NULL && entry->kept->credit > walk->steps) {
            entry->kept->credit -= walk->steps;
            return false;
        }
        drop(entry);
        *entry = (Entry){RelationGetRelid(view->rel), view->rel->rd_locator.relNumber, view->block};
    }
    entry->spent += walk->steps;
    /* A scan has paid for the rebuilding already. */
    if (walk->lens.offset == 0 && walk->lens.rows == NULL)
        return walk->steps >= COPY_STEPS;
    return entry->spent >= zpage_tail(view->page)->changes - walk->reached + COPY_STEPS;
}

static void remember_snapshot(Snapshot snapshot)
{
    int count;
    const TransactionId *running = zsnapshot_running(snapshot, &count);
    TransactionId *copy = MemoryContextAlloc(memory, count * sizeof(TransactionId));

    if (kept_running != NULL)
        pfree(kept_running);
    kept_running = count > 0 ? memcpy(copy, running, count * sizeof(TransactionId)) : copy;
    kept_count = count;
    kept_xmax = zxid_widen(snapshot->xmax);
    epoch++;
}

/* Drops pages in turn, so that those in use come back and the others do not. */
static void make_room(Size size)
{
    static int hand;

    for (int i = 0; i < nentries && used + size > (Size)work_mem * 1024; i++) {
        hand = (hand + 1) % nentries;
        drop(&entries[hand]);
    }
}

void zold_page_keep(const ZView *view, Snapshot snapshot, const ZOldPage *old)
{
    Page page = unconstify(char *, &old->page.data[0]);
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    Size size = offsetof(Kept, rows) + (last + 1) * sizeof(KeptRow);
    Entry *entry = place_of(view);
    Age age = age_of(snapshot);

    ZAssert(is_for(entry, view));
    /* What a later snapshot has kept may be too new for this one. */
    for (int i = 0; age == AGE_UNKNOWN && i < nentries; i++)
        drop(&entries[i]);
    if (age != AGE_SAME)
        remember_snapshot(snapshot);
    drop(entry);
    make_room(size);

    Kept *kept = MemoryContextAlloc(memory, size);

    kept->epoch = epoch;
    kept->credit = kept->worth = entry->spent;
    kept->page = old->page;
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        bool ended = old->as_of[offset] != zpage_tail(page)->changes;

        kept->rows[offset] = (KeptRow){old->as_of[offset], ended ? old->ended_by[offset] : 0};
    }
    used += GetMemoryChunkSpace(kept);
    entry->kept = kept;
    entry->spent = 0;
    zold_pages_in_use = true;
}

void zold_pages_end_transaction(void)
{
    epoch++;
}
