#include "worker/cap.h"

#include "shared/settings.h"
#include "worker/discard.h"
#include "worker/force.h"
#include "worker/holder.h"

#include "utils/timestamp.h"

#define BLOCKS_PER_MB (1024 * 1024 / BLCKSZ)

/* At the cap this share is freed at once, so that writers do not meet it again with every page. */
#define FREED_FRACTION 16

#define WARNING_PERCENT 80
#define WARNING_INTERVAL_MS 60000

BlockNumber zcap_blocks(void)
{
    return zheap_max_undo_size < 0 ? InvalidBlockNumber
                                   : (BlockNumber)zheap_max_undo_size * BLOCKS_PER_MB;
}

BlockNumber zcap_used_blocks(void)
{
    return zundo_open(ZUNDO_LOGGED, false)->space->nused +
           zundo_open(ZUNDO_UNLOGGED, false)->space->nused;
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
    bool needed = by_user || zcap_used_blocks() >= zcap_blocks();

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
        lost = zforce_discard(stores, count, used - keep, by_user);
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
            zspace_shrink(stores[i], 0);
        zdiscard_unlock(stores[i]);
    }
    return freed + lost;
}

void zcap_make_room(ZUndo *undo)
{
    BlockNumber cap = zcap_blocks();
    bool may_force = zheap_undo_limit_action == ZLIMIT_DISCARD;

    /* Other writers may take what we free before we look again. */
    while (zcap_used_blocks() >= cap) {
        zcap_warn_if_near();
        if (zcap_discard(may_force, cap - cap / FREED_FRACTION, false) > 0 ||
            zcap_used_blocks() < cap)
            continue;
        zdbstats_count(ZDB_LIMIT_ERRORS, 1);
        zholder_note(zcap_used_blocks(), true);
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("zheap undo has reached zheap.max_undo_size (%dMB)", zheap_max_undo_size),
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
