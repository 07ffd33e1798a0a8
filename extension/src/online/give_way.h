/*
 * Giving way to DDL. A command that waits for a rewrite's lock has all writers queue behind it, for
 * as long as the rewrite takes. So the rewrite cancels itself, as autovacuum does.
 */
#ifndef ZHEAP_ONLINE_GIVE_WAY_H
#define ZHEAP_ONLINE_GIVE_WAY_H

#include "check.h"

/* From now on, a wait for one of these relations that would hold up writers cancels the query. */
extern void zgive_way_begin(const List *relids);

/* Returns the process that was given way to, or 0. It is safe after an error, and without a begin.
 */
extern int zgive_way_end(void);

#endif
