/*
 * The table page format.
 *
 *     header | line pointers -> free <- rows | transaction slots | tail
 *
 * Rows lie back to back, so the gap in the middle is all the free space there is.
 */
#ifndef ZHEAP_PAGE_PAGE_H
#define ZHEAP_PAGE_PAGE_H

#include "page/row.h"

#include "access/htup_details.h"
#include "storage/bufpage.h"

#define ZPAGE_MAGIC 0x7a68
#define ZPAGE_VERSION 2

#define ZPAGE_DEFAULT_SLOTS 4
#define ZPAGE_MAX_SLOTS 128

/* As many as fit. Only a dense table goes beyond heap's limit, which TID bitmaps enforce. */
#define ZPAGE_MAX_ROWS 1018
#define ZPAGE_PLAIN_ROWS MaxHeapTuplesPerPage

/* A transaction id with its epoch; 0 for none. */
typedef uint64 ZXid;

/* Leads to the newest undo record of a chain. A transaction slot is one of these. */
typedef struct ZLink {
    ZXid xid; /* the subtransaction that wrote the record */
    BlockNumber block;
    uint16 recno;
    uint16 flags;
} ZLink;

#define ZLINK_COMMITTED 0x0001 /* saves a look at pg_xact */
#define ZLINK_PROXY 0x0002     /* written by someone else; its owner must not add to it */

/*
 * Emptied by a rollback, which cannot bring back an occupant that was below the mark. The xid is 0,
 * and `block` has the low half of that mark, for the snapshots of standbys.
 */
#define ZLINK_VACATED 0x0004

/* The tail's flags. The higher bits are the cell of the first overflow segment. */
#define ZPAGE_QUARANTINED 0x01
#define ZPAGE_CELL_SHIFT 1

#define ZPAGE_QUARANTINE_TEXT                                                                      \
    "it is in quarantine, because aborted changes could not be taken off it"

typedef struct ZPageTail {
    uint64 changes;    /* numbers every change, which orders the records of different slots */
    ZXid overflow_xid; /* the newest xid in the first overflow segment */
    BlockNumber overflow_block;
    uint8 flags;
    uint8 version;
    uint16 magic;
} ZPageTail;

StaticAssertDecl(sizeof(ZLink) == 16 && sizeof(ZPageTail) == 24, "on-disk sizes");

/* Room for line pointers and rows on an empty page. */
#define ZPAGE_CAPACITY(nslots)                                                                     \
    (BLCKSZ - SizeOfPageHeaderData - sizeof(ZPageTail) - (nslots) * sizeof(ZLink))

/* What an image takes from the free space. */
#define ZPAGE_NEED(image_len) ((image_len) + ZROW_STATE_SIZE + sizeof(ItemIdData))

StaticAssertDecl(ZPAGE_MAX_ROWS == ZPAGE_CAPACITY(0) / ZPAGE_NEED(ZIMAGE_HEADER), "rows on a page");

static inline ZPageTail *zpage_tail(Page page)
{
    return (ZPageTail *)(page + BLCKSZ - sizeof(ZPageTail));
}

static inline ZLink *zpage_slots(Page page)
{
    return (ZLink *)(page + ((PageHeader)page)->pd_special);
}

static inline int zpage_nslots(Page page)
{
    return (int)((ZLink *)zpage_tail(page) - zpage_slots(page));
}

static inline ZLink zpage_overflow(Page page)
{
    const ZPageTail *tail = zpage_tail(page);

    return (ZLink){tail->overflow_xid, tail->overflow_block, tail->flags >> ZPAGE_CELL_SHIFT};
}

static inline void zpage_set_overflow(Page page, ZLink link)
{
    ZPageTail *tail = zpage_tail(page);

    tail->overflow_xid = link.xid;
    tail->overflow_block = link.block;
    tail->flags = (tail->flags & ZPAGE_QUARANTINED) | link.recno << ZPAGE_CELL_SHIFT;
    tail->version = ZPAGE_VERSION;
}

/* For a page of any kind that is about to be read all over, and is seldom in the processor's cache.
 */
static inline void zpage_prefetch(Page page)
{
    const int line = 64;

    for (int at = 0; at < BLCKSZ; at += line)
        __builtin_prefetch(page + at);
}

static inline Size zpage_gap(Page page)
{
    return ((PageHeader)page)->pd_upper - ((PageHeader)page)->pd_lower;
}

static inline bool zpage_has_row(Page page, OffsetNumber offset)
{
    return offset >= FirstOffsetNumber && offset <= PageGetMaxOffsetNumber(page) &&
           ItemIdIsNormal(PageGetItemId(page, offset));
}

static inline ZRow zpage_row(Page page, OffsetNumber offset)
{
    ItemId item = PageGetItemId(page, offset);

    return (ZRow){page + ItemIdGetOffset(item), ItemIdGetLength(item)};
}

#define ZCACHE_LINE ((Size)PG_CACHE_LINE_SIZE / 2) /* the server allows for the longest */

/* Every visit reads both ends of a page, and a cold one should not cost two waits for memory. */
static inline void zpage_prefetch_ends(Page page)
{
    __builtin_prefetch(page);
    __builtin_prefetch(page + BLCKSZ - 1);
    __builtin_prefetch(page + BLCKSZ - 1 - ZCACHE_LINE);
}

/* A row's header is read before its values. This makes one wait for memory of the two. */
static inline void zpage_prefetch_row(Page page, OffsetNumber offset)
{
    if (!zpage_has_row(page, offset))
        return;
    ZRow row = zpage_row(page, offset);

    for (Size at = 0; at < Min(row.space, 8 * ZCACHE_LINE) + ZCACHE_LINE - 1; at += ZCACHE_LINE)
        __builtin_prefetch(row.data + Min(at, row.space - 1));
}

