/*
 * Remembering a locked parent, and finding it again without its index.
 */
#include "hooks/held_parents.h"

#include "row/fetch.h"
#include "shared/freed.h"

#include "access/xact.h"
#include "utils/datum.h"

#define PLACES 32

typedef struct Values {
    Size len; /* 0 if they are too long */
    char bytes[120];
} Values;

typedef struct Held {
    Oid constraint;
    Oid file;
    ZXid holder; /* the lock lasts at least as long as this subtransaction */
    uint64 freed;
    ItemPointerData tid;
    Values values;
} Held;

static Held places[PLACES];

static void copy_values(const ForeignKeyCacheInfo *key, TupleTableSlot *child, Values *to)
{
    char *end = to->bytes;

    to->len = 0;
    for (int i = 0; i < key->nkeys; i++) {
        Form_pg_attribute column = TupleDescAttr(child->tts_tupleDescriptor, key->conkey[i] - 1);
        Datum value = slot_getattr(child, key->conkey[i], &(bool){false});

        if (datumEstimateSpace(value, false, column->attbyval, column->attlen) >
            (Size)(to->bytes + sizeof(to->bytes) - end))
            return;
        datumSerialize(value, false, column->attbyval, column->attlen, &end);
    }
    to->len = end - to->bytes;
}

void zheld_parents_note(const ForeignKeyCacheInfo *key, TupleTableSlot *child, Relation parent,
                        ItemPointerData tid)
{
    Held held = {.constraint = key->conoid,
                 .file = parent->rd_locator.relNumber,
                 .holder = U64FromFullTransactionId(GetCurrentFullTransactionId()),
                 .freed = zfreed_count(parent),
                 .tid = ztid_plain(tid)};

    copy_values(key, child, &held.values);
    places[key->conoid % PLACES] = held;
}

static bool is_in_place(const Held *held, Relation parent)
{
    ZView view;

    /* The table may have been cut short. */
    if (held->file != parent->rd_locator.relNumber || held->freed != zfreed_count(parent))
        return false;
    zfetch_open(&view, parent, held->tid, InvalidBuffer);
    bool is_there = held->freed == zfreed_count(parent) &&
                    zpage_has_row(view.page, held->tid.ip_posid) &&
                    !zrow_is_deleted(zview_row(&view, held->tid.ip_posid));

    zview_close(&view);
    return is_there;
}

bool zheld_parents_have(const ForeignKeyCacheInfo *key, TupleTableSlot *child, Relation parent)
{
    const Held *held = &places[key->conoid % PLACES];
    Values values;

    if (held->constraint != key->conoid || !zxid_is_mine(held->holder))
        return false;
    copy_values(key, child, &values);
    return values.len > 0 && values.len == held->values.len &&
           memcmp(values.bytes, held->values.bytes, values.len) == 0 && is_in_place(held, parent);
}
