/*
 * pg_visibility's two checks do not look at the access method, and set hint bits in what they take
 * for tuple headers, which here are users' values. The function manager's hook sees no arguments,
 * so it puts a wrapper in the function's place.
 */
#include "am/guard.h"

#include "am/callbacks.h"

#include "access/relation.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

static needs_fmgr_hook_type next_needs_hook;
static fmgr_hook_type next_hook;

static struct {
    const char *name;
    PGFunction original;
} guarded[] = {{"pg_check_visible"}, {"pg_check_frozen"}};

/* An index into `guarded`, or -1. */
static int guarded_number(Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    int number = -1;

    if (!HeapTupleIsValid(tuple))
        return -1;
    Form_pg_proc form = (Form_pg_proc)GETSTRUCT(tuple);

    for (int i = 0; i < (int)lengthof(guarded); i++)
        if (form->prolang == ClanguageId && form->pronargs == 1 &&
            form->proargtypes.values[0] == REGCLASSOID &&
            strcmp(NameStr(form->proname), guarded[i].name) == 0)
            number = i;
    ReleaseSysCache(tuple);
    return number;
}

static Datum call_unless_zheap(PG_FUNCTION_ARGS)
{
    int number = guarded_number(fcinfo->flinfo->fn_oid);
    Relation rel = PG_ARGISNULL(0) ? NULL : try_relation_open(PG_GETARG_OID(0), AccessShareLock);

    if (number < 0)
        elog(ERROR, "function %u has changed while in use", fcinfo->flinfo->fn_oid);
    if (rel != NULL && rel->rd_tableam == zheap_routine())
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("%s cannot read zheap table \"%s\"", guarded[number].name,
                       RelationGetRelationName(rel)),
                errdetail("It knows only heap's page format."));
    if (rel != NULL)
        relation_close(rel, NoLock);
    return guarded[number].original(fcinfo);
}

static bool needs_hook(Oid function)
{
    return guarded_number(function) >= 0 || (next_needs_hook && next_needs_hook(function));
}

static void hook(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
    int number = event == FHET_START && function->fn_addr != call_unless_zheap
                     ? guarded_number(function->fn_oid)
                     : -1;

    if (number >= 0) {
        guarded[number].original = function->fn_addr;
        function->fn_addr = call_unless_zheap;
    }
    if (next_hook)
        next_hook(event, function, state);
}

void zguard_install(void)
{
    next_needs_hook = needs_fmgr_hook;
    needs_fmgr_hook = needs_hook;
    next_hook = fmgr_hook;
    fmgr_hook = hook;
}
