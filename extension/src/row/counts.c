/*
 * Counting an update, and correcting the server's count of dead rows.
 */
#include "row/counts.h"

#include "shared/method.h"

#include "utils/pgstat_internal.h"

/* What this transaction has lengthened rows by. Tables beyond the first few go untuned for it. */
typedef struct Growth {
    ZCounters *counters;
    int64 bytes;
} Growth;

static Growth growths[16];
static int ngrowths;

void zcounts_resize(const ZWriter *writer, Size old_len, Size new_len)
{
    int i = 0;

    zcount_resize(writer->counters, old_len, new_len);
    while (i < ngrowths && growths[i].counters != writer->counters)
        i++;
    if (i == lengthof(growths))
        return;
    if (i == ngrowths)
        growths[ngrowths++] = (Growth){writer->counters};
    growths[i].bytes += (int64)new_len - (int64)old_len;
}

void zcounts_end_growth(bool is_kept)
{
    for (int i = 0; i < ngrowths && is_kept; i++)
        zcount(growths[i].counters, ZCOUNT_KEPT_GROWTH, growths[i].bytes);
    ngrowths = 0;
}

void zcounts_update(const ZWriter *writer, ZCounter outcome, bool renews, bool new_page)
{
    ZAssert(outcome >= ZCOUNT_IN_PLACE && outcome < ZCOUNT_GROWN);
    ZAssert(outcome == ZCOUNT_IN_PLACE ? !new_page : !renews);
    bool leaves_nothing = outcome == ZCOUNT_IN_PLACE && !renews;

    zcount(writer->counters, outcome, 1);
    if (!renews && writer->nindexes > 0)
        zcount(writer->counters, leaves_nothing ? ZCOUNT_INDEX_SPARES : ZCOUNT_INDEX_WRITES,
               writer->nindexes);
    compat_count_update(writer->rel, leaves_nothing, new_page);
    /* The server counts a dead row for every update, which would bring autovacuum for nothing. */
    if (leaves_nothing)
        pgstat_update_heap_dead_tuples(writer->rel, 1);
}

/*
 * Whoever finishes a prepared transaction adds its dead rows. What we took off for updates in place
 * would get there first, and be lost at the count's floor of 0. So those updates are counted now.
 */
void zcounts_before_prepare(void)
{
    Oid method = zmethod_oid(true);

    if (!OidIsValid(method))
        return;
    for (PgStat_TableXactStatus *own = pgstat_get_xact_stack_level(1)->first; own;
         own = own->next) {
        PgStat_TableStatus *table = own->parent;
        int64 count = Min(own->tuples_updated, -compat_stat_count(table, delta_dead_tuples));

        /* After a TRUNCATE the server starts the counts afresh, or restores earlier ones. */
        if (count <= 0 || own->truncdropped ||
            compat_rel_method(compat_stat_relid(table)) != method)
            continue;
        own->tuples_updated -= count;
        compat_stat_count(table, tuples_updated) += count;
        compat_stat_count(table, changed_tuples) += count;
        compat_stat_count(table, delta_dead_tuples) += count;
    }
}
