/*
 * Telling zheap's relations from others by the catalog.
 */
#ifndef ZHEAP_SHARED_METHOD_H
#define ZHEAP_SHARED_METHOD_H

#include "compat.h"

#define ZMETHOD_NAME "zheap"

/* Without the extension this is InvalidOid, or an error unless `missing_ok`. */
extern Oid zmethod_oid(bool missing_ok);

/* Whether the relation is a zheap table. It need not be locked, or exist. */
extern bool zmethod_is_of(Oid relid);

/* The same for the undo relations, which have an access method of their own. */
extern bool zmethod_is_of_undo(Oid relid);

/* Whether a USING clause means zheap. NULL stands for none, and so for the default. */
extern bool zmethod_is_named(const char *name);

#endif
