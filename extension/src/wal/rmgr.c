/*
 * Registering the resource manager, and naming, describing and masking for its records.
 */
#include "wal/rmgr.h"

#include "wal/decode.h"
#include "wal/records.h"
#include "wal/redo.h"

#include "access/bufmask.h"
#include "access/nbtree.h"
#include "access/nbtxlog.h"
#include "access/xlog_internal.h"

static const char *identify(uint8 info)
{
    static const char *const names[ZWAL_KINDS] = {
        [ZWAL_NUMBER(ZWAL_EDIT)] = "EDIT",
        [ZWAL_NUMBER(ZWAL_INIT)] = "INIT",
        [ZWAL_NUMBER(ZWAL_ROLLBACK)] = "ROLLBACK",
        [ZWAL_NUMBER(ZWAL_PRUNE)] = "PRUNE",
        [ZWAL_NUMBER(ZWAL_CONFIRM)] = "CONFIRM",
        [ZWAL_NUMBER(ZWAL_OVERFLOW)] = "OVERFLOW",
        [ZWAL_NUMBER(ZWAL_META_CONFLICT)] = "META_CONFLICT",
        [ZWAL_NUMBER(ZWAL_LOGICAL)] = "LOGICAL",
        [ZWAL_NUMBER(ZWAL_VISIBLE)] = "VISIBLE",
        [ZWAL_NUMBER(ZWAL_META)] = "META",
        [ZWAL_NUMBER(ZWAL_CHUNK)] = "CHUNK",
        [ZWAL_NUMBER(ZWAL_CLEANUP)] = "CLEANUP",
        [ZWAL_NUMBER(ZWAL_SEGMENT)] = "SEGMENT",
        [ZWAL_NUMBER(ZWAL_INSERT)] = "INSERT",
        [ZWAL_NUMBER(ZWAL_LEAF)] = "LEAF",
    };

    return names[ZWAL_NUMBER(info)];
}

static void describe(StringInfo out, XLogReaderState *record)
{
    uint8 kind = zwal_kind(record);
    Size len;

    if ((kind == ZWAL_EDIT || kind == ZWAL_INSERT) && XLogRecHasBlockRef(record, ZWAL_TABLE) &&
        XLogRecGetBlock(record, ZWAL_TABLE)->has_data) {
        const char *data = XLogRecGetBlockData(record, ZWAL_TABLE, &len);

        zwal_describe_edits(out, cursor_over(data, len));
    } else if (kind == ZWAL_META || kind == ZWAL_META_CONFLICT) {
        ZUndoMeta meta;

        memcpy(&meta, XLogRecGetData(record), offsetof(ZUndoMeta, fences));
        appendStringInfo(out, "mark " UINT64_FORMAT " lost " UINT64_FORMAT, meta.mark, meta.lost);
    }
}

static void mask(char *page, BlockNumber block)
{
    mask_page_lsn_and_checksum(page);
    /* A visibility map page has no special space, and its bits lie in the gap. */
    if (PageGetSpecialSize(page) == 0)
        return;
    /* A LEAF record's page: each of our own has more special space. */
    if (PageGetSpecialSize(page) == sizeof(BTPageOpaqueData))
        btree_mask(page, block);
    else
        mask_unused_space(page);
}

void zwal_register(void)
{
    static RmgrData manager = {
        .rm_name = "zheap",
        .rm_redo = zwal_redo,
        .rm_desc = describe,
        .rm_identify = identify,
        .rm_cleanup = zwal_end_redo,
        .rm_mask = mask,
        .rm_decode = zwal_decode,
    };

    RegisterCustomRmgr(ZHEAP_RMGR_ID, &manager);
}
