/*
 * Logical decoding. Only ZWAL_LOGICAL records matter: they carry whole rows in heap's format, with
 * new out-of-line values in place, so there are no TOAST chunks to put together.
 */
#include "wal/records.h"

#include "replication/decode.h"
#include "replication/logical.h"
#include "replication/snapbuild.h"

static CompatDecodedTuple decode_tuple(ReorderBuffer *reorder, const char *data, uint32 len)
{
    if (len == 0)
        return NULL;
    CompatDecodedTuple result = ReorderBufferAllocTupleBuf(reorder, len - SizeofHeapTupleHeader);
    HeapTuple tuple = compat_decoded_tuple(result);

    tuple->t_len = len;
    tuple->t_tableOid = InvalidOid;
    ItemPointerSetInvalid(&tuple->t_self);
    memcpy(tuple->t_data, data, len);
    return result;
}

void zwal_decode(LogicalDecodingContext *context, XLogRecordBuffer *buffer)
{
    XLogReaderState *record = buffer->record;
    TransactionId xid = XLogRecGetXid(record);
    RepOriginId origin = XLogRecGetOrigin(record);
    ZWalLogical header;

    ReorderBufferProcessXid(context->reorder, xid, buffer->origptr);
    if ((XLogRecGetInfo(record) & ~XLR_INFO_MASK) != ZWAL_LOGICAL ||
        SnapBuildCurrentState(context->snapshot_builder) < SNAPBUILD_FULL_SNAPSHOT ||
        !SnapBuildProcessChange(context->snapshot_builder, xid, buffer->origptr) ||
        context->fast_forward)
        return;

    memcpy(&header, XLogRecGetData(record), sizeof(header));
    if (header.locator.dbOid != context->slot->data.database ||
        (context->callbacks.filter_by_origin_cb && filter_by_origin_cb_wrapper(context, origin)))
        return;

    const char *rows = XLogRecGetData(record) + sizeof(header);
    ReorderBufferChange *change = ReorderBufferAllocChange(context->reorder);

    change->action = header.op == ZOP_INSERT   ? REORDER_BUFFER_CHANGE_INSERT
                     : header.op == ZOP_UPDATE ? REORDER_BUFFER_CHANGE_UPDATE
                                               : REORDER_BUFFER_CHANGE_DELETE;
    change->origin_id = origin;
    compat_change_locator(change) = header.locator;
    change->data.tp.oldtuple = decode_tuple(context->reorder, rows, header.old_len);
    change->data.tp.newtuple =
        decode_tuple(context->reorder, rows + header.old_len, header.new_len);
    change->data.tp.clear_toast_afterwards = true;
    ReorderBufferQueueChange(context->reorder, xid, buffer->origptr, change, false);
}
