/*
 * Looking for waiters from a timer, because an index build or a sort never calls us back.
 */
#include "online/give_way.h"

#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#define POLL_MS 50

/* The signal handler has no other way to get these. */
static Oid *watched;
static int nwatched;
static volatile sig_atomic_t last_waiter;
static volatile sig_atomic_t given_way_to;
static TimeoutId timer = MAX_TIMEOUTS;

static bool holds_up_writers(const volatile PGPROC *proc)
{
    const volatile LOCK *lock = proc->waitLock;

    if (lock == NULL || proc->waitLockMode < ShareLock || proc == MyProc ||
        lock->tag.locktag_type != LOCKTAG_RELATION || lock->tag.locktag_field1 != MyDatabaseId)
        return false;
    for (int i = 0; i < nwatched; i++)
        if (lock->tag.locktag_field2 == watched[i])
            return true;
    return false;
}

/* A signal handler may take no lock. One look could mislead, so it takes two in a row. */
static void look_for_waiter(void)
{
    int waiter = 0;

    if (proc_exit_inprogress)
        return;
    for (int i = 0; i < MaxBackends && waiter == 0; i++)
        if (holds_up_writers(&ProcGlobal->allProcs[i]))
            waiter = ProcGlobal->allProcs[i].pid;
    if (waiter != 0 && waiter == last_waiter) {
        given_way_to = waiter;
        QueryCancelPending = true;
        InterruptPending = true;
    }
    last_waiter = waiter;
}

void zgive_way_begin(const List *relids)
{
    ZAssert(watched == NULL);
    watched = MemoryContextAlloc(TopMemoryContext, list_length(relids) * sizeof(Oid));
    for (nwatched = 0; nwatched < list_length(relids); nwatched++)
        watched[nwatched] = list_nth_oid(relids, nwatched);
    last_waiter = given_way_to = 0;
    if (timer == MAX_TIMEOUTS)
        timer = RegisterTimeout(USER_TIMEOUT, look_for_waiter);
    enable_timeout_every(timer, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), POLL_MS),
                         POLL_MS);
}

int zgive_way_end(void)
{
    if (watched == NULL)
        return 0;
    if (timer != MAX_TIMEOUTS)
        disable_timeout(timer, false);
    pfree(watched);
    watched = NULL;
    if (given_way_to != 0)
        QueryCancelPending = false;
    return given_way_to;
}
