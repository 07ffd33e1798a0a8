/*
 * Noticing that updates keep meeting other writers, and finding an emptier page.
 */
#include "mvcc/spread.h"

#include "mvcc/insert.h"
#include "page/trailer.h"
#include "undo/meta.h"

#include "common/pg_prng.h"

/* The score rises while more than one update in nine meets a writer, and is due after 32 in a row.
 */
#define MEETING_POINTS 8
#define DUE_POINTS (32 * MEETING_POINTS)

/* A table this long has locks enough. Writers that extend it at the same time may add some more. */
#define MOST_BLOCKS 128
#define LATE_BLOCKS 32

/* A move pays only if the row is updated again, which a queue's rows are not. */
#define UPDATES_PER_INSERT 4

/* The first is one of the last pages, since all older ones may be full. */
#define CANDIDATES 3
#define LAST_BLOCKS 16

typedef struct Crowding {
    Oid relid;
    int points;
    ZXid newest_met;
} Crowding;

/* Tables that share an entry take it from each other only once its points are gone. */
static Crowding crowdings[61];

static inline Crowding *crowding_of(const ZWriter *writer)
{
    return &crowdings[RelationGetRelid(writer->rel) % lengthof(crowdings)];
}

static bool is_updated_often(Relation rel)
{
    ZEvidence evidence = zcounters_evidence(RelationGetRelid(rel));

    return evidence.updates_in_place >= UPDATES_PER_INSERT * evidence.inflow.rows;
}

static pg_noinline ZSpread find_page(const ZWriter *writer, Size len)
{
    BlockNumber length = RelationGetNumberOfBlocks(writer->rel);
    ZSpread spread = {.is_due = true, .may_extend = length < MOST_BLOCKS, .rows = ZPAGE_MAX_ROWS};

    /* An update must not fail for a page in quarantine that it has no business with. */
    if (length == 0 || length > MOST_BLOCKS + LATE_BLOCKS ||
        zmeta_lists(writer->undo)->nranges > 0 || !is_updated_often(writer->rel))
        return (ZSpread){0};
    for (int i = 0; i < CANDIDATES; i++) {
        BlockNumber first = i == 0 ? length - Min(length, LAST_BLOCKS) : 0;
        ZView view;

        zview_open(&view, writer->rel, writer->undo,
                   pg_prng_uint64_range(&pg_global_prng_state, first, length - 1),
                   BUFFER_LOCK_SHARE, NULL);
        int rows = zview_count_rows(&view);

        if (rows < spread.rows && zinsert_would_fit(writer, &view, len + ZTRAILER_MAX)) {
            spread.block = view.block;
            spread.rows = rows;
        }
        zview_close(&view);
    }
    return spread;
}

ZSpread zspread_plan(const ZWriter *writer, Size len, bool follows_other_rows)
{
    ZAssert(zlock_holds_none());
    Crowding *crowding = crowding_of(writer);

    /* Statements that take many rows in the table's order would deadlock if that order changed. */
    if (follows_other_rows && crowding->relid == RelationGetRelid(writer->rel))
        crowding->points = 0;
    if (likely(crowding->points < DUE_POINTS) || crowding->relid != RelationGetRelid(writer->rel))
        return (ZSpread){0};
    ZSpread spread = find_page(writer, len);

    if (!spread.is_due)
        crowding->points = 0;
    return spread;
}

/* The grip has left a slot's status unknown only if the snapshot misses its occupant. */
static ZXid newest_other_writer(const ZView *view)
{
    ZXid newest = 0;

    for (const ZViewSlot *slot = view->slots; slot < view->slots + view->nslots; slot++)
        if (slot->status == ZXID_UNKNOWN || slot->status == ZXID_RUNNING)
            newest = Max(newest, slot->link.xid);
    return newest;
}

/* A long transaction counts once: it keeps its slot, but does not keep taking the lock. */
static bool meets_writer(const ZWriter *writer, const ZView *view)
{
    Crowding *crowding = crowding_of(writer);
    ZXid newest = view->quiet ? 0 : newest_other_writer(view);
    Oid relid = RelationGetRelid(writer->rel);

    if (newest <= crowding->newest_met || (crowding->relid != relid && crowding->points > 0)) {
        crowding->points = Max(crowding->points - 1, 0);
        return false;
    }
    *crowding = (Crowding){relid, Min(crowding->points + MEETING_POINTS, 2 * DUE_POINTS), newest};
    return true;
}

/* A row goes only where it has at most half as many neighbours, so the moves come to an end. */
bool zspread_judge(const ZWriter *writer, ZView *view, ZSpread *spread)
{
    ZAssert(zview_is_writable(view));
    if (!meets_writer(writer, view) || likely(!spread->is_due))
        return false;
    int rows = zview_count_rows(view);

    if (rows >= 2 * (spread->rows + 1))
        return true;
    if (rows > 1 && spread->may_extend) {
        spread->block = InvalidBlockNumber;
        return true;
    }
    crowding_of(writer)->points = 0;
    return false;
}
