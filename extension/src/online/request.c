/*
 * Refusing the rewrites that are not allowed, or not built.
 */
#include "online/request.h"

#include "shared/method.h"

#include "access/genam.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "replication/slot.h"
#include "utils/acl.h"

void zrequest_check_owner(const ZRequest *request)
{
    const char *name = get_rel_name(request->relid);

    if (name == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", request->relid));
    if (!compat_owns_table(request->relid, GetUserId()))
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(request->relid)),
                       name);
}

static void refuse(Relation table, const char *reason)
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot rewrite \"%s\": %s", RelationGetRelationName(table), reason));
}

static void refuse_online(Relation table, const char *reason)
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot rewrite \"%s\" online: %s", RelationGetRelationName(table), reason),
            errhint("An offline rewrite can do it, but locks out readers and writers."));
}

static void check_order(const ZRequest *request, Relation table)
{
    if (!list_member_oid(RelationGetIndexList(table), request->order_by))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("the index to order by is not an index of \"%s\"",
                       RelationGetRelationName(table)));
    check_index_is_clusterable(table, request->order_by, AccessShareLock);
    if (request->is_online && compat_rel_method(request->order_by) != BTREE_AM_OID)
        refuse_online(table, "the index to order by is not a B-tree");
    if (!request->is_online && zrequest_method(request, table) != table->rd_rel->relam)
        refuse(table, "an offline change of access method cannot order the rows");
}

static bool is_known_method(Oid method)
{
    return method == HEAP_TABLE_AM_OID || method == zmethod_oid(false);
}

static void check_online(const ZRequest *request, Relation table)
{
    ListCell *cell;

    if (!is_known_method(table->rd_rel->relam) || !is_known_method(zrequest_method(request, table)))
        refuse_online(table, "only heap and zheap are supported");
    if (!RelationIsPermanent(table))
        refuse_online(table, "its changes are not in WAL");
    if (!XLogIsNeeded() || max_replication_slots == 0)
        refuse_online(table, "that needs a replication slot, and a wal_level above minimal");
    if (RelationIsUsedAsCatalogTable(table))
        refuse_online(table, "logical decoding may need its old rows");

    foreach (cell, RelationGetIndexList(table))
        if (!get_index_isvalid(lfirst_oid(cell)))
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("cannot rewrite \"%s\" online: its index \"%s\" is not valid",
                           RelationGetRelationName(table), get_rel_name(lfirst_oid(cell))),
                    errhint("Drop the index, or REINDEX it."));
}

void zrequest_check(const ZRequest *request, Relation table)
{
    Oid from = table->rd_rel->relam;
    Oid to = zrequest_method(request, table);
    Oid zheap = zmethod_oid(false);
    Oid extension = getExtensionOfObject(RelationRelationId, request->relid);
    char kind = table->rd_rel->relkind;

    zrequest_check_owner(request);
    if (kind == RELKIND_PARTITIONED_TABLE)
        refuse(table, "it is partitioned, so name each of its partitions");
    if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW)
        refuse(table, "it is not a table");
    if (IsSystemRelation(table) || zmethod_is_of_undo(request->relid))
        refuse(table, "it belongs to the system");
    if (RELATION_IS_OTHER_TEMP(table))
        refuse(table, "it is a temporary table of another session");
    /* Old snapshots learn of a rewrite only from the table's dependency on zheap. */
    if (from != zheap && to != zheap)
        refuse(table, "it neither is a zheap table nor becomes one");
    if (from != zheap && OidIsValid(extension))
        refuse(table, psprintf("it belongs to extension \"%s\", which may write it as heap",
                               get_extension_name(extension)));
    if (!request->is_online && request->max_rate > 0)
        refuse(table, "an offline rewrite has no max_rate");
    CheckTableNotInUse(table, "rewrite");
    if (OidIsValid(request->order_by))
        check_order(request, table);
    if (request->is_online)
        check_online(request, table);
}
