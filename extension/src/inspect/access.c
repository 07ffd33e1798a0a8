/*
 * The privileges that the SQL functions ask for, and building their result rows.
 */
#include "inspect/access.h"

#include "am/handler.h"
#include "undo/store.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_namespace.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rls.h"

/* A query checks the schema when it looks a name up, but these functions may be given an OID. */
static void require_schema(Relation rel)
{
    if (compat_schema_aclcheck(RelationGetNamespace(rel), GetUserId(), ACL_USAGE) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA,
                       get_namespace_name(RelationGetNamespace(rel)));
}

bool zinspect_may_see_past(Relation rel)
{
    return has_privs_of_role(GetUserId(), rel->rd_rel->relowner);
}

/* Bytes cannot be filtered, and those of a dropped column are not even its owner's to read. */
static void require_all_bytes(Relation rel)
{
    bool has_dropped = false;

    for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
        has_dropped |= TupleDescAttr(RelationGetDescr(rel), i)->attisdropped;
    if (!superuser() && (has_dropped || !zinspect_may_see_past(rel)))
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied for raw pages of table \"%s\"", RelationGetRelationName(rel)),
            errdetail(
                "%s",
                has_dropped
                    ? "They may hold values of dropped columns, which only a superuser may see."
                    : "They may hold deleted and uncommitted rows, which only the table's owner "
                      "may see."));
}

static void require_select(Relation rel)
{
    require_schema(rel);
    if (pg_class_aclcheck(RelationGetRelid(rel), GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(rel->rd_rel->relkind),
                       RelationGetRelationName(rel));
}

static void require_all_rows(Relation rel)
{
    require_select(rel);
    /* No policy is applied to the rows of a page. */
    if (check_enable_rls(RelationGetRelid(rel), InvalidOid, true) == RLS_ENABLED)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to inspect table \"%s\", which has row-level security",
                       RelationGetRelationName(rel)));
}

Relation zinspect_open(Oid relid, ZShows shows)
{
    Relation rel = try_relation_open(relid, AccessShareLock);

    if (rel == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relid));
    if (!zheap_is_table(rel))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a zheap table", RelationGetRelationName(rel)));
    if (RELATION_IS_OTHER_TEMP(rel))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary tables of other sessions"));
    /* A standby has no file for an unlogged table, and this says so. */
    zundo_for(rel);
    if (shows >= ZSHOWS_ROWS)
        require_all_rows(rel);
    else if (shows == ZSHOWS_PAGES && !has_privs_of_role(GetUserId(), ROLE_PG_MONITOR))
        require_select(rel);
    if (shows == ZSHOWS_BYTES)
        require_all_bytes(rel);
    return rel;
}

ZBlockRange zinspect_range(Relation rel, FunctionCallInfo fcinfo, int first_argument)
{
    int64 nblocks = RelationGetNumberOfBlocks(rel);
    int64 first = PG_ARGISNULL(first_argument) ? 0 : PG_GETARG_INT64(first_argument);
    int64 last = PG_ARGISNULL(first_argument + 1) ? nblocks : PG_GETARG_INT64(first_argument + 1);

    if (first < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("first_block must not be negative"));
    return (ZBlockRange){Min(first, nblocks), last < 0 ? 0 : Min(last, nblocks - 1) + 1};
}

BlockNumber zinspect_block(Relation rel, int64 block)
{
    BlockNumber nblocks = RelationGetNumberOfBlocks(rel);

    if (block < 0 || block >= nblocks)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg_plural("block %lld is out of range for table \"%s\", which has %u block",
                              "block %lld is out of range for table \"%s\", which has %u blocks",
                              nblocks, (long long)block, RelationGetRelationName(rel), nblocks));
    return (BlockNumber)block;
}

ZResult zresult_begin(FunctionCallInfo fcinfo)
{
    InitMaterializedSRF(fcinfo, 0);
    return (ZResult){.set = (ReturnSetInfo *)fcinfo->resultinfo};
}

void zresult_add_text(ZResult *result, const char *text)
{
    zresult_add_if(result, text != NULL, text ? CStringGetTextDatum(text) : (Datum)0);
}

void zresult_emit(ZResult *result)
{
    ZAssert(result->count == result->set->setDesc->natts);
    if (result->count != result->set->setDesc->natts)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the SQL objects of extension \"zheap\" do not match its library"),
                errhint("Run ALTER EXTENSION zheap UPDATE."));
    tuplestore_putvalues(result->set->setResult, result->set->setDesc, result->values,
                         result->nulls);
    result->count = 0;
}
