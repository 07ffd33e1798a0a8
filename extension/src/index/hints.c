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

/*
 * A scan without a pin marks nothing on a leaf whose LSN has changed, because its TIDs may have
 * been used again. If our record is the only change, they have not, so the scan is given the new
 * LSN.
 */
static void raise_leaf_lsn(Relation index, BTScanPosData *position, XLogRecPtr commit)
{
    Buffer leaf = ReadBuffer(index, position->currPage);

    if (ConditionalLockBuffer(leaf)) {
        XLogRecPtr before = PageGetLSN(BufferGetPage(leaf));

        if (before < commit)
            zlog_leaf(leaf);
        if (!BTScanPosIsPinned(*position) && position->lsn == before)
            position->lsn = PageGetLSN(BufferGetPage(leaf));
        LockBuffer(leaf, BUFFER_LOCK_UNLOCK);
    }
    ReleaseBuffer(leaf);
}

/*
 * For a scan that has been refused so many times. A long one must not log an image of every leaf
 * that it passes. But where scans keep coming back, as to a queue's head, waiting only adds visits.
 */
static bool is_worth_a_record(Relation index, BlockNumber block, uint32 refusals)
{
    static Oid last_index;
    static BlockNumber last_block;
    bool is_back = last_index == RelationGetRelid(index) && last_block == block;

    last_index = RelationGetRelid(index);
    last_block = block;
    return refusals == REFUSALS_TO_LOG || (refusals == 1 && is_back);
}

bool zhint_is_safe(IndexScanDesc scan, XLogRecPtr commit, uint32 *refusals)
{
    ZAssert(zlock_holds_none());
    static uint32 all_refusals;

    if (XLogRecPtrIsInvalid(commit) || !XLogNeedsFlush(commit))
        return true;
    if (scan != NULL && scan->indexRelation->rd_rel->relam == BTREE_AM_OID &&
        RelationNeedsWAL(scan->indexRelation)) {
        BTScanPosData *position = &((BTScanOpaque)scan->opaque)->currPos;

        if (commit <= leaf_lsn(position))
            return true;
        if (is_worth_a_record(scan->indexRelation, position->currPage, ++*refusals)) {
            raise_leaf_lsn(scan->indexRelation, position, commit);
            all_refusals = 0;
            return commit <= leaf_lsn(position);
        }
    }
    if (++all_refusals % REFUSALS_TO_FLUSH == 0)
        zshmem_request_flush(commit);
    return false;
}
