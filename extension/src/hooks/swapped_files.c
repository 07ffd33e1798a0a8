/*
 * Noting the tables that a transaction changes, and looking at their first page before commit.
 */
#include "hooks/swapped_files.h"

#include "am/handler.h"
#include "page/page.h"
#include "shared/damage.h"
#include "shared/method.h"

#include "access/xact.h"
#include "commands/defrem.h"
#include "utils/inval.h"
#include "utils/memutils.h"

/* Relations that have changed during the transaction, by us or by others. */
static List *changed;

static void note_change(Datum unused, Oid relid)
{
    if (relid < FirstNormalObjectId || !IsTransactionState() ||
        !TransactionIdIsValid(GetTopTransactionIdIfAny()) ||
        (changed != NIL && llast_oid(changed) == relid))
        return;
    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

    changed = lappend_oid(changed, relid);
    MemoryContextSwitchTo(caller);
}

static bool is_table_changed_by_us(Oid relid)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(tuple))
        return false;
    Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);
    bool result = RELKIND_HAS_TABLE_AM(form->relkind) &&
                  form->relpersistence != RELPERSISTENCE_TEMP &&
                  TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(tuple->t_data));

    ReleaseSysCache(tuple);
    return result;
}

/* Only a sound page of the other kind counts, so that a damaged table can still be altered. */
static bool has_foreign_pages(Relation rel)
{
    bool is_zheap = zheap_is_table(rel);
    PGIOAlignedBlock first;

    if ((!is_zheap && rel->rd_tableam != GetHeapamTableAmRoutine()) ||
        !smgrexists(RelationGetSmgr(rel), MAIN_FORKNUM) || RelationGetNumberOfBlocks(rel) == 0)
        return false;
    zbuffer_copy(rel, 0, &first);
    if (is_zheap)
        return ((PageHeader)first.data)->pd_special == BLCKSZ &&
               zpage_tail(first.data)->magic != ZPAGE_MAGIC;
    return !PageIsNew(first.data) && zpage_problem(first.data) == NULL;
}

static void check_table(Oid relid)
{
    /* Whoever has given a table another file holds its lock. */
    if (!is_table_changed_by_us(relid) || !ConditionalLockRelationOid(relid, AccessShareLock))
        return;
    Relation rel = relation_open(relid, NoLock);

    if (has_foreign_pages(rel))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("table \"%s\" uses access method \"%s\", but was given a file of another",
                       RelationGetRelationName(rel), get_am_name(rel->rd_rel->relam)),
                errhint("A tool that swaps the files of two tables must create its copy with the "
                        "table's own access method."));
    relation_close(rel, AccessShareLock);
}

void zswapped_check(void)
{
    List *relations = changed;
    ListCell *cell;

    changed = NIL;
    if (likely(relations == NIL) || !OidIsValid(zmethod_oid(true)))
        return;
    list_sort(relations, list_oid_cmp);
    list_deduplicate_oid(relations);
    foreach (cell, relations)
        check_table(lfirst_oid(cell));
}

void zswapped_forget(void)
{
    changed = NIL;
}

void zswapped_install(void)
{
    CacheRegisterRelcacheCallback(note_change, 0);
}
