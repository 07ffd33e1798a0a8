/*
 * Assertions. The server's own are off in packaged builds, so ours have a switch of their own:
 * -DZHEAP_ASSERTIONS, which every test build has. Without it they cost nothing.
 *
 * An assertion is for a mistake in this code. Whatever a damaged page could cause is an error
 * instead.
 */
#ifndef ZHEAP_CHECK_H
#define ZHEAP_CHECK_H

#include "compat.h"

#if defined(USE_ASSERT_CHECKING) && !defined(ZHEAP_ASSERTIONS)
#define ZHEAP_ASSERTIONS
#endif

#ifdef ZHEAP_ASSERTIONS

extern void zcheck_failed(const char *condition, const char *file, int line)
    __attribute__((noreturn));

#define ZAssert(condition)                                                                         \
    (likely(condition) ? (void)0 : zcheck_failed(#condition, __FILE__, __LINE__))

/* A critical section, in which an allocation is caught. The server makes an error there a PANIC. */
extern void zcritical_begin(void);
extern void zcritical_end(void);

#else

/* The condition is still compiled, so that it cannot rot. */
#define ZAssert(condition) ((void)sizeof(!(condition)))
#define zcritical_begin() START_CRIT_SECTION()
#define zcritical_end() END_CRIT_SECTION()

#endif

static inline bool zcheck_in_critical_section(void)
{
    return CritSectionCount > 0;
}

#endif
