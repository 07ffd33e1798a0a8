/*
 * Shared memory. All of it can be lost in a crash: what must last is in the undo file.
 */
#ifndef ZHEAP_SHARED_SHMEM_H
#define ZHEAP_SHARED_SHMEM_H

#include "check.h"

#include "storage/latch.h"
#include "utils/dsa.h"

#define ZHEAP_PIN_LOCKS 128
#define ZHEAP_CLEANUP_BOUNDS 251
#define ZHEAP_REBUILDS 4093
#define ZHEAP_FILE_BUCKETS 1021
#define ZHEAP_RECENT_COMMITS 4096

typedef enum ZHashId {
    ZHASH_UNDO,
    ZHASH_COUNTERS,
    ZHASH_REPLICATION,
    ZHASH_DATABASES,
    ZHASH_BACKLOG,
    ZHASH_COUNT
} ZHashId;

/* The key of the hash tables. */
typedef struct ZSharedKey {
    Oid database;
    Oid relid;
    uint32 part; /* counters: the shard */
} ZSharedKey;

/* Each kind of background process has zheap.max_workers seats, and at most one in a database. */
typedef enum ZSeatKind {
    ZSEAT_WORKER,
    ZSEAT_PURGER,
    ZSEAT_KINDS
} ZSeatKind;

typedef struct ZWorkerSeat {
    pg_atomic_uint32 database;  /* set by the launcher; 0 when free */
    pg_atomic_uint32 pid;       /* set by the worker */
    pg_atomic_uint32 is_called; /* by zshmem_call, until the process has heard it */
} ZWorkerSeat;

/* Bounds on the xids of a table's writers. See shared/levels.h. */
typedef struct ZLevels {
    pg_atomic_uint64 serializable;
    pg_atomic_uint64 other;
} ZLevels;

/* The last rebuild of a table or index. */
typedef struct ZRebuild {
    pg_atomic_uint64 bound;    /* on the transactions whose old versions it left out */
    pg_atomic_uint64 next_xid; /* a snapshot with a higher xmax was taken after it */
} ZRebuild;

typedef struct ZShmem {
    int tranche;
    dshash_table_handle hashes[ZHASH_COUNT];
    pg_atomic_uint32 databases_waiting[ZSEAT_KINDS];
    pg_atomic_uint32 metas_replayed; /* in any database */
    pg_atomic_uint64 standby_seen;   /* when one was last attached, or seemed about to be */
    pg_atomic_uint64 flush_wanted;   /* an LSN, for the launcher */
    pg_atomic_uint64 cleanups[ZHEAP_CLEANUP_BOUNDS]; /* see zshmem_cleanup_bound */
    ZRebuild rebuilds[ZHEAP_REBUILDS];
    Latch *launcher;  /* NULL until it has started */
    LWLock load_lock; /* for the next */
    bool counters_loaded;
    pg_atomic_uint64 settling_clock; /* these two are for shared/settling.c */
    pg_atomic_uint64 settled[ZHEAP_FILE_BUCKETS];
    pg_atomic_uint64 freed[ZHEAP_FILE_BUCKETS];   /* see shared/freed.h */
    pg_atomic_uint64 resized[ZHEAP_FILE_BUCKETS]; /* see shared/resized.h */
    ZLevels levels[ZHEAP_FILE_BUCKETS];
    pg_atomic_uint64 commits[ZHEAP_RECENT_COMMITS]; /* see mvcc/xid.c */
    LWLockPadded pin_locks[ZHEAP_PIN_LOCKS];
    ZWorkerSeat seats[FLEXIBLE_ARRAY_MEMBER];
} ZShmem;

extern ZShmem *zheap_shmem;

/* Files may share one, which only costs work. */
static inline int zshmem_file_bucket(Oid file)
{
    return (int)(file % ZHEAP_FILE_BUCKETS);
}

/*
 * The bound of the last CLEANUP record of all tables. Databases may share one, which errs on the
 * safe side.
 */
static inline pg_atomic_uint64 *zshmem_cleanup_bound(Oid database)
{
    return &zheap_shmem->cleanups[database % ZHEAP_CLEANUP_BOUNDS];
}

/* By zstandby_key. Relations may share one in the same way. */
static inline ZRebuild *zshmem_rebuild(Oid database, uint32 key)
{
    return &zheap_shmem->rebuilds[(database * 1021 + key) % ZHEAP_REBUILDS];
}

extern void zshmem_register(void);
extern dsa_area *zshmem_area(void);

/* The first call creates the table, and gives `entry_size` for good. */
extern dshash_table *zshmem_hash(ZHashId id, Size entry_size);

/* The scan's next entry of that database and table; an invalid one means any. NULL ends the scan.
 */
extern void *zshmem_next_match(dshash_seq_status *scan, Oid database, Oid relid);

/* The database's seat of that kind, or with an invalid one a free seat; or else NULL. */
extern ZWorkerSeat *zshmem_seat(ZSeatKind kind, Oid database);

/* The id of the database's process of that kind, or 0. */
extern int zshmem_pid(ZSeatKind kind, Oid database);

/* Asks our database's process of that kind, if there is one, to cut its nap short. */
extern void zshmem_call(ZSeatKind kind);

/* Has the launcher flush WAL up to the end of a record, without waiting for that. */
extern void zshmem_request_flush(XLogRecPtr lsn);

#endif
