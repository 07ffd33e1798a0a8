/*
 * What zheap does as a transaction or subtransaction ends.
 */
#ifndef ZHEAP_HOOKS_TRANSACTION_H
#define ZHEAP_HOOKS_TRANSACTION_H

extern void ztransaction_install(void);

#endif
