/*
 * An index marks an entry as dead with no WAL. So the mark must not reach the disk before the
 * asynchronous commit that has ended the entry's version.
 */
#ifndef ZHEAP_INDEX_HINTS_H
#define ZHEAP_INDEX_HINTS_H

#include "check.h"

#include "access/genam.h"

/*
 * Whether an entry that `commit` has made dead may be marked. `scan` stands on it, or is NULL for a
 * unique check. `refusals` is that scan's count, and starts at 0. Hold no lock of ours.
 */
extern bool zhint_is_safe(IndexScanDesc scan, XLogRecPtr commit, uint32 *refusals);

#endif
