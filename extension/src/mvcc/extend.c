/*
 * How many pages a table grows by, and finding the first that is still blank.
 */
#include "mvcc/extend.h"

#include "shared/damage.h"
#include "shared/resized.h"

#define GROWTH_SHARE 256

/* The server has the file system reserve so many pages in one step. It writes fewer. */
#define FEWEST_AT_ONCE 9

static uint32 growth_of(BlockNumber length)
{
    uint32 share = length / GROWTH_SHARE;

    return share >= FEWEST_AT_ONCE ? Min(share, COMPAT_MOST_NEW_PAGES) : 1;
}

/* The first of the pages that a table has grown by is used at once. */
static BlockNumber lowest_spare(BlockNumber length)
{
    return length - (growth_of(length) - 1);
}

/* A guess, as the page is not locked. */
static bool is_blank(Relation rel, BlockNumber block, BufferAccessStrategy strategy)
{
    Buffer buffer = zbuffer_read(rel, block, strategy);
    bool is_new = PageIsNew(BufferGetPage(buffer));

    ReleaseBuffer(buffer);
    return is_new;
}

static BlockNumber find_first_spare(Relation rel, BlockNumber length, BufferAccessStrategy strategy)
{
    BlockNumber low = lowest_spare(length);
    BlockNumber high = length;

    while (low < high) {
        BlockNumber middle = low + (high - low) / 2;

        if (is_blank(rel, middle, strategy))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

BlockNumber zextend_used_length(Relation rel, BufferAccessStrategy strategy)
{
    return find_first_spare(rel, RelationGetNumberOfBlocks(rel), strategy);
}

/* Returns InvalidBuffer if another writer has just made spare pages. */
static Buffer grow(Relation rel, BlockNumber length, BufferAccessStrategy strategy)
{
    bool is_shared = !RELATION_IS_LOCAL(rel);
    uint32 count = growth_of(length);
    Buffer buffer = InvalidBuffer;

    if (is_shared)
        LockRelationForExtension(rel, ExclusiveLock);
    if (count == 1 || RelationGetNumberOfBlocks(rel) == length) {
        buffer = compat_add_pages(rel, strategy, count);
        zresized_announce(rel);
    }
    if (is_shared)
        UnlockRelationForExtension(rel, ExclusiveLock);
    return buffer;
}

Buffer zextend_take_page(Relation rel, BufferAccessStrategy strategy)
{
    ZAssert(zlock_holds_none());
    Buffer buffer = InvalidBuffer;

    while (!BufferIsValid(buffer)) {
        BlockNumber length = RelationGetNumberOfBlocks(rel);
        BlockNumber spare = find_first_spare(rel, length, strategy);

        buffer = spare < length ? zbuffer_read(rel, spare, strategy) : grow(rel, length, strategy);
    }
    return buffer;
}

bool zextend_is_spare(Relation rel, BlockNumber block)
{
    return block >= lowest_spare(RelationGetNumberOfBlocks(rel));
}
