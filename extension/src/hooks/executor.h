/*
 * The executor's hooks, which tell the access method what statement is calling it.
 */
#ifndef ZHEAP_HOOKS_EXECUTOR_H
#define ZHEAP_HOOKS_EXECUTOR_H

extern void zexecutor_install(void);

#endif
