/*
 * Parsing zheap's table options, and reading them from the catalog.
 */
#include "row/options.h"

#include "page/page.h"

#include "access/reloptions.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

ZOptionChange zoptions_pending;

bool zoptions_is_ours(const DefElem *option)
{
    return option->defnamespace == NULL && (strcmp(option->defname, ZOPTION_SLOTS) == 0 ||
                                            strcmp(option->defname, ZOPTION_DENSE) == 0 ||
                                            strcmp(option->defname, ZOPTION_KEEP_XMIN) == 0);
}

static int parse_slots(const char *text)
{
    int value;

    if (!parse_int(text, &value, 0, NULL))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for integer option \"%s\": %s", ZOPTION_SLOTS, text));
    if (value < 1 || value > ZPAGE_MAX_SLOTS)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("value %s out of bounds for option \"%s\"", text, ZOPTION_SLOTS),
                errdetail("Valid values are between \"%d\" and \"%d\".", 1, ZPAGE_MAX_SLOTS));
    return value;
}

ZOptions zoptions_parse(List *options)
{
    ZOptions values = {0};
    ListCell *cell;

    foreach (cell, options) {
        DefElem *option = lfirst(cell);
        const char *text = option->arg ? defGetString(option) : "true";

        if (strcmp(option->defname, ZOPTION_SLOTS) == 0)
            values.trans_slots = parse_slots(text);
        else if (!parse_bool(text, strcmp(option->defname, ZOPTION_DENSE) == 0 ? &values.dense
                                                                               : &values.keep_xmin))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("invalid value for boolean option \"%s\": %s", option->defname, text));
    }
    return values;
}

DefElem *zoptions_find(List *options, const char *name)
{
    ListCell *cell;

    foreach (cell, options)
        if (zoptions_is_ours(lfirst(cell)) &&
            (name == NULL || strcmp(lfirst_node(DefElem, cell)->defname, name) == 0))
            return lfirst(cell);
    return NULL;
}

List *zoptions_extract(List **options)
{
    List *ours = NIL;
    DefElem *option;

    while ((option = zoptions_find(*options, NULL)) != NULL) {
        if (zoptions_find(ours, option->defname))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("parameter \"%s\" specified more than once", option->defname));
        *options = list_delete_ptr(*options, option);
        ZOptions value = zoptions_parse(list_make1(option));

        /* Stored in one spelling, for those who read the catalog. */
        if (strcmp(option->defname, ZOPTION_SLOTS) == 0)
            option->arg = (Node *)makeInteger(value.trans_slots);
        else
            option->arg = (Node *)makeString(value.dense || value.keep_xmin ? "on" : "off");
        ours = lappend(ours, option);
    }
    return ours;
}

HeapTuple zoptions_copy_class_row(Oid relid, Datum *options)
{
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
    bool null;

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for relation %u", relid);
    *options = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &null);
    if (null)
        *options = (Datum)0;
    return tuple;
}

static List *all_stored(Oid relid)
{
    Datum array;
    HeapTuple tuple = zoptions_copy_class_row(relid, &array);
    List *options = untransformRelOptions(array);

    heap_freetuple(tuple);
    return options;
}

List *zoptions_stored(Oid relid)
{
    List *options = all_stored(relid);

    return zoptions_extract(&options);
}

bool zoptions_have_fillfactor(Oid relid)
{
    ListCell *cell;

    foreach (cell, all_stored(relid))
        if (strcmp(lfirst_node(DefElem, cell)->defname, "fillfactor") == 0)
            return true;
    return false;
}

const ZOptionChange *zoptions_change_of(Oid relid)
{
    const ZOptionChange *change = OidIsValid(relid) ? &zoptions_pending : NULL;

    while (change != NULL && change->relid != relid)
        change = change->outer;
    return change;
}

ZOptions zoptions_of(Relation rel)
{
    const ZOptionChange *change = zoptions_change_of(rel->rd_rel->relrewrite);

    if (change != NULL)
        return zoptions_parse(change->options);
    change = zoptions_change_of(RelationGetRelid(rel));
    if (change == NULL)
        return zoptions_parse(zoptions_stored(RelationGetRelid(rel)));
    ZOptions options = zoptions_parse(change->options);

    /* An event trigger may use the table before it is rewritten. */
    options.dense ^= change->rewrites;
    return options;
}
