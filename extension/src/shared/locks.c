/*
 * What a test build knows of the locks that are held, and its check of each changed page.
 */
#include "shared/locks.h"

#include "page/page.h"

#include "access/xlog.h"

#ifdef ZHEAP_ASSERTIONS

/* The order allows one lock of each rank at a time. */
typedef struct Held {
    LWLock *lock;
    Buffer buffer;
    bool is_exclusive;
    PGAlignedBlock before; /* the page as it was locked */
} Held;

static Held held[ZRANKS];

bool zlock_holds(ZRank rank)
{
    return held[rank].buffer != InvalidBuffer || held[rank].lock != NULL;
}

bool zlock_holds_exclusive(ZRank rank)
{
    return zlock_holds(rank) && held[rank].is_exclusive;
}

bool zlock_holds_none(void)
{
    for (ZRank rank = 0; rank < ZRANKS; rank++)
        if (zlock_holds(rank))
            return false;
    return true;
}

static Held *find(Buffer buffer, const LWLock *lock)
{
    for (ZRank rank = 0; rank < ZRANKS; rank++)
        if (zlock_holds(rank) && held[rank].buffer == buffer && held[rank].lock == lock)
            return &held[rank];
    return NULL;
}

bool zlock_holds_page(Buffer buffer, int least_mode)
{
    const Held *entry = find(buffer, NULL);

    return entry != NULL && (entry->is_exclusive || least_mode == BUFFER_LOCK_SHARE);
}

void zlock_check_order(ZRank rank)
{
    ZAssert(!zcheck_in_critical_section());
    for (ZRank later = rank; later < ZRANKS; later++)
        ZAssert(!zlock_holds(later));
}

void zlock_note_page(Buffer buffer, int mode, ZRank rank)
{
    held[rank].buffer = buffer;
    held[rank].is_exclusive = mode == BUFFER_LOCK_EXCLUSIVE;
    memcpy(held[rank].before.data, BufferGetPage(buffer), BLCKSZ);
}

void zlock_note(LWLock *lock, LWLockMode mode, ZRank rank)
{
    held[rank].lock = lock;
    held[rank].is_exclusive = mode == LW_EXCLUSIVE;
}

static bool is_sound_table_page(Page page)
{
    return zpage_problem(page) == NULL && (PageIsNew(page) || zpage_rows_are_packed(page));
}

/* A page that was damaged before may stay so. */
static void check_change(Held *entry, ZRank rank)
{
    Page before = entry->before.data;
    Page after = BufferGetPage(entry->buffer);

    ZAssert(entry->is_exclusive);
    /* With wal_level = minimal, a new table skips WAL. */
    if (XLogIsNeeded() && BufferIsPermanent(entry->buffer))
        ZAssert(PageGetLSN(after) != PageGetLSN(before));
    if (rank != ZRANK_TABLE_PAGE || !is_sound_table_page(before) ||
        (zpage_tail(after)->flags & ZPAGE_QUARANTINED))
        return;
    ZAssert(is_sound_table_page(after));
}

void zlock_check_unlock(Buffer buffer, LWLock *lock)
{
    Held *entry = find(buffer, lock);

    ZAssert(entry != NULL);
    ZAssert(!zcheck_in_critical_section());
    if (lock == NULL && memcmp(entry->before.data, BufferGetPage(buffer), BLCKSZ) != 0)
        check_change(entry, (ZRank)(entry - held));
    entry->buffer = InvalidBuffer;
    entry->lock = NULL;
}

void zlock_forget_all(void)
{
    for (ZRank rank = 0; rank < ZRANKS; rank++) {
        held[rank].buffer = InvalidBuffer;
        held[rank].lock = NULL;
    }
}

#endif
