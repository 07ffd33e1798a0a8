#include "shared/shmem.h"

#include "shared/settings.h"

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
    return offsetof(ZShmem, workers) + zheap_max_workers * sizeof(ZWorkerSlot);
}

static void request_memory(void)
{
    if (next_request_hook)
        next_request_hook();
    RequestAddinShmemSpace(CACHELINEALIGN(control_size()) + CACHELINEALIGN(FIXED_AREA_SIZE));
}

static void initialize(void)
{
    memset(zheap_shmem, 0, control_size());
    zheap_shmem->tranche = LWLockNewTrancheId();
    pg_atomic_init_u32(&zheap_shmem->databases_waiting, 0);
    LWLockInitialize(&zheap_shmem->load_lock, zheap_shmem->tranche);
    for (int i = 0; i < ZHEAP_PIN_LOCKS; i++)
        LWLockInitialize(&zheap_shmem->pin_locks[i].lock, zheap_shmem->tranche);
    for (int i = 0; i < zheap_max_workers; i++) {
        pg_atomic_init_u32(&zheap_shmem->workers[i].database, 0);
        pg_atomic_init_u32(&zheap_shmem->workers[i].pid, 0);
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

int zshmem_worker_pid(Oid database)
{
    for (int i = 0; i < zheap_max_workers; i++)
        if (pg_atomic_read_u32(&zheap_shmem->workers[i].database) == database)
            return (int)pg_atomic_read_u32(&zheap_shmem->workers[i].pid);
    return 0;
}
