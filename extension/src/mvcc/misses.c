/*
 * Gathering a row's changes and locks, newest first.
 */
#include "mvcc/misses.h"

/* A number below 48 that changes share if they are judged alike. Older locks of `top` may follow.
 */
static int kind_of(const ZMiss *miss, ZXid top)
{
    int passing = 0;
    int status = miss->event.status == ZXID_COMMITTED ? 0 : 1 + (miss->event.status == ZXID_MINE);

    if (!zmiss_keeps_key(miss, true))
        passing =
            zmiss_keeps_key(miss, false) ? 1 : 2 + (miss->under_lock && miss->event.top == top);
    return (status * 4 + miss->event.op - ZOP_INSERT) * 4 + passing;
}

/* The oldest stays too, as its locks may be yet to come. */
static void condense(ZMisses *misses)
{
    ZMiss *changes = misses->changes;
    int last = misses->count - 1;
    int first_kept = last;
    uint64 kinds = 0;

    for (int i = last - 1; i >= 0; i--) {
        uint64 kind = UINT64CONST(1) << kind_of(&changes[i], changes[last].event.top);

        if (i == 0 || !(kinds & kind))
            changes[--first_kept] = changes[i];
        kinds |= kind;
    }
    misses->count -= first_kept;
    memmove(changes, changes + first_kept, misses->count * sizeof(ZMiss));
}

static inline void add_change(ZMisses *misses, ZMiss miss)
{
    if (unlikely(misses->count == lengthof(misses->changes)))
        condense(misses);
    ZAssert(misses->count < (int)lengthof(misses->changes) && miss.event.op != ZOP_LOCK);
    misses->changes[misses->count++] = miss;
}

static void add_lock(ZMisses *misses, const ZEvent *lock)
{
    if (lock->status == ZXID_RUNNING)
        misses->lockers[lock->mode] = *lock;
    misses->was_exclusive |= lock->status == ZXID_COMMITTED && lock->mode == LockTupleExclusive;
    for (int i = misses->count - 1; i >= 0; i--) {
        ZMiss *miss = &misses->changes[i];
        bool same_version = i == misses->count - 1;

        if (miss->event.top != lock->top)
            continue;
        miss->under_lock |= same_version && lock->mode == LockTupleExclusive;
        miss->shared |= (same_version || miss->under_lock) && lock->xid != miss->event.xid;
    }
}

void zmisses_add(ZMisses *misses, const ZEvent *event)
{
    ZAssert(event->status == ZXID_COMMITTED || zxid_is_open(event->status));
    if (event->op == ZOP_LOCK)
        add_lock(misses, event);
    else
        add_change(misses, (ZMiss){*event});
}

void zmisses_append(ZMisses *misses, const ZMisses *older)
{
    for (int i = 0; i < older->count; i++)
        add_change(misses, older->changes[i]);
    for (Size i = 0; i < lengthof(misses->lockers); i++)
        if (older->lockers[i].xid != 0)
            misses->lockers[i] = older->lockers[i];
}

const ZEvent *zmisses_locker(const ZMisses *misses, LockTupleMode weakest)
{
    const ZEvent *oldest = NULL;

    for (Size i = weakest; i < lengthof(misses->lockers); i++)
        if (misses->lockers[i].xid != 0 &&
            (oldest == NULL || misses->lockers[i].change < oldest->change))
            oldest = &misses->lockers[i];
    return oldest;
}
