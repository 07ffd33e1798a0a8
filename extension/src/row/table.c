/*
 * Describing a table's columns and triggers, and setting up a writer for it.
 */
#include "row/table.h"

#include "discard/cap.h"
#include "discard/temp.h"
#include "mvcc/prune.h"
#include "row/index_shape.h"
#include "row/options.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "storage/sinval.h"
#include "utils/memutils.h"

/* A backend revises a table's tuning after so many bytes of inserts. */
#define TUNE_AFTER_BYTES ((Size)4 * BLCKSZ)

typedef struct ZIndexUse {
    Oid index;
    ZColumnSet columns; /* none, if the executor sees to it */
} ZIndexUse;

typedef struct ZTable {
    ZCounters *counters;
    ZTuning *tuning;
    Size until_tuning;
    ZOptions options;
    bool has_fillfactor;
    bool unindexed;
    int nindexes;
    ZIndexUse *indexes; /* in the same chunk, since the relcache frees only one */
    ZColumns columns;   /* last, and cut to its count */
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

/*
 * pg_ivm finds a table's rows as they were before the statement by asking which TIDs were visible
 * then. Only C code can ask that, and it needs the old rows to make use of the answer.
 */
static bool is_watched(Relation rel)
{
    TriggerDesc *triggers = rel->trigdesc;
    List *functions = NIL;
    ListCell *cell;

    /* Reading the catalogs may replace the triggers. */
    for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
        if (TRIGGER_FOR_UPDATE(triggers->triggers[i].tgtype) && triggers->triggers[i].tgoldtable)
            functions = lappend_oid(functions, triggers->triggers[i].tgfoid);
    foreach (cell, functions) {
        HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(lfirst_oid(cell)));
        bool is_c = tuple != NULL && ((Form_pg_proc)GETSTRUCT(tuple))->prolang == ClanguageId;

        if (tuple != NULL)
            ReleaseSysCache(tuple);
        if (is_c)
            return true;
    }
    return false;
}

/* Returns the columns that it uses. */
static ZColumnSet describe_index(Relation index, ZColumns *columns)
{
    ZIndexShape shape;

    zindex_shape(index, &shape);
    /* An index that is being built must find the rows where its first scan has left them. */
    bool may_stay = index->rd_index->indisvalid && !shape.uses_more;
    uint8 role = !may_stay            ? ZCOLUMN_PINNED
                 : shape.is_computed  ? ZCOLUMN_COMPUTED
                 : shape.is_versioned ? 0
                                      : ZCOLUMN_PINNED;

    for (AttrNumber column = 1; column <= Min(columns->count, ZTRAILER_LAST_COLUMN); column++)
        if (zcolumns_has(&shape.columns, column))
            add_role(columns, column, role);
    return shape.columns;
}

static void describe_indexes(Relation rel, ZTable *table)
{
    ZColumns *columns = &table->columns;
    List *indexes = RelationGetIndexList(rel);
    ListCell *cell;

    add_roles(columns, RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_HOT_BLOCKING),
              ZCOLUMN_INDEXED);
    if (columns->whole_row & ZCOLUMN_INDEXED)
        columns->whole_row |= ZCOLUMN_PINNED;
    for (int i = ZTRAILER_LAST_COLUMN; i < columns->count; i++)
        if (columns->roles[i] & ZCOLUMN_INDEXED)
            columns->roles[i] |= ZCOLUMN_PINNED;
    table->indexes = palloc0(list_length(indexes) * sizeof(ZIndexUse));
    foreach (cell, indexes) {
        ZIndexUse *use = &table->indexes[table->nindexes++];
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);

        use->index = lfirst_oid(cell);
        if (!compat_executor_summarizes(index))
            use->columns = describe_index(index, columns);
        index_close(index, AccessShareLock);
    }
    list_free(indexes);
}

