/*
 * The pages of an undo file: block 0 is the meta page, and every other holds records or overflow
 * slots. All have a standard header with true pd_lower and pd_upper, and end with the same tail.
 */
#ifndef ZHEAP_UNDO_FORMAT_H
#define ZHEAP_UNDO_FORMAT_H

#include "page/edit.h"

#include "datatype/timestamp.h"

#define ZUNDO_MAGIC 0x7a75
#define ZUNDO_VERSION 2
#define ZUNDO_META_BLOCK 0

typedef enum ZUndoPageKind {
    ZUNDO_META = 1,
    ZUNDO_RECORDS,
    ZUNDO_OVERFLOW
} ZUndoPageKind;

typedef struct ZUndoTail {
    ZXid birth;  /* tells this use of the block from earlier and later ones */
    ZXid newest; /* the page is free once this is below the mark */
    uint32 crc;  /* meta page only: of its contents, and of the fields after this one */
    uint8 kind;
    uint8 version;
    uint16 magic;
} ZUndoTail;

/* Snapshots that miss a committed xid up to `bound` cannot read the table. */
typedef struct ZFence {
    ZXid bound;
    Oid relid; /* 0 for all tables */
    uint32 reserved;
} ZFence;

/* Table pages that kept aborted changes when the mark passed them. Nobody may read them. */
typedef struct ZPageRange {
    Oid tablespace; /* 0 for the database's default */
    Oid file;
    BlockNumber first;
    BlockNumber count;
} ZPageRange;

/* A table whose writers store their xid in the row. */
typedef struct ZXminTable {
    ZXid baseline; /* what a row without one reports; 0 while that is being chosen */
    Oid relid;     /* 0 for all tables that have no entry of their own */
    uint32 reserved;
} ZXminTable;

/* On the page and in WAL, the used entries of the three lists follow each other directly. */
typedef struct ZUndoMeta {
    ZXid mark;       /* xids below are visible to all, and their aborted records rolled back */
    ZXid lost;       /* records of xids below may have been discarded by force */
    ZXid after_loss; /* assigned only after every lost transaction had ended */
    TimestampTz lost_time;
    BlockNumber length;  /* every block below has been set up, so one of zeroes is damaged */
    uint16 unswept;      /* undo may be missing, so the mark waits for a sweep */
    uint16 has_standbys; /* so the mark waits for them after a restart */
    uint32 lost_by_user; /* or else by the cap */
    uint16 nfences;
    uint16 nranges;
    ZFence fences[64];
    ZPageRange ranges[440];
    int nxmin_tables; /* not stored: they fill the rest */
    ZXminTable xmin_tables[128];
} ZUndoMeta;

/* The last two lists share the page. One place is held back, for the entry of all tables. */
static inline bool zundo_meta_has_room(const ZUndoMeta *meta)
{
    return meta->nranges + meta->nxmin_tables < (int)lengthof(meta->ranges);
}

typedef enum ZMetaState {
    ZMETA_SOUND,
    ZMETA_DAMAGED, /* or never written */
    ZMETA_UNKNOWN_VERSION
} ZMetaState;

#define ZUNDO_CAPACITY (BLCKSZ - SizeOfPageHeaderData - sizeof(ZUndoTail))

/* A records page has a 2-byte offset for each record; the records grow down from the tail. */
#define ZUNDO_MAX_HEADER 128
#define ZUNDO_MAX_PAYLOAD (ZUNDO_CAPACITY - sizeof(uint16) - ZUNDO_MAX_HEADER)

typedef struct ZPastChange {
    ZXid xid;
    ZXid top;
    CommandId cid;
} ZPastChange;