/* Whether the row at a normal line pointer can be accessed without leaving the page. */
static inline bool zpage_row_is_sound(Page page, OffsetNumber offset)
{
    PageHeader header = (PageHeader)page;
    ZRow row = zpage_row(page, offset);

    return row.data >= page + header->pd_upper &&
           row.data + row.space <= page + header->pd_special && row.space >= ZROW_HEADER &&
           zrow_slack(row) <= row.space - ZROW_HEADER;
}

/* An upper bound on the change number of the row's last record, from the low bits in its stamp. */
static inline uint64 zpage_row_bound(Page page, ZRow row)
{
    uint64 changes = zpage_tail(page)->changes;

    return changes - ((changes - zrow_state(row)) & ZROW_STAMP_MASK);
}

extern void zpage_init(Page page, int nslots);

/* What is wrong with the page's header and tail, or NULL. A new page is sound. */
extern const char *zpage_problem(Page page);

/* Whether the rows are sound, and neither overlap nor leave gaps. The header must be sound. */
extern bool zpage_rows_are_packed(Page page);

/* The line pointer that an insert would take after `after`, or InvalidOffsetNumber. */
static inline OffsetNumber zpage_next_free(Page page, OffsetNumber after, int max_rows)
{
    OffsetNumber last = PageGetMaxOffsetNumber(page);

    if (PageHasFreeLinePointers(page))
        for (OffsetNumber offset = after + 1; offset <= Min(last, max_rows); offset++)
            if (!ItemIdIsUsed(PageGetItemId(page, offset)))
                return offset;
    last = Max(last, after);
    return last < max_rows ? last + 1 : InvalidOffsetNumber;
}

/* The space for new rows, as the free space map should know it. A `max_rows` of 0 is guessed. */
extern Size zpage_free_space(Page page, int max_rows);

static inline void zpage_add_row(Page page, OffsetNumber offset, uint16 state, ZImage image)
{
    ZAssert(offset > PageGetMaxOffsetNumber(page) || !ItemIdIsUsed(PageGetItemId(page, offset)));
    ZAssert(offset <= ZPAGE_MAX_ROWS && image.len >= ZIMAGE_HEADER);
    PageHeader header = (PageHeader)page;
    Size space = ZROW_STATE_SIZE + image.len;
    Size start = header->pd_upper - space;

    ZAssert(zpage_gap(page) >= ZPAGE_NEED(image.len));
    if (offset > PageGetMaxOffsetNumber(page)) {
        ZAssert(offset == PageGetMaxOffsetNumber(page) + 1);
        header->pd_lower += sizeof(ItemIdData);
        /* The search came this far, so it found no free one. */
        PageClearHasFreeLinePointers(page);
    }
    header->pd_upper = start;
    *PageGetItemId(page, offset) =
        (ItemIdData){.lp_off = start, .lp_flags = LP_NORMAL, .lp_len = space};
    store_u16(page + start, state);
    memcpy(page + start + ZROW_STATE_SIZE, image.data, image.len);
}

/* Whether it leads to a sound row with none of `states`. A loop passes its own copy of the header.
 */
static inline bool zpage_item_is_plain(Page page, const PageHeaderData *header, ItemIdData item,
                                       uint16 states)
{
    return item.lp_flags == LP_NORMAL && item.lp_off >= header->pd_upper &&
           item.lp_len >= ZROW_HEADER &&
           (unsigned)item.lp_off + item.lp_len <= header->pd_special &&
           !(load_u16(page + item.lp_off) & states);
}

/* Lists the line pointers but those of sound rows that are not deleted or stale, and have no slack.
 */
extern int zpage_list_odd_rows(Page page, OffsetNumber *offsets);

/* Takes it from the gap. Every row moves. */
extern void zpage_add_slot(Page page);

extern void zpage_grow_row(Page page, OffsetNumber offset, Size space);

/* Notes that compaction can win space once `xid` is visible to all. */
extern void zpage_set_prunable(Page page, TransactionId xid);

/* What compaction does to a line pointer. */
typedef enum ZPruneAction {
    ZPRUNE_SETTLE, /* the row is no longer stale */
    ZPRUNE_TRIM,   /* drop the slack */
    ZPRUNE_DEAD,   /* drop the row; an index may still point here */
    ZPRUNE_UNUSED  /* free the line pointer too */
} ZPruneAction;

/* Stored in WAL as it is, up to the last used step. */
typedef struct ZPrunePlan {
    TransactionId prune_xid;
    uint16 nsteps;
    uint16 steps[ZPAGE_MAX_ROWS]; /* offset * 4 + action */
} ZPrunePlan;

static inline void zprune_plan_add(ZPrunePlan *plan, OffsetNumber offset, ZPruneAction action)
{
    ZAssert(plan->nsteps < ZPAGE_MAX_ROWS && offset >= FirstOffsetNumber &&
            offset <= ZPAGE_MAX_ROWS);
    plan->steps[plan->nsteps++] = offset * 4 + action;
}

static inline bool zprune_plan_has(const ZPrunePlan *plan, ZPruneAction action)
{
    for (int i = 0; i < plan->nsteps; i++)
        if (plan->steps[i] % 4 == action)
            return true;
    return false;
}

/* Writes the compacted form of `page` to `result`. Returns false if the page is damaged. */
extern bool zpage_compact(Page page, const ZPrunePlan *plan, Page result);

#endif
