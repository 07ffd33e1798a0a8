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

/* Undo's own growth does not move this cap. The other quarter is for tables and WAL. */
static BlockNumber follow_volume(void)
{
    ZUndo *logged = zundo_open(ZUNDO_LOGGED, false);
    uint64 room = room_for(logged);

    if (!RecoveryInProgress()) {
        ZUndo *unlogged = zundo_open(ZUNDO_UNLOGGED, false);

        if (unlogged->file->rd_locator.spcOid == logged->file->rd_locator.spcOid)
            room += zundo_length(unlogged);
        else if (zundo_length(unlogged) > 0)
            room = Min(room, room_for(unlogged));
    }
    return Min(Max(room - room / 4, RESERVE_BLOCKS - 1), (uint64)ZCAP_MAX_MB * BLOCKS_PER_MB);
}

static uint64 total_length(void)
{
    uint64 length = zundo_length(zundo_open(ZUNDO_LOGGED, false));

    return RecoveryInProgress() ? length : length + zundo_length(zundo_open(ZUNDO_UNLOGGED, false));
}

static BlockNumber cap_as_of(int max_age_ms)
{
    static TimestampTz read_time;
    static uint64 read_length;
    static BlockNumber automatic;

    if (zheap_max_undo_size == ZCAP_NONE)
        return InvalidBlockNumber;
    if (zheap_max_undo_size != ZCAP_AUTOMATIC)
        return (BlockNumber)zheap_max_undo_size * BLOCKS_PER_MB;
    TimestampTz now = GetCurrentTimestamp();
    uint64 length = total_length();

    /* A fast writer fills a small volume within any time limit, so growth ends a reading too. */
    if (length != read_length || now < read_time ||
        TimestampDifferenceExceeds(read_time, now, max_age_ms)) {
        automatic = follow_volume();
        read_time = now;
        read_length = length;
    }
    return automatic;
}

BlockNumber zcap_blocks(void)
{
    return cap_as_of(READING_MS);
}

BlockNumber zcap_blocks_now(void)
{
    return cap_as_of(0);
}

BlockNumber zcap_used_blocks(void)
{
    return zundo_open(ZUNDO_LOGGED, false)->space->nused +
           zundo_open(ZUNDO_UNLOGGED, false)->space->nused;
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
