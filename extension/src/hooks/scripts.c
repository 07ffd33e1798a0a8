/*
 * Recognizing the utility statements that have nothing to do for zheap's own objects.
 */
#include "hooks/scripts.h"

#include "online/leftovers.h"
#include "shared/method.h"

#include "catalog/namespace.h"
#include "commands/extension.h"

/* The undo relations and the list of leftovers are among the materialized views. */
static bool refreshes_ours(const RefreshMatViewStmt *refresh)
{
    Oid relid = RangeVarGetRelid(refresh->relation, NoLock, true);

    return zmethod_is_of_undo(relid) || (OidIsValid(relid) && relid == zleftovers_list());
}

/* A dump creates the extension's schema, which a database from a template has already. */
static bool creates_own_schema(const CreateSchemaStmt *create)
{
    return create->schemaname != NULL && strcmp(create->schemaname, "zheap") == 0 &&
           create->authrole == NULL && create->schemaElts == NIL &&
           OidIsValid(get_extension_oid("zheap", true)) &&
           OidIsValid(get_namespace_oid("zheap", true));
}

bool zscripts_is_moot(Node *statement)
{
    if (IsA(statement, RefreshMatViewStmt))
        return refreshes_ours((RefreshMatViewStmt *)statement);
    return IsA(statement, CreateSchemaStmt) && creates_own_schema((CreateSchemaStmt *)statement);
}
