/*
 * Which tables keep the xid of a row's writer in the row, so that xmin lasts beyond undo.
 *
 * The first statement that names a table's xmin switches that on, for good. It uses up an xid, the
 * baseline, which the rows from before then report. Every transaction that may have written without
 * keeping its xid has a lower one.
 */
#ifndef ZHEAP_MVCC_XMIN_H
#define ZHEAP_MVCC_XMIN_H

#include "undo/meta.h"

extern const ZXminTable *zxmin_find(const ZUndoMeta *meta, Oid relid);

/* Whether a writer must keep its xid. An update must ask under the page's lock. */
extern bool zxmin_is_kept(ZUndo *undo, Relation rel);

/* 0 if the table has none. */
static inline ZXid zxmin_baseline(ZUndo *undo, Oid relid)
{
    const ZXminTable *table = zxmin_find(zmeta_lists(undo), relid);

    return table != NULL ? table->baseline : 0;
}

/* A baseline takes an xid. */
extern bool zxmin_can_start(Relation rel);

/* Gives the table a baseline, durably and whatever becomes of the transaction. Hold no lock. */
extern void zxmin_keep(Relation rel);

/* Rows that have an xmin go on keeping it. */
extern void zxmin_forget(Relation rel);

#endif
