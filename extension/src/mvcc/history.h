/*
 * A history: the changes to a page, or to some of its rows, that an observer misses, newest first.
 *
 * It is read in windows of change numbers, so its memory does not grow with its length.
 */
#ifndef ZHEAP_MVCC_HISTORY_H
#define ZHEAP_MVCC_HISTORY_H

#include "mvcc/chain.h"

typedef struct ZHistory {
    ZWalk walk;
    int next;     /* in the window's events */
    uint64 width; /* of the next window */
    bool let_go;  /* of the page's lock */
    bool is_first_window;

    ZChain *paused;
    int npaused;
    int capacity;

    /* Rows that were asked whether a later change of our own makes their history void. */
    bool has_asked;
    ZRowSet asked;
    ZRowSet superseded;
} ZHistory;

/* Sets up a history in the current memory context. */
extern void zhistory_init(ZHistory *history);

/* Starts on what `lens` misses, and forgets what came before. The view is locked, or a copy. */
extern void zhistory_start(ZHistory *history, ZView *view, const ZLens *lens);

/* The same with the backend's own history, which spares an allocation. There is only one. */
extern ZHistory *zhistory_borrow(ZView *view, const ZLens *lens);

extern bool zhistory_lock_again(ZHistory *history);

/*
 * The page is locked afterwards. If the history has let go of it, what was read is true of the page
 * as it was; or else this returns false, and it must be read again.
 */
static inline bool zhistory_give_back(ZHistory *history)
{
    ZAssert(history->walk.view->has_lent_history);
    history->walk.view->has_lent_history = false;
    return likely(!history->let_go) || zhistory_lock_again(history);
}

/* Whether all events are in memory. If not, zhistory_next may let go of the page. */
static inline bool zhistory_is_whole(const ZHistory *history)
{
    return history->is_first_window && history->npaused == 0;
}

extern bool zhistory_next_window(ZHistory *history);

/* Returns NULL at the end. The event and its payload last until the next call. */
static inline const ZEvent *zhistory_next(ZHistory *history)
{
    ZEvents *events = &history->walk.events;

    while (history->next == events->count)
        if (history->npaused == 0 || !zhistory_next_window(history))
            return NULL;
    return &events->items[history->next++];
}

static inline const char *zevent_payload(const ZHistory *history, const ZEvent *event)
{
    const StringInfoData *payloads = &history->walk.events.payloads;

    ZAssert(event->payload + event->payload_len <= (uint32)payloads->len);
    return payloads->data + event->payload;
}

/*
 * Adds the rows that `lens` misses a record of, and perhaps more. Returns false if some undo is
 * lost, or the walk has reached its limit.
 */
extern bool zhistory_name_rows(ZView *view, ZLens lens, ZRowSet *rows);

#endif
