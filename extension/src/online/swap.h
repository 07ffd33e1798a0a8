/*
 * The end of an online rewrite: the table and its indexes get the shadow's files. They keep their
 * OIDs, and so all that refers to them.
 */
#ifndef ZHEAP_ONLINE_SWAP_H
#define ZHEAP_ONLINE_SWAP_H

#include "online/shadow.h"

/* Both are locked exclusively, and equal. It closes both, and drops the shadow. */
extern void zswap(Relation table, ZShadow *shadow);

#endif
