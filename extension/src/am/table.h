/*
 * What writing needs to know about a table, kept in its relcache entry.
 */
#ifndef ZHEAP_TABLE_H
#define ZHEAP_TABLE_H

#include "mvcc/write.h"

/* Why a change to a column matters. */
#define ZCOLUMN_INDEXED 0x01
#define ZCOLUMN_SUMMARIZED 0x02 /* in an index that only knows blocks, such as BRIN */
#define ZCOLUMN_KEY 0x04        /* a foreign key may reference it */
#define ZCOLUMN_FOREIGN_KEY 0x08
#define ZCOLUMN_IDENTITY 0x10 /* in the replica identity */

typedef struct ZColumns {
    int count;       /* no later column matters */
    uint8 whole_row; /* what any update counts as */
    uint8 roles[MaxHeapAttributeNumber];
} ZColumns;

/* Which updates must move the row, because a queued trigger will read it back by its TID. */
typedef enum ZTriggerNeed {
    ZTRIGGERS_NONE,
    ZTRIGGERS_OWN_ROWS, /* AFTER INSERT */
    ZTRIGGERS_ALL_ROWS  /* AFTER UPDATE or DELETE */
} ZTriggerNeed;

/* Assigns an xid. `columns` may be NULL; it gets a copy, as the relcache may drop the original. */
extern ZWriter ztable_writer(Relation rel, CommandId cid, ZColumns *columns);

/* Tells our counters and the server's. `outcome` is ZCOUNT_IN_PLACE, or why the row moved. */
extern void ztable_count_update(const ZWriter *writer, ZCounter outcome, bool new_page);

extern ZTriggerNeed ztable_trigger_need(Relation rel);

#endif
