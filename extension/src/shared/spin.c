/*
 * Waiting for a page's lock without going to sleep. Writers of one page hold it for a microsecond
 * or two, and a sleep costs both sides ten times that.
 */
#include "shared/locks.h"

#include "storage/buf_internals.h"

/* About as long as a sleep and a wakeup take, so spinning in vain at most doubles their cost. */
#define MOST_SPINS 512

/* It only reads, so it does not take the lock's cache line from the holder. */
static pg_noinline bool spin_for(LWLock *lock, LWLockMode mode)
{
    uint32 refused = 0;

    for (int spins = 0; spins < MOST_SPINS; spins++) {
        uint32 state = pg_atomic_read_u32(&lock->state);

        if (spins == 0 || state != refused) {
            if (LWLockConditionalAcquire(lock, mode))
                return true;
            refused = state;
        }
        pg_spin_delay();
    }
    return false;
}

void zlock_buffer(Buffer buffer, int mode)
{
    ZAssert(mode == BUFFER_LOCK_SHARE || mode == BUFFER_LOCK_EXCLUSIVE);
    if (BufferIsLocal(buffer))
        return;
    LWLock *lock = BufferDescriptorGetContentLock(GetBufferDescriptor(buffer - 1));
    LWLockMode wanted = mode == BUFFER_LOCK_SHARE ? LW_SHARED : LW_EXCLUSIVE;

    if (!LWLockConditionalAcquire(lock, wanted) && !spin_for(lock, wanted))
        LWLockAcquire(lock, wanted);
}
