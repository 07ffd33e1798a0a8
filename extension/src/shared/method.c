/*
 * Looking zheap's access methods up in the catalog.
 */
#include "shared/method.h"

#include "commands/defrem.h"

Oid zmethod_oid(bool missing_ok)
{
    return get_table_am_oid(ZMETHOD_NAME, missing_ok);
}

static bool has_method(Oid relid, Oid method)
{
    return OidIsValid(method) && compat_rel_method(relid) == method;
}

bool zmethod_is_of(Oid relid)
{
    return has_method(relid, zmethod_oid(true));
}

bool zmethod_is_of_undo(Oid relid)
{
    return has_method(relid, get_table_am_oid("zheap_undo", true));
}

bool zmethod_is_named(const char *name)
{
    return strcmp(name ? name : default_table_access_method, ZMETHOD_NAME) == 0;
}
