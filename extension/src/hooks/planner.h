/*
 * Steering the planner to the indexes of a small table that is being changed, and away from those
 * that a standby's snapshot cannot trust.
 */
#ifndef ZHEAP_HOOKS_PLANNER_H
#define ZHEAP_HOOKS_PLANNER_H

extern void zplanner_install(void);

/* Forgets the plans that were made without such an index. */
extern void zplanner_end_transaction(void);

#endif
