/*
 * Shared memory. All of it can be lost in a crash: what must last is in the undo file.
 */
#ifndef ZHEAP_SHMEM_H
#define ZHEAP_SHMEM_H

#include "compat.h"

#include "storage/latch.h"
#include "utils/dsa.h"

#define ZHEAP_PIN_LOCKS 128

typedef enum ZHashId {
    ZHASH_UNDO,
    ZHASH_COUNTERS,
    ZHASH_DATABASES,
    ZHASH_COUNT
} ZHashId;

/* The key of the hash tables. */
typedef struct ZSharedKey {
    Oid database;
    Oid relid;
    uint32 part; /* undo: the file number; counters: the shard */
} ZSharedKey;

typedef struct ZWorkerSlot {
    pg_atomic_uint32 database; /* set by the launcher; 0 when free */
    pg_atomic_uint32 pid;      /* set by the worker */
} ZWorkerSlot;

typedef struct ZShmem {
    int tranche;
    dshash_table_handle hashes[ZHASH_COUNT];
    pg_atomic_uint32 databases_waiting; /* for a worker */
    LWLock load_lock;                   /* for the next */
    bool counters_loaded;
    LWLockPadded pin_locks[ZHEAP_PIN_LOCKS];
    ZWorkerSlot workers[FLEXIBLE_ARRAY_MEMBER];
} ZShmem;

extern ZShmem *zheap_shmem;

extern void zshmem_register(void);
extern dsa_area *zshmem_area(void);

/* The first call creates the table, and gives `entry_size` for good. */
extern dshash_table *zshmem_hash(ZHashId id, Size entry_size);

/* The process id of the database's worker, or 0. */
extern int zshmem_worker_pid(Oid database);

#endif
