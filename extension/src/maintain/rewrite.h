/*
 * VACUUM FULL and CLUSTER. A row that every snapshot sees is copied frozen. Of any other, each
 * version that may be needed becomes a row of its own, inserted and deleted in the names of the
 * transactions that made and ended it, so older snapshots read what they read before.
 */
#ifndef ZHEAP_MAINTAIN_REWRITE_H
#define ZHEAP_MAINTAIN_REWRITE_H

#include "compat.h"

/* The callback relation_copy_for_cluster. */
extern void zrewrite_table(Relation source, Relation target, Relation index, bool use_sort,
                           TransactionId oldest_xmin, TransactionId *frozen_xid,
                           MultiXactId *min_multi, double *kept, double *removed,
                           double *recently_dead);

#endif
