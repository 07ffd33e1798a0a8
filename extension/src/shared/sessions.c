/*
 * An array in shared memory, with a cache line for each session.
 */
#include "shared/sessions.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

typedef struct Session {
    pg_atomic_uint32 in_use;
    pg_atomic_uint32 transaction_pages;
    pg_atomic_uint64 session_pages;
    pg_atomic_uint64 reading_since;
    pg_atomic_uint64 watching_since;
} Session;

typedef union PaddedSession {
    Session session;
    char padding[PG_CACHE_LINE_SIZE];
} PaddedSession;

static PaddedSession *sessions;
static Session *own;

Size zsessions_size(void)
{
    return mul_size(MaxBackends, sizeof(PaddedSession));
}

void zsessions_attach(void)
{
    bool found;

    sessions = ShmemInitStruct("zheap sessions", zsessions_size(), &found);
    for (int i = 0; i < MaxBackends && !found; i++) {
        pg_atomic_init_u32(&sessions[i].session.in_use, false);
        pg_atomic_init_u64(&sessions[i].session.reading_since, 0);
        pg_atomic_init_u64(&sessions[i].session.watching_since, 0);
        pg_atomic_init_u32(&sessions[i].session.transaction_pages, 0);
        pg_atomic_init_u64(&sessions[i].session.session_pages, 0);
    }
}

static void leave_session(int code, Datum unused)
{
    pg_atomic_write_u32(&own->in_use, false);
    zsession_end_transaction();
    own = NULL;
}

static Session *own_session(void)
{
    if (likely(own != NULL))
        return own;
    ZAssert(MyProcNumber < MaxBackends);
    own = &sessions[MyProcNumber].session;
    pg_atomic_write_u64(&own->session_pages, 0);
    pg_write_barrier();
    pg_atomic_write_u32(&own->in_use, true);
    on_shmem_exit(leave_session, 0);
    return own;
}

/* NULL unless the process that has this number now has made the entry its own. */
static Session *session_of(int procno)
{
    Session *session = procno < MaxBackends ? &sessions[procno].session : NULL;

    return session && pg_atomic_read_u32(&session->in_use) ? session : NULL;
}

void zsession_count_page(void)
{
    Session *session = own_session();

    pg_atomic_write_u32(&session->transaction_pages, zsession_own_pages() + 1);
    pg_atomic_write_u64(&session->session_pages, pg_atomic_read_u64(&session->session_pages) + 1);
}

BlockNumber zsession_own_pages(void)
{
    return pg_atomic_read_u32(&own_session()->transaction_pages);
}

bool zsession_undo(int procno, uint64 *transaction_bytes, uint64 *session_bytes)
{
    Session *session = session_of(procno);

    if (session == NULL)
        return false;
    *transaction_bytes = (uint64)pg_atomic_read_u32(&session->transaction_pages) * BLCKSZ;
    *session_bytes = pg_atomic_read_u64(&session->session_pages) * BLCKSZ;
    return *session_bytes > 0;
}

void zsession_note_reading(void)
{
    pg_atomic_write_u64(&own_session()->reading_since, GetCurrentTransactionStartTimestamp());
}

TimestampTz zsession_reading_since(int procno)
{
    Session *session = session_of(procno);

    return session ? (TimestampTz)pg_atomic_read_u64(&session->reading_since) : 0;
}

void zsession_watch_from(uint64 time)
{
    if (!IsParallelWorker())
        pg_atomic_write_u64(&own_session()->watching_since, time);
}

uint64 zsession_watching_since(void)
{
    Session *session = IsParallelWorker()
                           ? session_of((int)(MyProc->lockGroupLeader - ProcGlobal->allProcs))
                           : own;

    return session ? pg_atomic_read_u64(&session->watching_since) : 0;
}

void zsession_end_transaction(void)
{
    if (own == NULL)
        return;
    pg_atomic_write_u32(&own->transaction_pages, 0);
    pg_atomic_write_u64(&own->reading_since, 0);
    pg_atomic_write_u64(&own->watching_since, 0);
}
