/*
 * Setting up shared memory, and attaching to its hash tables.
 */
#include "shared/shmem.h"

#include "shared/buffer_map.h"
#include "shared/key_log.h"
#include "shared/sessions.h"
#include "shared/settings.h"
#include "shared/unwritten.h"

#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

/* Enough for a small installation; the area grows into dynamic segments from there. */
#define FIXED_AREA_SIZE ((Size)512 * 1024)

ZShmem *zheap_shmem;

static void *area_place;
static dsa_area *area;
static dshash_table *hashes[ZHASH_COUNT];
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static Size control_size(void)
{
    return offsetof(ZShmem, seats) + (Size)ZSEAT_KINDS * zheap_max_workers * sizeof(ZWorkerSeat);
}

static void request_memory(void)
{
    if (next_request_hook)
        next_request_hook();
    RequestAddinShmemSpace(CACHELINEALIGN(control_size()) + CACHELINEALIGN(FIXED_AREA_SIZE) +
                           zsessions_size() + zkey_log_size() + zbuffer_map_size() +
                           zunwritten_size());
}

static void initialize(void)
{
    memset(zheap_shmem, 0, control_size());
    zheap_shmem->tranche = LWLockNewTrancheId();
    for (int kind = 0; kind < ZSEAT_KINDS; kind++)
        pg_atomic_init_u32(&zheap_shmem->databases_waiting[kind], 0);
    pg_atomic_init_u32(&zheap_shmem->metas_replayed, 1);
    pg_atomic_init_u64(&zheap_shmem->standby_seen, 0);
    pg_atomic_init_u64(&zheap_shmem->flush_wanted, InvalidXLogRecPtr);
    LWLockInitialize(&zheap_shmem->load_lock, zheap_shmem->tranche);
    for (int i = 0; i < ZHEAP_REBUILDS; i++) {
        pg_atomic_init_u64(&zheap_shmem->rebuilds[i].bound, 0);
        pg_atomic_init_u64(&zheap_shmem->rebuilds[i].next_xid, 0);
    }
    for (int i = 0; i < ZHEAP_CLEANUP_BOUNDS; i++)
        pg_atomic_init_u64(&zheap_shmem->cleanups[i], 0);
    pg_atomic_init_u64(&zheap_shmem->settling_clock, 1);
    for (int i = 0; i < ZHEAP_FILE_BUCKETS; i++) {
        pg_atomic_init_u64(&zheap_shmem->settled[i], 0);
        pg_atomic_init_u64(&zheap_shmem->freed[i], 0);
        pg_atomic_init_u64(&zheap_shmem->resized[i], 0);
        pg_atomic_init_u64(&zheap_shmem->levels[i].serializable, 0);
        pg_atomic_init_u64(&zheap_shmem->levels[i].other, 0);
    }
    for (int i = 0; i < ZHEAP_RECENT_COMMITS; i++)
        pg_atomic_init_u64(&zheap_shmem->commits[i], 0);
    for (int i = 0; i < ZHEAP_PIN_LOCKS; i++)
        LWLockInitialize(&zheap_shmem->pin_locks[i].lock, zheap_shmem->tranche);
    for (int i = 0; i < ZSEAT_KINDS * zheap_max_workers; i++) {
        pg_atomic_init_u32(&zheap_shmem->seats[i].database, 0);
        pg_atomic_init_u32(&zheap_shmem->seats[i].pid, 0);
        pg_atomic_init_u32(&zheap_shmem->seats[i].is_called, false);
    }

    dsa_area *created =
        dsa_create_in_place(area_place, FIXED_AREA_SIZE, zheap_shmem->tranche, NULL);

    dsa_pin(created);
    dsa_detach(created);
}

static void start_memory(void)
{
    bool found;

    if (next_startup_hook)
        next_startup_hook();
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    area_place = ShmemInitStruct("zheap area", FIXED_AREA_SIZE, &found);
    zheap_shmem = ShmemInitStruct("zheap", control_size(), &found);
    if (!found)
        initialize();
    zsessions_attach();
    zbuffer_map_attach();
    zunwritten_attach();
    zkey_log_attach(zheap_shmem->tranche);
    LWLockRelease(AddinShmemInitLock);
    LWLockRegisterTranche(zheap_shmem->tranche, "zheap");
}

void zshmem_register(void)
{
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request_memory;
    next_startup_hook = shmem_startup_hook;
    shmem_startup_hook = start_memory;
}

dsa_area *zshmem_area(void)
{
    if (area == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

        area = dsa_attach_in_place(area_place, NULL);
        dsa_pin_mapping(area);
        on_shmem_exit(dsa_on_shmem_exit_release_in_place, PointerGetDatum(area_place));
        MemoryContextSwitchTo(caller);
    }
    return area;
}

dshash_table *zshmem_hash(ZHashId id, Size entry_size)
{
    if (hashes[id] != NULL)
        return hashes[id];

    dshash_parameters parameters = {sizeof(ZSharedKey), entry_size, COMPAT_DSHASH_KEYS,
                                    zheap_shmem->tranche};
    dsa_area *memory = zshmem_area();
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    if (zheap_shmem->hashes[id] == InvalidDsaPointer) {
        hashes[id] = dshash_create(memory, &parameters, NULL);
        zheap_shmem->hashes[id] = dshash_get_hash_table_handle(hashes[id]);
    } else {
        hashes[id] = dshash_attach(memory, &parameters, zheap_shmem->hashes[id], NULL);
    }
    LWLockRelease(AddinShmemInitLock);
    MemoryContextSwitchTo(caller);
    return hashes[id];
}

void *zshmem_next_match(dshash_seq_status *scan, Oid database, Oid relid)
{
    for (ZSharedKey *key; (key = dshash_seq_next(scan)) != NULL;)
        if ((!OidIsValid(database) || key->database == database) &&
            (!OidIsValid(relid) || key->relid == relid))
            return key;
    dshash_seq_term(scan);
    return NULL;
}

ZWorkerSeat *zshmem_seat(ZSeatKind kind, Oid database)
{
    ZWorkerSeat *first = &zheap_shmem->seats[(Size)kind * zheap_max_workers];

    for (ZWorkerSeat *seat = first; seat < first + zheap_max_workers; seat++)
        if (pg_atomic_read_u32(&seat->database) == database)
            return seat;
    return NULL;
}

int zshmem_pid(ZSeatKind kind, Oid database)
{
    ZWorkerSeat *seat = zshmem_seat(kind, database);

    return seat != NULL ? (int)pg_atomic_read_u32(&seat->pid) : 0;
}

void zshmem_call(ZSeatKind kind)
{
    ZWorkerSeat *seat = zshmem_seat(kind, MyDatabaseId);

    if (seat != NULL)
        pg_atomic_write_u32(&seat->is_called, true);
}

void zshmem_request_flush(XLogRecPtr lsn)
{
    Latch *launcher = zheap_shmem->launcher;

    pg_atomic_monotonic_advance_u64(&zheap_shmem->flush_wanted, lsn);
    if (launcher != NULL)
        SetLatch(launcher);
}
