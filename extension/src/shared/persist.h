/*
 * Keeping counters and history over a clean restart. As with the server's own statistics, a crash
 * resets them.
 */
#ifndef ZHEAP_SHARED_PERSIST_H
#define ZHEAP_SHARED_PERSIST_H

#include "compat.h"

/* Call before counters are used. The first call after a start reads the file, and removes it. */
extern void zpersist_load(void);

extern void zpersist_save(void);

/* For a file that was saved although the server went on. */
extern void zpersist_forget(void);

#endif
