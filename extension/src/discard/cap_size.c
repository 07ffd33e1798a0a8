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

/* What a file is held to. It has a limit of its own, as it cannot use the other's free blocks. */
typedef struct Limits {
    BlockNumber own;
    BlockNumber both;
} Limits;

typedef struct Reading {
    TimestampTz time;
    uint64 length; /* of both files, at that time */
    Limits limits;
} Reading;

/* Undo's own growth does not move this. The other quarter is for tables and WAL. */
static BlockNumber share_of(uint64 room)
{
    return Min(Max(room - room / 4, RESERVE_BLOCKS - 1), (uint64)ZCAP_MAX_MB * BLOCKS_PER_MB);
}

bool zcap_files_share_volume(void)
{
    return !RecoveryInProgress() && zundo_open(ZUNDO_LOGGED, false)->file->rd_locator.spcOid ==
                                        zundo_open(ZUNDO_UNLOGGED, false)->file->rd_locator.spcOid;
}

static uint64 length_of(ZUndoKind kind)
{
    return zundo_length(zundo_open(kind, false));
}

/* Only this file's volume is read: the other file may have moved, and its tablespace be gone. */
static Limits read_limits(ZUndoKind kind)
{
    if (zheap_max_undo_size == ZCAP_NONE)
        return (Limits){InvalidBlockNumber, InvalidBlockNumber};
    if (zheap_max_undo_size != ZCAP_AUTOMATIC)
        return (Limits){InvalidBlockNumber, (BlockNumber)zheap_max_undo_size * BLOCKS_PER_MB};
    uint64 room = room_for(zundo_open(kind, false));

    return (Limits){share_of(room), zcap_files_share_volume()
                                        ? share_of(room + length_of(zcap_other(kind)))
                                        : InvalidBlockNumber};
}

static Limits recent_limits(ZUndoKind kind)
{
    static Reading readings[ZUNDO_TEMP];

    if (zheap_max_undo_size != ZCAP_AUTOMATIC || RecoveryInProgress())
        return read_limits(kind);
    Reading *last = &readings[kind];
    TimestampTz now = GetCurrentTimestamp();
    uint64 length = length_of(ZUNDO_LOGGED) + length_of(ZUNDO_UNLOGGED);

    /* A fast writer fills a small volume within any time limit, so growth ends a reading too. */
    if (length != last->length || now < last->time ||
        TimestampDifferenceExceeds(last->time, now, READING_MS))
        *last = (Reading){now, length, read_limits(kind)};
    return last->limits;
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
    Limits limits = recent_limits(kind);

    if ((uint64)limits.own + used_in(zcap_other(kind)) < limits.both || used_in(kind) >= limits.own)
        return (ZCap){limits.own, kind, kind};
    return (ZCap){limits.both, ZUNDO_LOGGED, ZUNDO_UNLOGGED};
}

BlockNumber zcap_blocks(void)
{
    Limits logged = read_limits(ZUNDO_LOGGED);
    uint64 used[] = {used_in(ZUNDO_LOGGED), used_in(ZUNDO_UNLOGGED)};
    uint64 total = used[ZUNDO_LOGGED] + used[ZUNDO_UNLOGGED];
    uint64 blocks = logged.both;

    if (total == 0)
        return Min(blocks, logged.own);
    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++) {
        if (used[kind] == 0)
            continue;
        uint64 own = kind == ZUNDO_LOGGED ? logged.own : read_limits(kind).own;

        blocks = Min(blocks, own * total / used[kind]);
    }
    return blocks;
}

void zcap_resize(ZUndo *undo, BlockNumber keep)
{
    ZAssert(zdiscard_is_locked(undo));
    ZUndoSpace *space = undo->space;
    BlockNumber reserve = zheap_max_undo_size == ZCAP_AUTOMATIC
                              ? RESERVE_BLOCKS
                              : Min(RESERVE_BLOCKS, zcap_for(undo->kind).blocks / RESERVE_FRACTION);

    zundo_shrink(undo, Max(keep, reserve));
    /* The reserve must not be what fills the disk. */
    if (space->nblocks > 0 && space->nblocks < reserve && room_for(undo) >= 4 * (uint64)reserve)
        zundo_grow(undo, reserve);
    space->wants_worker |= space->nblocks > reserve;
}
