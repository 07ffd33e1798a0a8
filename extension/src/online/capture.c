/*
 * Reading the server's own WAL, behind a replication slot that keeps it.
 */
#include "online/capture.h"

#include "access/xlog.h"
#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "catalog/pg_control.h"
#include "replication/slot.h"

/*
 * Makes all WAL so far readable, and returns where a record begins that follows it. The server's
 * insert position would not do: it may lie past a page's header, where nothing is written yet.
 */
static XLogRecPtr write_marker(void)
{
    char nothing = 0;

    XLogBeginInsert();
    XLogRegisterData(&nothing, sizeof(nothing));
    XLogFlush(XLogInsert(RM_XLOG_ID, XLOG_NOOP));
    return ProcLastRecPtr;
}

void zcapture_begin(ZCapture *capture, Relation table, Size max_bytes)
{
    ZAssert(RelationNeedsWAL(table) && MyReplicationSlot == NULL);
    compat_create_ephemeral_slot(psprintf("zheap_rewrite_%d", MyProcPid));
    ReplicationSlotReserveWal();

    capture->file = table->rd_locator;
    capture->changed = zblocks_create(RelationGetNumberOfBlocks(table), max_bytes);
    capture->reader = XLogReaderAllocate(wal_segment_size, NULL,
                                         XL_ROUTINE(.page_read = read_local_xlog_page,
                                                    .segment_open = wal_segment_open,
                                                    .segment_close = wal_segment_close),
                                         NULL);
    if (capture->reader == NULL)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory for reading WAL"));
    XLogBeginRead(capture->reader, write_marker());
}

static void note_blocks(ZCapture *capture)
{
    XLogReaderState *reader = capture->reader;

    /* With checksums, our own reading of a heap table may log every page for its hint bits. */
    if (XLogRecGetRmid(reader) == RM_XLOG_ID &&
        (XLogRecGetInfo(reader) & ~XLR_INFO_MASK) == XLOG_FPI_FOR_HINT)
        return;
    for (int id = 0; id <= XLogRecMaxBlockId(reader); id++) {
        const DecodedBkpBlock *block = XLogRecGetBlock(reader, id);

        if (block->in_use && block->forknum == MAIN_FORKNUM &&
            RelFileLocatorEquals(compat_block_locator(block), capture->file))
            zblocks_add(&capture->changed, block->blkno);
    }
}

void zcapture_read(ZCapture *capture)
{
    XLogReaderState *reader = capture->reader;
    XLogRecPtr marker = write_marker();

    while (reader->ReadRecPtr < marker) {
        char *problem = NULL;

        CHECK_FOR_INTERRUPTS();
        if (XLogReadRecord(reader, &problem) == NULL)
            ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("could not read WAL at %X/%X: %s", LSN_FORMAT_ARGS(reader->EndRecPtr),
                           problem ? problem : "no record"));
        note_blocks(capture);
    }

    SpinLockAcquire(&MyReplicationSlot->mutex);
    MyReplicationSlot->data.restart_lsn = marker;
    SpinLockRelease(&MyReplicationSlot->mutex);
    ReplicationSlotsComputeRequiredLSN();
}

void zcapture_close(ZCapture *capture)
{
    if (capture->reader != NULL)
        XLogReaderFree(capture->reader);
    capture->reader = NULL;
}

void zcapture_end(void)
{
    ReplicationSlotRelease();
}
