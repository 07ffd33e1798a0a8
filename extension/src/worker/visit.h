/*
 * Going to table pages on undo's behalf, to roll back and to win back space. Never waits for a
 * table lock.
 */
#ifndef ZHEAP_VISIT_H
#define ZHEAP_VISIT_H

#include "worker/survey.h"

/* Returns the oldest transaction that could not be rolled back for now, or 0. */
extern ZXid zvisit_pages(ZUndo *undo, const ZVisit *visits, int count);

#endif
