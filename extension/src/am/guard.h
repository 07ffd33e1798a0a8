/*
 * Keeps zheap tables from contrib functions that take any table's pages for heap's.
 */
#ifndef ZHEAP_GUARD_H
#define ZHEAP_GUARD_H

extern void zguard_install(void);

#endif
