/*
 * Telling whether an entry may be marked as dead, and helping scans that keep being refused.
 */
#include "index/hints.h"

#include "shared/shmem.h"
#include "wal/log.h"

#include "access/nbtree.h"
#include "access/xlog.h"
#include "catalog/pg_am.h"

/* Passing so many entries costs about as much as the record, or the flush, that would end it. */
#define REFUSALS_TO_LOG 8
#define REFUSALS_TO_FLUSH 4096

/* The server flushes WAL that far before it writes the leaf. */
static XLogRecPtr leaf_lsn(const BTScanPosData *position)
{
    return BTScanPosIsPinned(*position) ? BufferGetLSNAtomic(position->buf) : position->lsn;
}

/* This helps only later scans: one without a pin marks nothing on a leaf whose LSN has changed. */
static void raise_leaf_lsn(Relation index, BlockNumber block, XLogRecPtr commit)
{
    Buffer leaf = ReadBuffer(index, block);

    if (ConditionalLockBuffer(leaf)) {
        if (PageGetLSN(BufferGetPage(leaf)) < commit)
            zlog_leaf(leaf);
        LockBuffer(leaf, BUFFER_LOCK_UNLOCK);
    }
    ReleaseBuffer(leaf);
}

bool zhint_is_safe(IndexScanDesc scan, XLogRecPtr commit, uint32 *refusals)
{
    ZAssert(zlock_holds_none());
    static uint32 all_refusals;

    if (XLogRecPtrIsInvalid(commit) || !XLogNeedsFlush(commit))
        return true;
    if (scan != NULL && scan->indexRelation->rd_rel->relam == BTREE_AM_OID &&
        RelationNeedsWAL(scan->indexRelation)) {
        const BTScanPosData *position = &((BTScanOpaque)scan->opaque)->currPos;

        if (commit <= leaf_lsn(position))
            return true;
        /* Once a scan, or a long one would log an image of every leaf that it passes. */
        if (++*refusals == REFUSALS_TO_LOG) {
            raise_leaf_lsn(scan->indexRelation, position->currPage, commit);
            all_refusals = 0;
        }
    }
    if (++all_refusals % REFUSALS_TO_FLUSH == 0)
        zshmem_request_flush(commit);
    return false;
}
