/*
 * The short locks that zheap takes, and their order. Nothing detects a deadlock among these, so
 * each may be taken only while those held are all of an earlier rank. A test build asserts that. It
 * also checks every page as it is unlocked.
 *
 * Before these come the server's heavyweight locks, the discard lock among them, and an index's
 * pages. So never wait for a row, a table or a transaction under one of ours. After these come
 * locks under which nothing else is taken: the server's for WAL, the proc array and pg_xact, and
 * ours on statistics.
 */
#ifndef ZHEAP_SHARED_LOCKS_H
#define ZHEAP_SHARED_LOCKS_H

#include "check.h"

typedef enum ZRank {
    ZRANK_TABLE_PAGE,
    ZRANK_OVERFLOW_PAGE,
    ZRANK_FILE_LENGTH, /* ZUndoSpace.file_lock */
    ZRANK_PINS,        /* ZShmem.pin_locks */
    ZRANK_UNDO_PAGE,   /* of records, or of a kind that is not known yet */
    ZRANK_MAP_PAGE,    /* of the visibility map */
    ZRANK_META_PAGE,
    ZRANK_SPACE, /* ZUndoSpace.lock */
    ZRANKS
} ZRank;

#ifdef ZHEAP_ASSERTIONS
extern void zlock_check_order(ZRank rank);
extern void zlock_note_page(Buffer buffer, int mode, ZRank rank);
extern void zlock_note(LWLock *lock, LWLockMode mode, ZRank rank);
extern void zlock_check_unlock(Buffer buffer, LWLock *lock);

/* Call after an abort, which releases every lock without telling us. */
extern void zlock_forget_all(void);
#else
#define zlock_check_order(rank) ((void)(rank))
#define zlock_note_page(buffer, mode, rank) ((void)0)
#define zlock_note(lock, mode, rank) ((void)0)
#define zlock_check_unlock(buffer, lock) ((void)0)
#define zlock_forget_all() ((void)0)
#endif

/* For use in ZAssert only; a release build does not have them. */
extern bool zlock_holds_none(void);
extern bool zlock_holds(ZRank rank);
extern bool zlock_holds_exclusive(ZRank rank);
extern bool zlock_holds_page(Buffer buffer, int least_mode);

/* As LockBuffer, but waits for a moment before it goes to sleep. */
extern void zlock_buffer(Buffer buffer, int mode);

static inline void zlock_page(Buffer buffer, int mode, ZRank rank)
{
    zlock_check_order(rank);
    zlock_buffer(buffer, mode);
    zlock_note_page(buffer, mode, rank);
}

/* Locks a block whose old contents do not matter, without reading it. */
static inline Buffer zlock_blank_page(Relation file, BlockNumber block, ZRank rank)
{
    zlock_check_order(rank);
    Buffer buffer = ReadBufferExtended(file, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, NULL);

    zlock_note_page(buffer, BUFFER_LOCK_EXCLUSIVE, rank);
    return buffer;
}

static inline void zunlock_page(Buffer buffer)
{
    zlock_check_unlock(buffer, NULL);
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
}

/* Unpins it too. */
static inline void zrelease_page(Buffer buffer)
{
    zlock_check_unlock(buffer, NULL);
    UnlockReleaseBuffer(buffer);
}

static inline void zlock(LWLock *lock, LWLockMode mode, ZRank rank)
{
    zlock_check_order(rank);
    LWLockAcquire(lock, mode);
    zlock_note(lock, mode, rank);
}

/* Takes the lock exclusively if it is free. Otherwise waits until it is, and returns false. */
static inline bool zlock_or_wait(LWLock *lock, ZRank rank)
{
    zlock_check_order(rank);
    if (!LWLockAcquireOrWait(lock, LW_EXCLUSIVE))
        return false;
    zlock_note(lock, LW_EXCLUSIVE, rank);
    return true;
}

static inline void zunlock(LWLock *lock)
{
    zlock_check_unlock(InvalidBuffer, lock);
    LWLockRelease(lock);
}

#endif
