/*
 * Going to table pages on undo's behalf, to roll back and to win back space. Never waits for a
 * table lock. A page that cannot be rolled back because of damage goes into quarantine. Hold the
 * discard lock, and no short one.
 */
#ifndef ZHEAP_DISCARD_VISIT_H
#define ZHEAP_DISCARD_VISIT_H

#include "discard/survey.h"

/* Returns the oldest transaction that could not be rolled back for now, or 0. */
extern ZXid zvisit_pages(ZUndo *undo, const ZVisit *visits, int count);

/* The same for visits to one file. Returns false if they must be tried again. */
extern bool zvisit_file(ZUndo *undo, const ZVisit *visits, int count, BlockNumber *nblocks);

/* The zheap table that has the file now, or InvalidOid. */
extern Oid zvisit_table_of(Oid tablespace, Oid file);

/* Ends the quarantine of files that are gone. */
extern void zvisit_release_dropped(ZUndo *undo);

#endif
