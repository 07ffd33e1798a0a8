/*
 * What zheap does around utility statements, and as they create or drop objects.
 */
#ifndef ZHEAP_HOOKS_UTILITY_H
#define ZHEAP_HOOKS_UTILITY_H

extern void zutility_install(void);

#endif
