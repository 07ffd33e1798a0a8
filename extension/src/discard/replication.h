/*
 * For how long each replication slot has held the same xmin. The server does not keep that time.
 */
#ifndef ZHEAP_DISCARD_REPLICATION_H
#define ZHEAP_DISCARD_REPLICATION_H

#include "compat.h"

#include "datatype/timestamp.h"

/* Notes which xmins have moved. The more often this runs, the truer the ages are. */
extern void zreplication_watch(void);

/* The earliest time at which the slot is known to have had its present xmin, or 0 without one. */
extern TimestampTz zreplication_xmin_since(const char *slot_name);

#endif
