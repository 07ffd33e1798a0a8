/*
 * The changes to a page, or to one row, that an observer does not see.
 */
#ifndef ZHEAP_HISTORY_H
#define ZHEAP_HISTORY_H

#include "mvcc/view.h"

#include "lib/stringinfo.h"
#include "utils/snapmgr.h"

/* Which committed transactions the observer sees. */
typedef enum ZLensKind {
    ZLENS_SNAPSHOT, /* those that an MVCC snapshot does */
    ZLENS_LATEST,   /* all */
    ZLENS_HORIZON,  /* those that every snapshot does */
    ZLENS_RETAINED  /* those below the mark */
} ZLensKind;

typedef struct ZLens {
    ZLensKind kind;
    Snapshot snapshot;
    GlobalVisState *horizon;
    CommandId cid;         /* own changes from this command on are unseen */
    OffsetNumber offset;   /* 0 for the whole page */
    bool exact;            /* look up the status of every event, not only of our own */
    bool locks;            /* collect locks too; our own only for the last two kinds */
    LockTupleMode weakest; /* weaker locks may be left out */
} ZLens;

typedef struct ZEvent {
    ZXid xid;
    ZXid top;
    uint64 change;
    uint32 payload; /* an offset into the history's payloads */
    uint16 payload_len;
    OffsetNumber offset;
    uint16 count;
    uint16 slot;
    CommandId cid;
    uint8 op;     /* ZOp */
    uint8 mode;   /* LockTupleMode */
    uint8 status; /* ZXidStatus */
} ZEvent;

typedef struct ZHistory {
    ZEvent *events; /* newest first */
    int count;
    int capacity;
    StringInfoData payloads;
    uint64 steps;     /* records read */
    ZXid newest_seen; /* the newest xid, not below the mark, at which a chain was left */
    ZXid lost; /* nonzero if records were discarded by force; the first two kinds raise 72000 */
} ZHistory;

static inline ZLens zlens_snapshot(Snapshot snapshot, OffsetNumber offset)
{
    return (ZLens){
        .kind = ZLENS_SNAPSHOT, .snapshot = snapshot, .cid = snapshot->curcid, .offset = offset};
}

static inline ZLens zlens_latest(CommandId cid, OffsetNumber offset)
{
    return (ZLens){.kind = ZLENS_LATEST, .cid = cid, .offset = offset, .exact = true};
}

static inline ZLens zlens_horizon(GlobalVisState *horizon, OffsetNumber offset)
{
    return (ZLens){.kind = ZLENS_HORIZON, .horizon = horizon, .offset = offset, .exact = true};
}

static inline ZLens zlens_retained(OffsetNumber offset)
{
    return (ZLens){.kind = ZLENS_RETAINED, .offset = offset, .exact = true};
}

static inline bool zevent_names(const ZEvent *event, OffsetNumber offset)
{
    return offset >= event->offset && offset < event->offset + event->count;
}

static inline const char *zevent_payload(const ZHistory *history, const ZEvent *event)
{
    return history->payloads.data + event->payload;
}

/* Sets up a history in the current memory context. */
extern void zhistory_init(ZHistory *history);

/* With NULL, uses the backend's own history, which lasts until the next such call. */
extern ZHistory *zhistory_collect(ZView *view, const ZLens *lens, ZHistory *into);

/* Which of the current transaction's records on a row to look for. */
typedef struct ZOwnQuery {
    OffsetNumber offset;
    uint64 after; /* change numbers: above this... */
    uint64 upto;  /* ...and no higher than this */
    bool locks;   /* count locks as well as changes */
    LockTupleMode weakest;
    int limit; /* give up after so many records; 0 for never */
} ZOwnQuery;

/* Finds the newest such record. Its payload is not kept. */
extern bool zhistory_find_own(ZView *view, const ZOwnQuery *query, ZEvent *found);

/* Whether the current transaction may have any record on the page. */
extern bool zhistory_has_own(ZView *view);

/* Whether a slot of an aborted transaction may hide records of the current one. */
extern bool zhistory_had_subabort;

#endif
