/*
 * zheap's WAL records. docs/wal-format.md gives the layout of each.
 */
#ifndef ZHEAP_WAL_RECORDS_H
#define ZHEAP_WAL_RECORDS_H

#include "page/varint.h"
#include "undo/overflow.h"

#include "access/xlogreader.h"
#include "lib/stringinfo.h"

#define ZHEAP_RMGR_ID 177

/* A new layout of a record gets a new number, so that old WAL stays readable. */
#define ZWAL_EDIT 0x00
#define ZWAL_INIT 0x10
#define ZWAL_ROLLBACK 0x20
#define ZWAL_PRUNE 0x30
#define ZWAL_CONFIRM 0x40
#define ZWAL_OVERFLOW 0x50      /* from version 1.0 */
#define ZWAL_META_CONFLICT 0x60 /* from version 1.0, whose other records rely on its conflict */
#define ZWAL_LOGICAL 0x70
#define ZWAL_VISIBLE 0x80
#define ZWAL_META 0x90
#define ZWAL_CHUNK 0xa0
#define ZWAL_CLEANUP 0xb0
#define ZWAL_SEGMENT 0xc0
#define ZWAL_INSERT 0xd0 /* an EDIT that logical decoding reads */
#define ZWAL_LEAF 0xe0

/* The server leaves four bits of a record's info to us, so there can be 16 kinds. */
#define ZWAL_KINDS 16
#define ZWAL_NUMBER(kind) ((kind) >> 4)

static inline uint8 zwal_kind(const XLogReaderState *record)
{
    return XLogRecGetInfo(record) & ~XLR_INFO_MASK;
}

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

typedef struct ZWalSegment {
    ZLink link; /* to it */
    ZXid birth; /* of its page, if that is new; else 0 */
} ZWalSegment;

typedef struct ZWalCleanup {
    ZXid bound;
    Oid database;
    uint32 rebuilt; /* the zstandby_key of the one relation that it concerns, or 0 for all */
    uint32 through; /* that of the index in which a table's rows were found, or 0 */
    uint32 spare;
} ZWalCleanup;

/* Followed by the old row, then the new one, as heap tuples. */
typedef struct ZWalLogical {
    RelFileLocator locator;
    uint32 op;
    uint32 old_len;
    uint32 new_len;
} ZWalLogical;

/* Recovery cannot read a record of a gigabyte, and before 16 the server writes one all the same. */
#define ZWAL_MAX_TUPLES (1020 * 1024 * 1024 - BLCKSZ)

/* An edit's encoding, less its data, is never longer. */
#define ZWAL_EDIT_HEADER 48

extern Size zwal_encode_edit(const ZEdit *edit, char *to);

/* Applies a list of edits, each followed by its data. Panics if one does not suit the page. */
extern void zwal_apply_edits(Page page, ZCursor in, BlockNumber undo_block);

/* Reads an INSERT's edit. Only its data, and whether it is speculative, are right. */
extern ZEdit zwal_read_insert(ZCursor in);

/* One step of a rollback. Writes at most ZWAL_EDIT_HEADER bytes plus the payload. */
extern char *zwal_put_revert(char *to, const ZUndoRecord *record);

/* The visibility map has two bits for each table block. */
extern void zwal_clear_vm_bits(Page map, BlockNumber block);

/* A later block than this all-visible one, with none between that is not. It needs no lock. */
extern BlockNumber zwal_skip_vm_bits(Page map, BlockNumber block);

/* Names the first edit of a list, for pg_waldump and its like. */
extern void zwal_describe_edits(StringInfo out, ZCursor in);

#endif
