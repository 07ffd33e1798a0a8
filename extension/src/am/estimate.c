/*
 * Estimating a table's pages and rows for the planner.
 */
#include "am/estimate.h"

#include "page/page.h"
#include "row/options.h"
#include "row/table.h"
#include "shared/resized.h"

#include "access/xlog.h"

#define KNOWN_LENGTHS 256

typedef struct Length {
    Oid relid;
    Oid file;
    uint64 resized;
    BlockNumber blocks;
} Length;

static Length lengths[KNOWN_LENGTHS];

/* For the server's estimate, which begins by asking for it. */
static BlockNumber next_answer = InvalidBlockNumber;

static BlockNumber length_of(Relation rel)
{
    Length now = {RelationGetRelid(rel), rel->rd_locator.relNumber,
                  pg_atomic_read_u64(zresized_counter(rel))};
    Length *known = &lengths[now.relid % KNOWN_LENGTHS];

    if (RecoveryInProgress())
        return RelationGetNumberOfBlocks(rel);
    if (known->relid != now.relid || known->file != now.file || known->resized != now.resized) {
        now.blocks = RelationGetNumberOfBlocks(rel);
        *known = now;
    }
    return known->blocks;
}

uint64 zestimate_file_size(Relation rel, ForkNumber fork)
{
    BlockNumber blocks = next_answer;

    next_answer = InvalidBlockNumber;
    ZAssert(blocks == InvalidBlockNumber || fork == MAIN_FORKNUM);
    return blocks == InvalidBlockNumber ? table_block_relation_size(rel, fork)
                                        : (uint64)blocks * BLCKSZ;
}

void zestimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                    double *all_visible)
{
    next_answer = length_of(rel);
    /* The guess for a new table is arbitrary, so let it be heap's, and give the same plans. */
    bool is_new = rel->rd_rel->reltuples < 0 && next_answer < ZTABLE_NEW_BLOCKS;

    if (is_new)
        GetHeapamTableAmRoutine()->relation_estimate_size(rel, widths, pages, rows, all_visible);
    else
        table_block_relation_estimate_size(rel, widths, pages, rows, all_visible,
                                           ZPAGE_NEED(ZIMAGE_HEADER),
                                           ZPAGE_CAPACITY(ZPAGE_DEFAULT_SLOTS));
    /* A scan that took it for the file's length would miss rows. */
    next_answer = InvalidBlockNumber;
    if (!is_new && rel->rd_rel->reltuples < 0)
        *rows = Min(*rows,
                    (double)*pages * (zoptions_of(rel).dense ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS));
}
