/*
 * Turning a record into a change for the reorder buffer.
 */
#include "wal/decode.h"

#include "page/padding.h"
#include "wal/records.h"

#include "replication/logical.h"
#include "replication/snapbuild.h"

typedef struct Source {
    ReorderBuffer *reorder;
    XLogRecordBuffer *buffer;
    RelFileLocator locator;
} Source;

static HeapTupleHeader allocate_tuple(const Source *source, Size len, CompatDecodedTuple *result)
{
    *result = ReorderBufferAllocTupleBuf(source->reorder, len - SizeofHeapTupleHeader);
    HeapTuple tuple = compat_decoded_tuple(*result);

    tuple->t_len = len;
    tuple->t_tableOid = InvalidOid;
    ItemPointerSetInvalid(&tuple->t_self);
    return tuple->t_data;
}

static ReorderBufferChange *begin_change(const Source *source, int action)
{
    ReorderBufferChange *change = ReorderBufferAllocChange(source->reorder);

    change->action = action;
    change->origin_id = XLogRecGetOrigin(source->buffer->record);
    compat_change_locator(change) = source->locator;
    change->data.tp.clear_toast_afterwards = true;
    return change;
}

static void queue_change(const Source *source, ReorderBufferChange *change)
{
    XLogReaderState *record = source->buffer->record;

    ReorderBufferQueueChange(source->reorder, XLogRecGetXid(record), source->buffer->origptr,
                             change, zwal_kind(record) == ZWAL_CHUNK);
}

static void decode_tuples(const Source *source)
{
    const char *data = XLogRecGetData(source->buffer->record);
    ZWalLogical header;

    memcpy(&header, data, sizeof(header));
    data += sizeof(header);
    ReorderBufferChange *change =
        begin_change(source, header.op == ZOP_INSERT   ? REORDER_BUFFER_CHANGE_INSERT
                             : header.op == ZOP_UPDATE ? REORDER_BUFFER_CHANGE_UPDATE
                                                       : REORDER_BUFFER_CHANGE_DELETE);

    if (header.old_len > 0)
        memcpy(allocate_tuple(source, header.old_len, &change->data.tp.oldtuple), data,
               header.old_len);
    if (header.new_len > 0)
        memcpy(allocate_tuple(source, header.new_len, &change->data.tp.newtuple),
               data + header.old_len, header.new_len);
    queue_change(source, change);
}

static void decode_insert(const Source *source)
{
    XLogReaderState *record = source->buffer->record;
    Size len;
    const char *data = XLogRecGetBlockData(record, ZWAL_TABLE, &len);
    ZEdit edit = zwal_read_insert(cursor_over(data, len));
    ZCursor padding = XLogRecGetDataLen(record) > 0
                          ? cursor_over(XLogRecGetData(record), XLogRecGetDataLen(record))
                          : cursor_over("", 0);

    for (ZCursor in = cursor_over(edit.data, edit.len); cursor_more(&in);) {
        ReorderBufferChange *change =
            begin_change(source, edit.speculative ? REORDER_BUFFER_CHANGE_INTERNAL_SPEC_INSERT
                                                  : REORDER_BUFFER_CHANGE_INSERT);
        ZImage image;

        image.data = cursor_blob(&in, &image.len);
        len = zpadding_tuple_len(image, padding);
        zpadding_form_tuple(image, &padding,
                            allocate_tuple(source, len, &change->data.tp.newtuple));
        queue_change(source, change);
    }
}

static void decode_confirm(const Source *source)
{
    bool succeeded = *XLogRecGetData(source->buffer->record) != 0;

    queue_change(source,
                 begin_change(source, succeeded ? REORDER_BUFFER_CHANGE_INTERNAL_SPEC_CONFIRM
                                                : REORDER_BUFFER_CHANGE_INTERNAL_SPEC_ABORT));
}

void zwal_decode(LogicalDecodingContext *context, XLogRecordBuffer *buffer)
{
    XLogReaderState *record = buffer->record;
    TransactionId xid = XLogRecGetXid(record);
    uint8 kind = zwal_kind(record);
    bool has_tuples = kind == ZWAL_LOGICAL || kind == ZWAL_CHUNK;
    bool has_page = kind == ZWAL_INSERT || (kind == ZWAL_CONFIRM && XLogRecGetDataLen(record) > 0);
    Source source = {context->reorder, buffer};

    ReorderBufferProcessXid(context->reorder, xid, buffer->origptr);
    if (!(has_tuples || has_page) ||
        SnapBuildCurrentState(context->snapshot_builder) < SNAPBUILD_FULL_SNAPSHOT ||
        !SnapBuildProcessChange(context->snapshot_builder, xid, buffer->origptr) ||
        context->fast_forward)
        return;

    if (has_page)
        source.locator = compat_block_locator(XLogRecGetBlock(record, ZWAL_TABLE));
    else
        memcpy(&source.locator, XLogRecGetData(record) + offsetof(ZWalLogical, locator),
               sizeof(source.locator));
    if (source.locator.dbOid != context->slot->data.database ||
        (context->callbacks.filter_by_origin_cb &&
         filter_by_origin_cb_wrapper(context, XLogRecGetOrigin(record))))
        return;

    if (has_tuples)
        decode_tuples(&source);
    else if (kind == ZWAL_INSERT)
        decode_insert(&source);
    else
        decode_confirm(&source);
}
