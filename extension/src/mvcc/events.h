/*
 * Events: the undo records that a walk has picked, copied out of their pages.
 */
#ifndef ZHEAP_MVCC_EVENTS_H
#define ZHEAP_MVCC_EVENTS_H

#include "mvcc/xid.h"

#include "lib/stringinfo.h"

typedef struct ZEvent {
    ZXid xid;
    ZXid top;
    uint64 change;
    uint32 payload; /* an offset into the list's payloads */
    uint16 payload_len;
    OffsetNumber offset;
    uint16 count;
    uint16 slot;
    CommandId cid;
    uint32 seal;
    uint8 op;     /* ZOp */
    uint8 mode;   /* LockTupleMode */
    uint8 status; /* ZXidStatus */
    ItemPointerData moved_to;
} ZEvent;

typedef struct ZEvents {
    ZEvent *items;
    int count;
    int capacity;
    StringInfoData payloads;
} ZEvents;

static inline bool zevent_names(const ZEvent *event, OffsetNumber offset)
{
    return offset >= event->offset && offset < event->offset + event->count;
}

/* Without the payload. */
static inline ZEvent zevent_of(const ZUndoRecord *record, int slot, ZXidStatus status)
{
    ZPastChange author = zundo_author(record);

    return (ZEvent){
        .xid = author.xid,
        .top = author.top,
        .change = record->change,
        .offset = record->offset,
        .count = record->count,
        .slot = slot,
        .cid = author.cid,
        .seal = record->seal,
        .op = record->op,
        .mode = record->mode,
        .status = status,
    };
}

/* Allocates in the current memory context, where the list then stays. */
static inline void zevents_init(ZEvents *events)
{
    *events = (ZEvents){.capacity = 64};
    events->items = palloc(events->capacity * sizeof(ZEvent));
    initStringInfo(&events->payloads);
}

/* The result lasts until the next call. */
static inline ZEvent *zevents_grow(ZEvents *events)
{
    if (unlikely(events->count == events->capacity)) {
        events->items = repalloc(events->items, 2 * sizeof(ZEvent) * events->capacity);
        events->capacity *= 2;
    }
    return &events->items[events->count++];
}

/* Appends an event that is `like` in all but what differs within a run of records. */
static inline ZEvent *zevents_add_like(ZEvents *events, const ZEvent *like,
                                       const ZUndoRecord *record)
{
    StringInfo payloads = &events->payloads;

    if (unlikely(payloads->len + (int)record->payload_len >= payloads->maxlen))
        enlargeStringInfo(payloads, (int)record->payload_len);

    ZEvent *event = zevents_grow(events);

    *event = *like;
    event->change = record->change;
    event->offset = record->offset;
    event->seal = record->seal;
    event->payload = payloads->len;
    event->payload_len = record->payload_len;
    memcpy(payloads->data + payloads->len, record->payload, record->payload_len);
    payloads->len += (int)record->payload_len;
    return event;
}

static inline void zevents_add(ZEvents *events, const ZUndoRecord *record, int slot,
                               ZXidStatus status)
{
    ZEvent like = zevent_of(record, slot, status);
    ZEvent *event = zevents_add_like(events, &like, record);

    if (record->op == ZOP_MOVE)
        memcpy(&event->moved_to, record->payload, sizeof(ItemPointerData));
}

#endif
