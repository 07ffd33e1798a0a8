/*
 * Having the tables whose xmin a statement names keep it.
 */
#ifndef ZHEAP_EXEC_XMIN_USERS_H
#define ZHEAP_EXEC_XMIN_USERS_H

#include "check.h"

#include "nodes/plannodes.h"

/*
 * Call before the plan first runs. Returns whether it names any xmin. On a standby it fails for a
 * table that does not keep that.
 */
extern bool zxmin_users_prepare(const PlannedStmt *plan);

#endif
