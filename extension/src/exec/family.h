/*
 * The parents of a plan's range table entries. A table's partitions and children are one family,
 * which the statement treats alike, so what holds for it is worked out once.
 */
#ifndef ZHEAP_EXEC_FAMILY_H
#define ZHEAP_EXEC_FAMILY_H

#include "check.h"

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

typedef struct ZFamilies {
    const PlannedStmt *statement;
    Index count;
    const AppendRelInfo *links[FLEXIBLE_ARRAY_MEMBER]; /* by child; NULL if it has no parent */
} ZFamilies;

static inline ZFamilies *zfamilies_of(const PlannedStmt *statement)
{
    Index count = list_length(statement->rtable) + 1;
    ZFamilies *families = palloc0(offsetof(ZFamilies, links) + count * sizeof(AppendRelInfo *));
    ListCell *cell;

    families->statement = statement;
    families->count = count;
    foreach (cell, statement->appendRelations)
        families->links[lfirst_node(AppendRelInfo, cell)->child_relid] = lfirst(cell);
    return families;
}

/* That may also be a UNION ALL. 0 if there is none, or `entry` is a special varno. */
static inline Index zfamily_parent(const ZFamilies *families, Index entry)
{
    return entry < families->count && families->links[entry] != NULL
               ? families->links[entry]->parent_relid
               : 0;
}

/* Whether the statement names a column of the entry, as pull_varattnos numbers them. */
static inline bool zfamily_reads(const ZFamilies *families, Index entry, int column)
{
    for (; entry != 0; entry = zfamily_parent(families, entry))
        if (bms_is_member(column, compat_selected_columns(families->statement, (int)entry)))
            return true;
    return false;
}

/* The table that the statement names. The branches of a UNION ALL are no family. */
static inline Index zfamily_of(const ZFamilies *families, Index entry)
{
    while (zfamily_parent(families, entry) != 0 &&
           OidIsValid(families->links[entry]->parent_reloid))
        entry = zfamily_parent(families, entry);
    return entry;
}

#endif
