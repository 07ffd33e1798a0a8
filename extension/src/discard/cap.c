/*
 * What a writer does when undo reaches the cap: free some, or fail.
 */
#include "discard/cap.h"

#include "discard/force.h"
#include "discard/holder.h"
#include "discard/round.h"
#include "shared/sessions.h"
#include "shared/settings.h"
#include "wal/undo_file.h"

#include "utils/timestamp.h"

/* At the cap this share is freed at once, so that writers do not meet it again with every page. */
#define FREED_FRACTION 16

/* While large transactions fill the cap, small ones may pass it by up to this share. */
#define HEADROOM_FRACTION 16

/* A transaction leaves the newest committed undo alone, up to this share of its own. */
#define SPARED_FRACTION 32

#define WARNING_PERCENT 80
#define WARNING_INTERVAL_MS 60000

/* What the current transaction may do at the cap. */
typedef struct Allowance {
    int64 limit;        /* it makes room, or fails, once this much undo is in use */
    BlockNumber spared; /* the newest committed blocks that it may not discard by force */
} Allowance;

/*
 * The larger a transaction is, the lower its limit. So the one that has filled the cap fails first,
 * and before it has taken the undo that everybody's running statements need.
 */
static Allowance allowance(void)
{
    int64 cap = zcap_blocks();
    int64 own = Min(zsession_own_pages(), cap);
    /* Unsettled undo is that of open transactions and pending rollbacks, which cannot be freed. */
    int64 unsettled = (int64)zcap_used_blocks() - zundo_open(ZUNDO_LOGGED, false)->space->nclean -
                      zundo_open(ZUNDO_UNLOGGED, false)->space->nclean;
    int64 limit = cap + Min(Max(unsettled - own, 0), (cap - own) / HEADROOM_FRACTION);

    return (Allowance){limit, Max(own / SPARED_FRACTION, (limit - unsettled) / 2)};
}

static bool is_at_limit(void)
{
    return zcap_used_blocks() >= zcap_blocks() && zcap_used_blocks() >= allowance().limit;
}

void zcap_warn_if_near(void)
{
    ZUndoSpace *space = zundo_open(ZUNDO_LOGGED, false)->space;
    uint64 percent = (uint64)zcap_used_blocks() * 100 / zcap_blocks();
    TimestampTz now = GetCurrentTimestamp();

    if (percent < WARNING_PERCENT ||
        !TimestampDifferenceExceeds(space->last_warning_time, now, WARNING_INTERVAL_MS))
        return;
    space->last_warning_time = now;
    ereport(LOG,
            errmsg("zheap undo of this database is at %d%% of zheap.max_undo_size", (int)percent),
            errdetail("%s", zholder_describe()));
}

BlockNumber zcap_discard(bool force, BlockNumber keep, bool by_user)
{
    ZUndo *stores[2];
    BlockNumber freed = 0;
    int count = 0;

    for (ZUndoKind kind = ZUNDO_LOGGED; kind <= ZUNDO_UNLOGGED; kind++)
        if ((stores[count] = zdiscard_lock(kind, true)) != NULL)
            count++;

    /* Another writer may have made room while we waited. */
    bool needed = by_user || is_at_limit();

    for (int i = 0; i < count && needed; i++) {
        /* Idle sessions each keep a page open, which may add up to the cap. */
        if (force)
            zspace_close_all(stores[i]->space);
        freed += zdiscard_round(stores[i], by_user, NULL).freed;
    }

    BlockNumber used = zcap_used_blocks();
    BlockNumber lost = 0;

    if (needed && force && used > keep) {
        zholder_note(used, true);
        lost =
            zforce_discard(stores, count, used - keep, by_user ? 0 : allowance().spared, by_user);
    }

    if (lost > 0) {
        zdbstats_count(ZDB_FORCED_DISCARDS, 1);
        if (by_user)
            ereport(
                LOG,
                errmsg("forced discard of %u blocks of zheap undo that snapshots may need", lost),
                errdetail("%s", zholder_describe()));
    }
    for (int i = 0; i < count; i++) {
        if (by_user)
            zcap_resize(stores[i], 0);
        zdiscard_unlock(stores[i]);
    }
    return freed + lost;
}

void zcap_make_room(ZUndo *undo)
{
    ZAssert(zlock_holds_none() && undo->kind != ZUNDO_TEMP);
    bool may_force = zheap_undo_limit_action == ZLIMIT_DISCARD;

    /* Even frozen rows come after the meta page, so that an emptied file can be told by them. */
    zundo_grow(undo, 1);

    /* Other writers may take what we free before we look again. */
    while (is_at_limit()) {
        BlockNumber cap = zcap_blocks();

        zcap_warn_if_near();
        if (zcap_discard(may_force, cap - cap / FREED_FRACTION, false) > 0 || !is_at_limit())
            continue;
        zdbstats_count(ZDB_LIMIT_ERRORS, 1);
        zholder_note(zcap_used_blocks(), true);
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("zheap undo has reached zheap.max_undo_size (%uMB%s)",
                       cap / (1024 * 1024 / BLCKSZ),
                       zheap_max_undo_size == ZCAP_AUTOMATIC ? ", by the volume's free space" : ""),
                errdetail("%s%s",
                          may_force ? "What is left cannot be discarded: it belongs to open "
                                      "transactions, or to rollbacks that wait for a locked table. "
                                    : "",
                          zholder_describe()),
                errhint("End the oldest transaction, raise zheap.max_undo_size, or %s.",
                        may_force ? "change fewer rows in one transaction"
                                  : "set zheap.undo_limit_action to \"discard\""));
    }
    undo->cap_checked = true;
}
