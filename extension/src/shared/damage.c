/*
 * Reading buffers so that an error names the relation, and raising data_corrupted.
 */
#include "shared/damage.h"

#include "shared/dbstats.h"

typedef struct Read {
    Relation rel;
    BlockNumber block;
} Read;

void zheap_damaged(Relation rel, BlockNumber block, const char *detail, ...)
{
    ZAssert(!zcheck_in_critical_section());
    char text[256];
    va_list arguments;

    va_start(arguments, detail);
    vsnprintf(text, sizeof(text), detail, arguments);
    va_end(arguments);
    zdbstats_count(ZDB_CORRUPTION_ERRORS, 1);
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("block %u of relation \"%s\" is damaged: %s", block,
                   RelationGetRelationName(rel), text));
    pg_unreachable();
}

static void describe_read(void *state)
{
    const Read *read = state;

    if (geterrcode() != ERRCODE_DATA_CORRUPTED)
        return;
    zdbstats_count(ZDB_CORRUPTION_ERRORS, 1);
    if (read->block == InvalidBlockNumber)
        errcontext("while reading relation \"%s\"", RelationGetRelationName(read->rel));
    else
        errcontext("while reading block %u of relation \"%s\"", read->block,
                   RelationGetRelationName(read->rel));
}

Buffer zbuffer_read(Relation rel, BlockNumber block, BufferAccessStrategy strategy)
{
    ZAssert(!zcheck_in_critical_section());
    Read read = {rel, block};
    ErrorContextCallback context = {error_context_stack, describe_read, &read};

    /* To the server this number means "add a block". */
    if (unlikely(block == P_NEW))
        zheap_damaged(rel, block, "something points to it, but it cannot exist");
    error_context_stack = &context;
    Buffer buffer = ReadBufferExtended(rel, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

    error_context_stack = context.previous;
    return buffer;
}

Buffer zbuffer_next(Relation rel, ReadStream *stream, void **data)
{
    Read read = {rel, InvalidBlockNumber};
    ErrorContextCallback context = {error_context_stack, describe_read, &read};

    error_context_stack = &context;
    Buffer buffer = read_stream_next_buffer(stream, data);

    error_context_stack = context.previous;
    return buffer;
}

Buffer zbuffer_pin_or_copy(Relation rel, BlockNumber block, PGIOAlignedBlock *copy)
{
    /* A buffer may be evicted, or still be on its way in, between the two calls. */
    for (int tries = 0; tries < 3; tries++) {
        Buffer buffer = PrefetchBuffer(rel, MAIN_FORKNUM, block).recent_buffer;

        if (!BufferIsValid(buffer))
            break;
        if (ReadRecentBuffer(rel->rd_locator, MAIN_FORKNUM, block, buffer))
            return buffer;
    }
    smgrread(RelationGetSmgr(rel), MAIN_FORKNUM, block, copy->data);
    return InvalidBuffer;
}

void zbuffer_finish_copy(Buffer pinned, PGIOAlignedBlock *copy)
{
    if (!BufferIsValid(pinned))
        return;
    /* It may be any kind of page, so it takes the rank that allows no other lock before it. */
    zlock_page(pinned, BUFFER_LOCK_SHARE, ZRANK_TABLE_PAGE);
    memcpy(copy->data, BufferGetPage(pinned), BLCKSZ);
    /* The checksum is not kept up to date in a buffer. */
    PageSetChecksumInplace(copy->data, BufferGetBlockNumber(pinned));
    zrelease_page(pinned);
}
