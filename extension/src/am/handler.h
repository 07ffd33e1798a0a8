/*
 * The table access method: every callback that the server has for a zheap table.
 */
#ifndef ZHEAP_AM_HANDLER_H
#define ZHEAP_AM_HANDLER_H

#include "compat.h"

extern const TableAmRoutine *zheap_routine(void);

static inline bool zheap_is_table(Relation rel)
{
    return rel->rd_tableam == zheap_routine();
}

#endif