typedef struct ZUndoRecord {
    ZOp op;
    LockTupleMode mode;
    bool speculative;
    bool fresh;      /* no earlier record of this transaction in the chain names the row */
    uint16 distance; /* when read in the short form: how far back the full record is */
    OffsetNumber offset;
    uint16 count; /* rows, from `offset` on; more than one for inserts only */

    ZXid xid; /* the subtransaction */
    ZXid top;
    CommandId cid;
    Oid tablespace; /* 0 for the database's default */
    Oid file;
    BlockNumber block;
    uint64 change;
    ZLink prev; /* what the slot held before */

    /* A summary of this transaction's chain up to here, so that a reader can skip it whole. */
    bool first;      /* `prev` belongs to another transaction, or is empty */
    bool has_change; /* not only locks */
    LockTupleMode strongest;
    CommandId max_cid; /* of the changes */
    uint64 xact_since; /* change number of the first record */
    uint64 cid_since;  /* change number at which max_cid was reached */
    ZLink occupant;    /* the slot's previous transaction */

    /* The change of another transaction that a table rewrite repeats here; xid 0 if none. */
    ZPastChange past;

    /* For an update: zimage_seal of the image that it made, or 0. See zwrite_seal. */
    uint32 seal;

    /* Ways past the records before this one; see undo/skip.h. Most records have none. */
    const char *skip;
    Size skip_len;

    /* update: a patch; move: the new TID; speculative insert: the token */
    const char *payload;
    Size payload_len;
} ZUndoRecord;

static inline ZUndoTail *zundo_tail(Page page)
{
    return (ZUndoTail *)(page + BLCKSZ - sizeof(ZUndoTail));
}

static inline Size zundo_used(Page page)
{
    return ((PageHeader)page)->pd_lower - SizeOfPageHeaderData;
}

static inline int zundo_nrecords(Page page)
{
    return (int)(zundo_used(page) / sizeof(uint16));
}

static inline bool zundo_record_names(const ZUndoRecord *record, OffsetNumber offset)
{
    return offset >= record->offset && offset < record->offset + record->count;
}

/* In whose name the record stands. */
static inline ZPastChange zundo_author(const ZUndoRecord *record)
{
    return unlikely(record->past.xid != 0) ? record->past
                                           : (ZPastChange){record->xid, record->top, record->cid};
}

/*
 * The next link in the chain that can lead to a record with a change number of at most `bound`.
 * Short records are numbered without gaps, so a run of them is crossed in one step.
 */
static inline ZLink zundo_prev_upto(const ZUndoRecord *record, uint64 bound)
{
    ZLink link = record->prev;

    if (record->distance > 0 && record->change > bound)
        link.recno -= Min(record->change - bound, record->distance) - 1;
    return link;
}

extern void zundo_page_init(Page page, ZUndoPageKind kind, ZXid birth);
extern bool zundo_page_is(Page page, ZUndoPageKind kind);
extern void zundo_meta_write(Page page, const ZUndoMeta *meta);

/* Leaves `meta` alone unless the page is sound. */
extern ZMetaState zundo_meta_read(Page page, ZUndoMeta *meta);

/* Makes a meta page of `len` bytes of contents. */
extern void zundo_meta_restore(Page page, const char *contents, Size len);

/*
 * Encodes a record into `to`. With a `distance`, it takes the short form, which borrows all but the
 * row and the payload from the full record that many places before it.
 */
extern Size zundo_encode(const ZUndoRecord *record, int distance, char *to);

/* Whether `record`, if it directly follows `last` on an undo page, may take the short form. */
extern bool zundo_can_follow(const ZUndoRecord *last, const ZUndoRecord *record);

extern void zundo_page_append(Page page, const char *encoded, Size len);

/* The space that a record takes on its page; 0 if there is no such record. */
extern Size zundo_record_space(Page page, int recno);

/* Lets an insert record cover `count` rows. */
extern void zundo_page_extend(Page page, int recno, int count);

/* Decodes the records of one page, remembering the last full record. */
typedef struct ZUndoDecoder {
    Page page;
    BlockNumber block;
    int base_recno; /* 0 at first */
    ZUndoRecord base;
} ZUndoDecoder;

/* Records count from 1. Returns false if there is no such record, or it is damaged. */
extern bool zundo_decode(ZUndoDecoder *decoder, int recno, ZUndoRecord *record);

/*
 * Turns a short update or delete into the record before it, which is far less work than decoding
 * that. Changes nothing, and returns false, unless that is a short one too, and of the same kind.
 */
extern bool zundo_decode_alike(const ZUndoDecoder *decoder, ZUndoRecord *record);

#endif
