/*
 * What writing needs to know about a table, kept in its relcache entry.
 */
#ifndef ZHEAP_ROW_TABLE_H
#define ZHEAP_ROW_TABLE_H

#include "mvcc/write.h"
#include "page/trailer.h"

#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/fmgroids.h"

/* The planner takes a heap table that was never vacuumed to have at least so many. */
#define ZTABLE_NEW_BLOCKS 10

/* Why a change to a column matters. */
#define ZCOLUMN_INDEXED 0x01
#define ZCOLUMN_SUMMARIZED 0x02 /* in an index that only knows blocks, such as BRIN */
#define ZCOLUMN_KEY 0x04        /* a foreign key may reference it */
#define ZCOLUMN_FOREIGN_KEY 0x08
#define ZCOLUMN_IDENTITY 0x10 /* in the replica identity */
#define ZCOLUMN_WATCHED 0x20  /* a trigger may tell old rows from new ones by their TIDs */
#define ZCOLUMN_PINNED 0x40   /* an index that can take no second entry has it as it is */
#define ZCOLUMN_COMPUTED                                                                           \
    0x80 /* an index's expression or predicate says whether the entry changes */

typedef struct ZColumns {
    int count;       /* no later column matters */
    uint8 whole_row; /* what any update counts as */
    uint8 roles[MaxHeapAttributeNumber];
} ZColumns;

/*
 * Assigns an xid, and may wait at the cap, so hold no short lock. `columns` may be NULL; it gets a
 * copy, as the relcache may drop the original.
 */
extern ZWriter ztable_writer(Relation rel, CommandId cid, ZColumns *columns);

/* Their OIDs, less those of indexes that only know blocks. Hold no lock. */
extern List *ztable_indexes_using(Relation rel, const ZColumnSet *columns);

/* Call after an insert, with the space that its rows took. Hold no lock. */
extern void ztable_note_inserts(Relation rel, Size bytes);

/*
 * Whether a trigger may be queued that will read a whole row back by its TID. Those of foreign keys
 * and deferred unique checks do not count: they look only at keys.
 */
extern bool ztable_queues_rows(Relation rel);

/* Whether the condition of such a trigger reads a ctid, and so would see a handle. */
extern bool ztable_triggers_test_tid(Relation rel);

static inline bool ztrigger_reads_row(const Trigger *trigger)
{
    return TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_AFTER(trigger->tgtype) &&
           trigger->tgenabled != TRIGGER_DISABLED && trigger->tgfoid != F_UNIQUE_KEY_RECHECK &&
           RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_NONE;
}

#endif
