/*
 * Keeps zheap tables from contrib functions that take any table's pages for heap's.
 */
#ifndef ZHEAP_HOOKS_HEAP_FUNCTIONS_H
#define ZHEAP_HOOKS_HEAP_FUNCTIONS_H

extern void zheap_functions_install(void);

#endif
