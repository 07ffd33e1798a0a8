/* Which expressions may be evaluated while a batch's rows are unwritten, and evaluated twice. */
#ifndef ZHEAP_EXEC_PURITY_H
#define ZHEAP_EXEC_PURITY_H

#include "compat.h"

#include "nodes/execnodes.h"
#include "utils/rel.h"

/*
 * Whether evaluating an expression, or a list of them, could read a table, wait, or have an effect.
 */
extern bool zpurity_may_tell(Node *node);

/* The same for the checks and generated columns that a write to `rel` evaluates. */
extern bool zpurity_table_may_tell(Relation rel);

/*
 * Whether a plan without users' functions could wait for another session, or have an effect that
 * outlasts an error. `may_count` lets it draw on sequences.
 */
extern bool zpurity_plan_may_act(PlanState *plan, bool may_count);

#endif
