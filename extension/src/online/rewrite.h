/*
 * Rewriting a table while it is in use, to another access method or to give space back.
 * docs/design.md has the steps.
 */
#ifndef ZHEAP_ONLINE_REWRITE_H
#define ZHEAP_ONLINE_REWRITE_H

#include "online/request.h"

/* It commits, so SPI must be connected, and not atomic. */
extern void zonline_rewrite(const ZRequest *request);

#endif