static void describe(Relation rel, ZTable *table)
{
    ZColumns *columns = &table->columns;
    ListCell *cell;

    *table = (ZTable){.options = zoptions_of(rel),
                      .has_fillfactor = zoptions_have_fillfactor(RelationGetRelid(rel)),
                      .unindexed = zprune_is_unindexed(rel)};
    describe_indexes(rel, table);
    add_roles(columns, compat_summarized_columns(rel), ZCOLUMN_SUMMARIZED);
    add_roles(columns, RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_KEY), ZCOLUMN_KEY);
    add_roles(columns, RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_IDENTITY_KEY),
              ZCOLUMN_IDENTITY);
    if (is_watched(rel))
        columns->whole_row |= ZCOLUMN_WATCHED;

    foreach (cell, RelationGetFKeyList(rel)) {
        ForeignKeyCacheInfo *key = lfirst(cell);

        for (int i = 0; i < key->nkeys; i++)
            add_role(columns, key->conkey[i], ZCOLUMN_FOREIGN_KEY);
    }
}

static ZTable *copy_to_cache(const ZTable *table)
{
    Size head = offsetof(ZTable, columns) + columns_size(&table->columns);
    Size tail = table->nindexes * sizeof(ZIndexUse);
    char *chunk = MemoryContextAlloc(CacheMemoryContext, MAXALIGN(head) + tail);
    ZTable *copy = memcpy(chunk, table, head);

    copy->indexes = memcpy(chunk + MAXALIGN(head), table->indexes, tail);
    return copy;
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
    table.tuning = zcounters_tuning(RelationGetRelid(rel));
    /*
     * Only a worker removes the counters of dropped tables, and temporary tables alone give it no
     * undo to come for.
     */
    if (created)
        zundo_open(ZUNDO_LOGGED, false)->space->wants_worker = true;
    rel->rd_amcache = copy_to_cache(&table);
    pfree(table.indexes);
}

static inline const ZTable *table_of(Relation rel)
{
    if (unlikely(rel->rd_amcache == NULL))
        load(rel);
    return rel->rd_amcache;
}

ZWriter ztable_writer(Relation rel, CommandId cid, ZColumns *columns)
{
    ZAssert(zlock_holds_none() && !RecoveryInProgress());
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

    const ZTable *table = table_of(rel);
    ZPageNeeds needs = ztuning_needs(table->tuning);

    writer.counters = table->counters;
    writer.trans_slots = writer.most_slots = table->options.trans_slots;
    if (table->options.trans_slots == 0) {
        writer.trans_slots = needs.slots;
        writer.most_slots = ZTUNING_MOST_SLOTS;
    }
    writer.room = table->has_fillfactor
                      ? RelationGetTargetPageFreeSpace(rel, HEAP_DEFAULT_FILLFACTOR)
                      : needs.room;
    writer.max_rows = table->options.dense ? ZPAGE_MAX_ROWS : ZPAGE_PLAIN_ROWS;
    writer.unindexed = table->unindexed;
    writer.nindexes = table->nindexes;
    if (columns)
        memcpy(columns, &table->columns, columns_size(&table->columns));
    return writer;
}

List *ztable_indexes_using(Relation rel, const ZColumnSet *columns)
{
    ZAssert(zlock_holds_none());
    const ZTable *table = table_of(rel);
    List *oids = NIL;

    for (int i = 0; i < table->nindexes; i++)
        if (zcolumns_meet(&table->indexes[i].columns, columns))
            oids = lappend_oid(oids, table->indexes[i].index);
    return oids;
}

/* Only inserts revise it: rows that an update moves have grown already, and are no evidence. */
void ztable_note_inserts(Relation rel, Size bytes)
{
    ZAssert(zlock_holds_none());
    ZTable *table = rel->rd_amcache;

    if (unlikely(table == NULL))
        return;
    if (likely(bytes < table->until_tuning)) {
        table->until_tuning -= bytes;
        return;
    }
    table->until_tuning = TUNE_AFTER_BYTES;
    zcounters_tune(RelationGetRelid(rel), rel->rd_rel->reltuples);
}

bool ztable_queues_rows(Relation rel)
{
    for (int i = 0; rel->trigdesc && i < rel->trigdesc->numtriggers; i++)
        if (ztrigger_reads_row(&rel->trigdesc->triggers[i]))
            return true;
    return false;
}

/* In the stored text, as parsing it for every statement would cost more than the update. */
bool ztable_triggers_test_tid(Relation rel)
{
    for (int i = 0; rel->trigdesc && i < rel->trigdesc->numtriggers; i++) {
        const Trigger *trigger = &rel->trigdesc->triggers[i];

        if (ztrigger_reads_row(trigger) && trigger->tgqual &&
            strstr(trigger->tgqual, ":varattno -1 "))
            return true;
    }
    return false;
}
