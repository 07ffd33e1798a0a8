/*
 * The version of each row under which this session was last given its ctid. Keyset cursors and
 * postgres_fdw write back by ctid, and count on that to match nothing once the row has changed.
 *
 * A version is known by a hash of its image. Ctids that the client was given are kept apart from
 * those that the session stored in a table, so that a look at a row does not renew a stored ctid.
 * Past maintenance_work_mem the older half is forgotten, and asking about a row in it is an error.
 */
#ifndef ZHEAP_EXEC_SAVED_TIDS_H
#define ZHEAP_EXEC_SAVED_TIDS_H

#include "exec/ctid_flow.h"
#include "exec/ctid_tests.h"
#include "page/row.h"

/* Most sessions never read a ctid, and pay only for a test of this. */
extern bool zsaved_in_use;

/* Call for a row whose ctid takes these ways out of the statement. */
extern void zsaved_remember(Relation rel, ItemPointerData tid, ZImage image, ZCtidFlow flow);

/* The client now knows this version, if it knew any. This may be called under a page's lock. */
extern void zsaved_refresh(Relation rel, ItemPointerData tid, ZImage image);

/* The line pointer has a new row, so nothing that was saved of the last one holds. */
extern void zsaved_replace(Relation rel, ItemPointerData tid, ZImage image);

/* Returns false if a ctid from `source` names an earlier version. Fails where that is unknown. */
extern bool zsaved_matches(Relation rel, ItemPointerData tid, ZImage image, ZCtidSource source);

/* Our own update ends a version even if it changes no byte. */
extern void zsaved_supersede(Relation rel, ItemPointerData tid, ZImage image);

/* For DISCARD ALL. */
extern void zsaved_forget_all(void);

#endif
