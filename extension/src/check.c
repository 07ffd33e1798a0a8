/*
 * What a failed assertion does, and the watch on critical sections.
 */
#include "check.h"

#include "utils/memutils.h"

#ifdef ZHEAP_ASSERTIONS

/* The current context throughout a critical section, where it must stay empty. */
static MemoryContext tripwire;
static MemoryContext interrupted;

void zcheck_failed(const char *condition, const char *file, int line)
{
    write_stderr("TRAP: zheap assertion \"%s\" failed at %s:%d in process %d\n", condition, file,
                 line, MyProcPid);
    abort();
}

void zcritical_begin(void)
{
    ZAssert(!zcheck_in_critical_section());
    if (tripwire == NULL)
        tripwire =
            AllocSetContextCreate(TopMemoryContext, "zheap critical section", ALLOCSET_SMALL_SIZES);
    interrupted = MemoryContextSwitchTo(tripwire);
    START_CRIT_SECTION();
}

void zcritical_end(void)
{
    END_CRIT_SECTION();
    ZAssert(CurrentMemoryContext == tripwire && MemoryContextIsEmpty(tripwire));
    MemoryContextSwitchTo(interrupted);
}

#endif
