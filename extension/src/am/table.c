#include "am/table.h"

#include "am/options.h"
#include "mvcc/prune.h"
#include "worker/cap.h"
#include "worker/temp.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "storage/sinval.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

typedef struct ZTable {
    ZCounters *counters;
    ZOptions options;
    bool unindexed;
    ZColumns columns; /* last, and cut to its count */
} ZTable;

static Size columns_size(const ZColumns *columns)
{
    return offsetof(ZColumns, roles) + columns->count;
}

static void add_role(ZColumns *columns, int attnum, uint8 role)
{
    if (attnum == 0)
        columns->whole_row |= role;
    if (attnum <= 0)
        return;
    columns->roles[attnum - 1] |= role;
    columns->count = Max(columns->count, attnum);
}

static void add_roles(ZColumns *columns, Bitmapset *set, uint8 role)
{
    for (int member = -1; (member = bms_next_member(set, member)) >= 0;)
        add_role(columns, member + FirstLowInvalidHeapAttributeNumber, role);
    bms_free(set);
}

static void describe(Relation rel, ZTable *table)
{
    ZColumns *columns = &table->columns;
    ListCell *cell;

    *table = (ZTable){.options = zoptions_of(rel), .unindexed = zprune_is_unindexed(rel)};
    add_roles(columns, RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_HOT_BLOCKING),
              ZCOLUMN_INDEXED);
    add_roles(columns, compat_summarized_columns(rel), ZCOLUMN_SUMMARIZED);
    add_roles(columns, RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_KEY), ZCOLUMN_KEY);
    add_roles(columns, RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_IDENTITY_KEY),
              ZCOLUMN_IDENTITY);

    /* A queued check reads the row back by its TID, and would take a changed key for the old one.
     */
    foreach (cell, RelationGetFKeyList(rel)) {
        ForeignKeyCacheInfo *key = lfirst(cell);

        for (int i = 0; i < key->nkeys; i++)
            add_role(columns, key->conkey[i], ZCOLUMN_FOREIGN_KEY);
    }
}

static void load(Relation rel)
{
    ZTable table;
    uint64 messages;
    bool created;

    /* Reading the catalogs may bring news of another index. */
    do {
        messages = SharedInvalidMessageCounter;
        zundo_open(ZUNDO_LOGGED, false);
        describe(rel, &table);
    } while (messages != SharedInvalidMessageCounter);

    table.counters = zcounters_for(RelationGetRelid(rel), &created);
    /* Only a worker removes counters, and temporary tables would not bring one. */
    if (created)
        zundo_open(ZUNDO_LOGGED, false)->space->wants_worker = true;

    Size size = offsetof(ZTable, columns) + columns_size(&table.columns);

    rel->rd_amcache = memcpy(MemoryContextAlloc(CacheMemoryContext, size), &table, size);
}

ZWriter ztable_writer(Relation rel, CommandId cid, ZColumns *columns)
{
    ZWriter writer = {
        .rel = rel,
        .xid = U64FromFullTransactionId(GetCurrentFullTransactionId()),
        .top = U64FromFullTransactionId(GetTopFullTransactionId()),
        .undo = zundo_for(rel),
        .cid = cid,
    };

    if (writer.undo->kind == ZUNDO_TEMP)
        ztemp_before_write(writer.undo);
    else if (unlikely(!writer.undo->cap_checked))
        zcap_make_room(writer.undo);
    if (unlikely(rel->rd_amcache == NULL))
        load(rel);

    const ZTable *table = rel->rd_amcache;

    writer.counters = table->counters;
    writer.trans_slots = table->options.trans_slots;
    writer.max_rows = table->options.dense ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS;
    writer.unindexed = table->unindexed;
    if (columns)
        memcpy(columns, &table->columns, columns_size(&table->columns));
    return writer;
}

void ztable_count_update(const ZWriter *writer, ZCounter outcome, bool new_page)
{
    zcount(writer->counters, outcome, 1);
    compat_count_update(writer->rel, outcome == ZCOUNT_IN_PLACE, new_page);
    /* The server counts a dead row for every update, which would bring autovacuum for nothing. */
    if (outcome == ZCOUNT_IN_PLACE)
        pgstat_update_heap_dead_tuples(writer->rel, 1);
}

/* Constraint triggers look only at key columns, which never change in place. */
ZTriggerNeed ztable_trigger_need(Relation rel)
{
    ZTriggerNeed need = ZTRIGGERS_NONE;

    for (int i = 0; rel->trigdesc && i < rel->trigdesc->numtriggers; i++) {
        const Trigger *trigger = &rel->trigdesc->triggers[i];

        if (!TRIGGER_FOR_ROW(trigger->tgtype) || !TRIGGER_FOR_AFTER(trigger->tgtype) ||
            trigger->tgenabled == TRIGGER_DISABLED || trigger->tgfoid == F_UNIQUE_KEY_RECHECK ||
            RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_NONE)
            continue;
        if (TRIGGER_FOR_UPDATE(trigger->tgtype) || TRIGGER_FOR_DELETE(trigger->tgtype))
            return ZTRIGGERS_ALL_ROWS;
        need = ZTRIGGERS_OWN_ROWS;
    }
    return need;
}
