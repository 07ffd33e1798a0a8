/*
 * The server checks a foreign key with a query for each row, and most of that time goes into
 * starting and ending the query. Between two zheap tables, we look the parent up ourselves.
 *
 * That can only pass a row. If the parent is missing, anyone is in the way, or the key is unusual,
 * the server's own check runs as if we had not looked. So every wait and every violation is its
 * own.
 */
#ifndef ZHEAP_HOOKS_FOREIGN_KEYS_H
#define ZHEAP_HOOKS_FOREIGN_KEYS_H

#include "compat.h"

/* Call before the statement's AFTER triggers fire. */
extern void zforeign_keys_take_over(const EState *estate);

#endif
