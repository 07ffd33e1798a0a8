/*
 * Working out the cap and the reserve, from the setting and from the disk.
 */
#include "discard/cap_size.h"

#include "discard/lock.h"
#include "shared/settings.h"
#include "wal/undo_file.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

#define BLOCKS_PER_MB (1024 * 1024 / BLCKSZ)

/* Enough for the deletion of at least 150,000 rows. */
#define RESERVE_BLOCKS (4 * BLOCKS_PER_MB)
#define RESERVE_FRACTION 16 /* of a small cap */

/* How long a reading of the volume's free space is trusted. */
#define READING_MS 100

/* What the store could grow to, on its volume. */
static uint64 room_for(ZUndo *undo)
{
    return zundo_free_bytes(undo) / BLCKSZ + zundo_length(undo);
}

typedef struct Limits {
    BlockNumber both;
    BlockNumber each[ZUNDO_TEMP];
} Limits;

static TimestampTz read_time;

/* Undo's own growth does not move this. The other quarter is for tables and WAL. */
static BlockNumber share_of(uint64 room)
{
    return Min(Max(room - room / 4, RESERVE_BLOCKS - 1), (uint64)ZCAP_MAX_MB * BLOCKS_PER_MB);
}

/* Each file has a limit of its own, because it cannot use the blocks that are free in the other. */
static Limits follow_volumes(void)
{
    ZUndo *logged = zundo_open(ZUNDO_LOGGED, false);
    uint64 room = room_for(logged);
    Limits limits = {InvalidBlockNumber, {share_of(room), InvalidBlockNumber}};

    if (RecoveryInProgress())
        return limits;
    ZUndo *unlogged = zundo_open(ZUNDO_UNLOGGED, false);

    limits.each[ZUNDO_UNLOGGED] = share_of(room_for(unlogged));
    if (unlogged->file->rd_locator.spcOid == logged->file->rd_locator.spcOid)
        limits.both = share_of(room + zundo_length(unlogged));
    return limits;
}

static uint64 total_length(void)
{
    uint64 length = zundo_length(zundo_open(ZUNDO_LOGGED, false));

    return RecoveryInProgress() ? length : length + zundo_length(zundo_open(ZUNDO_UNLOGGED, false));
}

static Limits current_limits(void)
{
    static uint64 read_length;
    static Limits automatic;

    if (zheap_max_undo_size != ZCAP_AUTOMATIC)
        return (Limits){zheap_max_undo_size == ZCAP_NONE
                            ? InvalidBlockNumber
                            : (BlockNumber)zheap_max_undo_size * BLOCKS_PER_MB,
                        {InvalidBlockNumber, InvalidBlockNumber}};
    TimestampTz now = GetCurrentTimestamp();
    uint64 length = total_length();

    /* A fast writer fills a small volume within any time limit, so growth ends a reading too. */
    if (length != read_length || now < read_time ||
        TimestampDifferenceExceeds(read_time, now, READING_MS)) {
        automatic = follow_volumes();
        read_time = now;
        read_length = length;
    }
    return automatic;
}

void zcap_forget_reading(void)
{
    read_time = 0;
}

/* A standby keeps no track of it. */
static BlockNumber used_in(ZUndoKind kind)
{
    return RecoveryInProgress() ? 0 : zundo_open(kind, false)->space->nused;
}

BlockNumber zcap_used_blocks(void)
{
    return used_in(ZUNDO_LOGGED) + used_in(ZUNDO_UNLOGGED);
}

BlockNumber zcap_used(ZCap cap)
{
    return cap.first == cap.last ? used_in(cap.first) : zcap_used_blocks();
}

ZCap zcap_for(ZUndoKind kind)
{
    ZAssert(kind != ZUNDO_TEMP);
    Limits limits = current_limits();
    uint64 other = used_in(kind == ZUNDO_LOGGED ? ZUNDO_UNLOGGED : ZUNDO_LOGGED);

    if (limits.each[kind] + other < limits.both || used_in(kind) >= limits.each[kind])
        return (ZCap){limits.each[kind], kind, kind};
    return (ZCap){limits.both, ZUNDO_LOGGED, ZUNDO_UNLOGGED};
}

BlockNumber zcap_blocks(void)
{
    Limits limits = current_limits();
    uint64 used[] = {used_in(ZUNDO_LOGGED), used_in(ZUNDO_UNLOGGED)};
    uint64 total = used[ZUNDO_LOGGED] + used[ZUNDO_UNLOGGED];
    uint64 blocks = limits.both;

    if (total == 0)
        return Min(blocks, limits.each[ZUNDO_LOGGED]);
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++)
        if (used[kind] > 0)
            blocks = Min(blocks, limits.each[kind] * total / used[kind]);
    return blocks;
}

void zcap_resize(ZUndo *undo, BlockNumber keep)
{
    ZAssert(zdiscard_is_locked(undo));
    ZUndoSpace *space = undo->space;
    BlockNumber reserve = zheap_max_undo_size == ZCAP_AUTOMATIC
                              ? RESERVE_BLOCKS
                              : Min(RESERVE_BLOCKS, zcap_blocks() / RESERVE_FRACTION);

    zundo_shrink(undo, Max(keep, reserve));
    /* The reserve must not be what fills the disk. */
    if (space->nblocks > 0 && space->nblocks < reserve && room_for(undo) >= 4 * (uint64)reserve)
        zundo_grow(undo, reserve);
    space->wants_worker |= space->nblocks > reserve;
}
