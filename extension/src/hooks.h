#ifndef ZHEAP_HOOKS_H
#define ZHEAP_HOOKS_H

extern void zhooks_install(void);

#endif
