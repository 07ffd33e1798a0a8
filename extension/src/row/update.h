/*
 * Whether an update stays in place or moves the row. docs/design.md lists the reasons to move.
 */
#ifndef ZHEAP_ROW_UPDATE_H
#define ZHEAP_ROW_UPDATE_H

#include "mvcc/grip.h"
#include "mvcc/spread.h"
#include "page/trailer.h"
#include "row/table.h"

/* What a statement knows of the triggers that may be queued for one table's rows. */
typedef struct ZTriggerPlan {
    bool queues_rows; /* as ztable_queues_rows */
    bool fires;       /* one of those may be queued for this statement's updates */
    bool checks_keys; /* the table has a foreign key */
    bool shows_tid;   /* an expression reads the new row's ctid, and would see a handle */
    bool tests_tid;   /* a trigger's condition reads a ctid */
    bool knows_queue; /* the next one is filled in */
    bool has_queued;  /* an earlier statement's trigger has yet to fire */
} ZTriggerPlan;

#define ZUPDATE_NO_HANDLE (-1)

typedef struct ZUpdate {
    Relation rel;
    TupleTableSlot *new_row;
    const ItemPointerData *tid; /* of the old row, for reporting damage */
    const ZColumns *columns;
    ZSpread spread; /* from zspread_plan, for zupdate_judge */

    /* Found by zupdate_compare. */
    uint8 changed;      /* the roles of the columns that change */
    AttrNumber foreign; /* one of them that is in a foreign key */
    ZColumnSet keys;    /* the indexed ones, if ZCOLUMN_INDEXED; later, those to renew */

    /* Found by zupdate_judge, and changed by whatever finds a later reason to move. */
    ZCounter outcome;
    ZMoveCause cause; /* for ZCOUNT_MOVED_INDEX */
    Oid blamed;       /* the index whose expression said so, or invalid */
    int handle;       /* of the old version, if it stays in place and a trigger will read it */
    int generation;   /* that `keys` have got in place, or 0 */
} ZUpdate;

/* Decodes the new row as far as it will be compared. Call before the page is locked. */
static inline void zupdate_begin(ZUpdate *update, Relation rel, TupleTableSlot *new_row,
                                 const ItemPointerData *tid, const ZColumns *columns)
{
    update->rel = rel;
    update->new_row = new_row;
    update->tid = tid;
    update->columns = columns;
    update->changed = columns->whole_row;
    if (columns->count > 0)
        slot_getsomeattrs(new_row, columns->count);
}

/* Finds what the ZUpdate changes in `version`, and returns the row lock that this takes. */
extern LockTupleMode zupdate_compare(void *state, ZImage version);

/* Finds the reasons to move a gripped row that take no user's code. `triggers` may be NULL. */
extern void zupdate_judge(const ZWriter *writer, ZUpdate *update, ZGrip *grip,
                          ZTriggerPlan *triggers);

/*
 * What replaces `old` in place: a bare image, with the generations and xmin that it needs. `keys`
 * may be NULL. The result lasts until the next call, and has no data if no generation is left.
 */
extern ZImage zupdate_dress(const ZWriter *writer, ZImage image, ZImage old,
                            const ZColumnSet *keys);

/* Writes the new version of a gripped row, counts it, and releases the grip. */
extern void zupdate_place(const ZWriter *writer, ZUpdate *update, ZGrip *grip, ZImage image,
                          ItemPointer new_tid);

#endif
