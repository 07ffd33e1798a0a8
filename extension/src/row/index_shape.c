/*
 * Reading an index's definition, with a cache for those whose expressions are costly to read.
 */
#include "row/index_shape.h"

#include "shared/locks.h"

#include "access/sysattr.h"
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/inval.h"

typedef struct Cached {
    Oid index;
    ZIndexShape shape;
} Cached;

static HTAB *cache;

/*
 * The check of a unique index does not say which index asks. GIN keeps 11 bits of an offset, and
 * nothing is known of other methods.
 */
bool zindex_may_be_versioned(Relation index)
{
    Oid method = index->rd_rel->relam;

    return !index->rd_index->indisunique && !index->rd_index->indisexclusion &&
           (method == BTREE_AM_OID || method == HASH_AM_OID || method == GIST_AM_OID ||
            method == SPGIST_AM_OID);
}

static void add_column(ZIndexShape *shape, int column)
{
    if (column >= 1 && column <= ZTRAILER_LAST_COLUMN)
        zcolumns_add(&shape->columns, (AttrNumber)column);
    else
        shape->uses_more = true;
}

/* From the stored tree: the simplified one may lose a column when a function is replaced. */
static void add_tree(ZIndexShape *shape, Relation index, int field)
{
    bool null;
    Datum tree = SysCacheGetAttr(INDEXRELID, index->rd_indextuple, (AttrNumber)field, &null);
    Bitmapset *set = NULL;

    if (!null)
        pull_varattnos(stringToNode(TextDatumGetCString(tree)), 1, &set);
    for (int member = -1; (member = bms_next_member(set, member)) >= 0;)
        add_column(shape, member + FirstLowInvalidHeapAttributeNumber);
}

static void forget(Datum unused, Oid relid)
{
    HASH_SEQ_STATUS scan;
    const Cached *cached;

    if (OidIsValid(relid)) {
        hash_search(cache, &relid, HASH_REMOVE, NULL);
        return;
    }
    hash_seq_init(&scan, cache);
    while ((cached = hash_seq_search(&scan)) != NULL)
        hash_search(cache, &cached->index, HASH_REMOVE, NULL);
}

static const Cached *find(Oid index)
{
    if (cache == NULL) {
        cache = hash_create("zheap index shapes", 16,
                            &(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(Cached)},
                            HASH_ELEM | HASH_BLOBS);
        CacheRegisterRelcacheCallback(forget, 0);
    }
    return hash_search(cache, &index, HASH_FIND, NULL);
}

void zindex_shape(Relation index, ZIndexShape *shape)
{
    ZAssert(zlock_holds_none());
    Oid oid = RelationGetRelid(index);
    bool has_expression = !heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, NULL);
    bool is_partial = !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
    const Cached *cached = has_expression || is_partial ? find(oid) : NULL;

    if (cached != NULL) {
        *shape = cached->shape;
        return;
    }
    *shape = (ZIndexShape){.is_computed = has_expression || is_partial};
    for (int i = 0; i < index->rd_index->indnatts; i++)
        if (index->rd_index->indkey.values[i] != 0)
            add_column(shape, index->rd_index->indkey.values[i]);
    if (shape->is_computed) {
        add_tree(shape, index, Anum_pg_index_indexprs);
        add_tree(shape, index, Anum_pg_index_indpred);
    }
    /* A bitmap's recheck could run the expression on a row that the predicate keeps from it. */
    shape->is_versioned =
        zindex_may_be_versioned(index) && !shape->uses_more && !(has_expression && is_partial);
    if (shape->is_computed)
        ((Cached *)hash_search(cache, &oid, HASH_ENTER, NULL))->shape = *shape;
}
