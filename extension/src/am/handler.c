#include "am/callbacks.h"

#include "am/slot.h"

#include "fmgr.h"

static const TupleTableSlotOps *slot_callbacks(Relation rel)
{
    return &zheap_slot_ops;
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
    zinsert_callbacks(&routine);
    zupdate_callbacks(&routine);
    zlock_callbacks(&routine);
    ztoast_callbacks(&routine);
    zindex_build_callbacks(&routine);
    zindex_delete_callbacks(&routine);
    zvacuum_callbacks(&routine);
    zrewrite_callbacks(&routine);
    zstorage_callbacks(&routine);
    zplanning_callbacks(&routine);
    return &routine;
}

PG_FUNCTION_INFO_V1(zheap_handler);
Datum zheap_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(zheap_routine());
}
