/*
 * zheap.salvage(). Rows are gathered in batches, and inserted by an ordinary statement, which takes
 * care of privileges, constraints and indexes.
 */
#include "inspect/faults.h"
#include "mvcc/loss.h"

#include "access/relation.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#define BLOCKS_PER_BATCH 256

static void keep_row(ZRowWalk *walk)
{
    tuplestore_puttupleslot(walk->state, walk->slot);
}

/* The columns to copy, by name. The target computes its generated ones itself. */
static const char *column_list(Relation rel, Oid target)
{
    StringInfoData list;

    initStringInfo(&list);
    for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++) {
        Form_pg_attribute att = TupleDescAttr(RelationGetDescr(rel), i);
        const char *name = NameStr(att->attname);
        AttrNumber number = get_attnum(target, name);

        if (att->attisdropped || (number > 0 && get_attgenerated(target, number)))
            continue;

        appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "", quote_identifier(name));
    }
    return list.data;
}

static const char *insert_statement(Relation rel, Oid target)
{
    const char *name = get_rel_name(target);

    if (name == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", target));
    const char *columns = column_list(rel, target);

    return psprintf("INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM salvaged_rows",
                    quote_qualified_identifier(get_namespace_name(get_rel_namespace(target)), name),
                    *columns ? psprintf("(%s)", columns) : "", columns);
}

PG_FUNCTION_INFO_V1(zheap_salvage);
Datum zheap_salvage(PG_FUNCTION_ARGS)
{
    ZFaults faults = {zresult_begin(fcinfo)};
    Relation rel = zinspect_open(PG_GETARG_OID(0), ZSHOWS_ROWS);
    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
    const char *statement = insert_statement(rel, PG_GETARG_OID(1));
    Tuplestorestate *batch = tuplestore_begin_heap(false, false, work_mem);
    EphemeralNamedRelationData named = {
        .md = {.name = "salvaged_rows",
               .reliddesc = RelationGetRelid(rel),
               .enrtype = ENR_NAMED_TUPLESTORE},
        .reldata = batch,
    };
    ZRowWalk walk = {rel,
                     RegisterSnapshot(GetActiveSnapshot()),
                     &faults,
                     .deep = true,
                     .visit = keep_row,
                     .state = batch};

    if (PG_GETARG_OID(1) == RelationGetRelid(rel))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cannot salvage table \"%s\" into itself", RelationGetRelationName(rel)));
    zloss_check_table(zundo_for(rel), rel, walk.snapshot);
    zwalk_begin(&walk);

    /* Also for an empty table, so that a target that does not suit is always refused. */
    BlockNumber block = 0;

    do {
        for (int i = 0; i < BLOCKS_PER_BATCH && block < nblocks; i++)
            zwalk_page(&walk, block++);
        SPI_connect();
        if (SPI_register_relation(&named) != SPI_OK_REL_REGISTER ||
            SPI_execute(statement, false, 0) < 0)
            elog(ERROR, "could not insert the salvaged rows");
        SPI_finish();
        tuplestore_clear(batch);
    } while (block < nblocks);

    zwalk_end(&walk);
    UnregisterSnapshot(walk.snapshot);
    tuplestore_end(batch);
    relation_close(rel, AccessShareLock);
    return (Datum)0;
}
