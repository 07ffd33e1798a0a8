/*
 * zheap's WAL records. docs/wal-format.md gives the layout of each.
 */
#ifndef ZHEAP_WAL_RECORDS_H
#define ZHEAP_WAL_RECORDS_H

#include "page/varint.h"
#include "undo/format.h"

#include "access/xlogreader.h"

#define ZHEAP_RMGR_ID 177

/* A new layout of a record gets a new number, so that old WAL stays readable. */
#define ZWAL_EDIT 0x00
#define ZWAL_INIT 0x10
#define ZWAL_ROLLBACK 0x20
#define ZWAL_PRUNE 0x30
#define ZWAL_CONFIRM 0x40
#define ZWAL_OVERFLOW 0x50
#define ZWAL_META 0x60
#define ZWAL_LOGICAL 0x70
#define ZWAL_VISIBLE 0x80

/* Block references. A table that skips WAL leaves out its own. */
#define ZWAL_TABLE 0
#define ZWAL_UNDO 1
#define ZWAL_SLOTS 2 /* an overflow page */
#define ZWAL_VM 3

typedef struct ZWalInit {
    uint8 nslots;
    bool all_visible;
} ZWalInit;

typedef struct ZWalConfirm {
    OffsetNumber offset;
    uint16 succeeded;
} ZWalConfirm;

/* A slot's new content: on the table page in a rollback, or on an overflow page. */
typedef struct ZWalSlot {
    ZLink link;
    int64 index; /* ZEDIT_NO_SLOT in a rollback whose slot is on an overflow page */
} ZWalSlot;

typedef struct ZWalOverflow {
    ZXid birth;
    ZLink next;
} ZWalOverflow;

/* Followed by the old row, then the new one, as heap tuples. */
typedef struct ZWalLogical {
    RelFileLocator locator;
    uint32 op;
    uint32 old_len;
    uint32 new_len;
} ZWalLogical;

/* An edit's encoding, less its data, is never longer. */
#define ZWAL_EDIT_HEADER 48

extern Size zwal_encode_edit(const ZEdit *edit, char *to);

/* Applies a list of edits, each followed by its data. Panics if one does not suit the page. */
extern void zwal_apply_edits(Page page, ZCursor in, BlockNumber undo_block);

/* One step of a rollback. Writes at most ZWAL_EDIT_HEADER bytes plus the payload. */
extern char *zwal_put_revert(char *to, const ZUndoRecord *record);

/* The visibility map has two bits for each table block. */
extern void zwal_clear_vm_bits(Page map, BlockNumber block);

extern void zwal_register(void);

struct LogicalDecodingContext;
struct XLogRecordBuffer;

extern void zwal_redo(XLogReaderState *record);
extern void zwal_end_redo(void);
extern void zwal_decode(struct LogicalDecodingContext *context, struct XLogRecordBuffer *buffer);

#endif
