/*
 * Putting the table access method together from its callbacks.
 */
#include "am/handler.h"

#include "am/callbacks.h"
#include "am/estimate.h"
#include "index/build.h"
#include "index/delete.h"
#include "maintain/rewrite.h"
#include "maintain/vacuum.h"
#include "row/toast_chunks.h"

#include "row/tuple.h"

#include "fmgr.h"
#include "postmaster/bgworker.h"

/*
 * The workers of pglogical and of its fork read any table's slot as heap's, and write some changes
 * with heap's routines. They ask for a slot before either.
 */
static void refuse_heap_only_worker(Relation rel)
{
    const char *library = MyBgworkerEntry->bgw_library_name;

    if (strcmp(library, "pglogical") == 0 || strcmp(library, "spock") == 0)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("%s cannot apply changes to zheap table \"%s\"", library,
                       RelationGetRelationName(rel)),
                errhint("Move the table to heap on the subscriber, or replicate it with CREATE "
                        "SUBSCRIPTION."));
}

static const TupleTableSlotOps *slot_callbacks(Relation rel)
{
    if (unlikely(MyBgworkerEntry != NULL))
        refuse_heap_only_worker(rel);
    return &ztuple_ops;
}

const TableAmRoutine *zheap_routine(void)
{
    static TableAmRoutine routine;

    if (routine.type == T_TableAmRoutine)
        return &routine;
    routine.type = T_TableAmRoutine;
    routine.slot_callbacks = slot_callbacks;
    zscan_callbacks(&routine);
    zblock_scan_callbacks(&routine);
    zfetch_callbacks(&routine);
    zindex_fetch_callbacks(&routine);
    zinsert_callbacks(&routine);
    zupdate_callbacks(&routine);
    zlock_callbacks(&routine);
    zstorage_callbacks(&routine);
    routine.index_build_range_scan = zindex_build_range;
    routine.index_validate_scan = zindex_validate;
    routine.index_delete_tuples = zindex_find_deletable;
    routine.relation_vacuum = zvacuum_table;
    routine.relation_copy_for_cluster = zrewrite_table;
    routine.relation_fetch_toast_slice = ztoast_fetch_slice;
    routine.relation_size = zestimate_file_size;
    routine.relation_estimate_size = zestimate_size;
    return &routine;
}

PG_FUNCTION_INFO_V1(zheap_handler);
Datum zheap_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(zheap_routine());
}
