/*
 * Wrapping the contrib functions that would take a zheap page for heap's.
 *
 * pg_visibility's two checks do not look at the access method, and set hint bits in what they take
 * for tuple headers, which here are users' values. pageinspect's heap_page_items takes a length
 * from them, and can crash. The function manager's hook sees no arguments, so it puts a wrapper in
 * the function's place.
 */
#include "hooks/heap_functions.h"

#include "am/handler.h"
#include "hooks/extensions.h"
#include "page/page.h"

#include "access/relation.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

static needs_fmgr_hook_type next_needs_hook;
static fmgr_hook_type next_hook;

static struct {
    const char *name;
    Oid argument; /* a table or a page */
    PGFunction original;
} guarded[] = {{"pg_check_visible", REGCLASSOID},
               {"pg_check_frozen", REGCLASSOID},
               {"heap_page_items", BYTEAOID}};

/* An index into `guarded`, or -1. Every function is looked up here before its first call. */
static int guarded_number(Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    int number = -1;

    if (!HeapTupleIsValid(tuple))
        return -1;
    Form_pg_proc form = (Form_pg_proc)GETSTRUCT(tuple);

    for (int i = 0; i < (int)lengthof(guarded); i++)
        if (form->prolang == ClanguageId && form->pronargs == 1 &&
            form->proargtypes.values[0] == guarded[i].argument &&
            strcmp(NameStr(form->proname), guarded[i].name) == 0)
            number = i;
    if (form->prolang == ClanguageId)
        zextensions_check_function(function, tuple);
    ReleaseSysCache(tuple);
    return number;
}

static void refuse_table(const char *function, Oid relid)
{
    Relation rel = try_relation_open(relid, AccessShareLock);

    if (rel != NULL && zheap_is_table(rel))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("%s cannot read zheap table \"%s\"", function, RelationGetRelationName(rel)),
                errdetail("It knows only heap's page format."));
    if (rel != NULL)
        relation_close(rel, NoLock);
}

static void refuse_page(const char *function, const bytea *image)
{
    PGAlignedBlock page;

    if (VARSIZE_ANY_EXHDR(image) != BLCKSZ)
        return;
    memcpy(page.data, VARDATA_ANY(image), BLCKSZ);
    if (((PageHeader)page.data)->pd_special < BLCKSZ && zpage_tail(page.data)->magic == ZPAGE_MAGIC)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("%s cannot read a page of a zheap table", function),
                errhint("Use zheap.page_items."));
}

static Datum call_unless_zheap(PG_FUNCTION_ARGS)
{
    int number = guarded_number(fcinfo->flinfo->fn_oid);

    if (number < 0)
        elog(ERROR, "function %u has changed while in use", fcinfo->flinfo->fn_oid);
    if (!PG_ARGISNULL(0) && guarded[number].argument == BYTEAOID)
        refuse_page(guarded[number].name, PG_GETARG_BYTEA_PP(0));
    else if (!PG_ARGISNULL(0))
        refuse_table(guarded[number].name, PG_GETARG_OID(0));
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

void zheap_functions_install(void)
{
    next_needs_hook = needs_fmgr_hook;
    needs_fmgr_hook = needs_hook;
    next_hook = fmgr_hook;
    fmgr_hook = hook;
}
