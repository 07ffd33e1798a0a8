/*
 * Trying a hint and the map of buffers, before the server's buffer table.
 */
#include "shared/reread.h"

#include "shared/buffer_map.h"

#include "storage/buf_internals.h"

static inline bool pin_if_there(Relation rel, BlockNumber block, Buffer buffer)
{
    if (!ReadRecentBuffer(rel->rd_locator, MAIN_FORKNUM, block, buffer))
        return false;
    pgstat_count_buffer_read(rel);
    pgstat_count_buffer_hit(rel);
    compat_count_io_hit();
    return true;
}

/*
 * The short way does not count as a use of the buffer, which must not make the server evict it any
 * sooner. And it takes a spinlock, for which the users of a busy page should not have to queue.
 */
static inline bool is_worth_trying(Buffer buffer, BlockNumber block)
{
    BufferDesc *header = GetBufferDescriptor(buffer - 1);
    uint32 state = pg_atomic_read_u32(&header->state);

    return header->tag.blockNum == block && BUF_STATE_GET_REFCOUNT(state) == 0 &&
           BUF_STATE_GET_USAGECOUNT(state) == BM_MAX_USAGE_COUNT;
}

Buffer zbuffer_reread(Relation rel, BlockNumber block, Buffer hint)
{
    /* A temporary table and a permanent one may have the same file number. */
    if (RelationUsesLocalBuffers(rel))
        return zbuffer_read(rel, block, NULL);
    if (hint > InvalidBuffer && pin_if_there(rel, block, hint))
        return hint;
    Buffer guess = zbuffer_guess(rel, block);

    if (guess != InvalidBuffer && is_worth_trying(guess, block) && pin_if_there(rel, block, guess))
        return guess;
    Buffer buffer = zbuffer_read(rel, block, NULL);

    if (buffer != guess)
        zbuffer_map_set(rel, block, buffer);
    return buffer;
}
