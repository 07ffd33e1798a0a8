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
static Allowance allowance(ZCap cap)
{
    int64 blocks = cap.blocks;
    int64 own = Min(zsession_own_pages(), blocks);
    /* Unsettled undo is that of open transactions and pending rollbacks, which cannot be freed. */
    int64 unsettled = zcap_used(cap);

    for (ZUndoKind kind = cap.first; kind <= cap.last; kind++)
        unsettled -= zundo_open(kind, false)->space->nclean;
    int64 limit = blocks + Min(Max(unsettled - own, 0), (blocks - own) / HEADROOM_FRACTION);

    return (Allowance){limit, Max(own / SPARED_FRACTION, (limit - unsettled) / 2)};
}

static bool is_at_limit(ZCap cap)
{
    return zcap_used(cap) >= cap.blocks && zcap_used(cap) >= allowance(cap).limit;
}

void zcap_warn_if_near(ZCap cap)
{
    ZUndoSpace *space = zundo_open(ZUNDO_LOGGED, false)->space;
    uint64 percent = (uint64)zcap_used(cap) * 100 / cap.blocks;
    TimestampTz now = GetCurrentTimestamp();

    if (percent < WARNING_PERCENT ||
        !TimestampDifferenceExceeds(space->last_warning_time, now, WARNING_INTERVAL_MS))
        return;
    space->last_warning_time = now;
    ereport(LOG,
            errmsg("zheap undo of this database is at %d%% of zheap.max_undo_size", (int)percent),
            errdetail("%s", zholder_describe()));
}

/* The files whose discard locks we hold. */
typedef struct Stores {
    ZUndo *list[ZUNDO_TEMP];
    int count;
} Stores;

static BlockNumber discard(Stores stores, ZCap cap, bool force, BlockNumber keep, bool by_user)
{
    BlockNumber freed = 0;

    for (int i = 0; i < stores.count; i++) {
        /* Idle sessions each keep a page open, which may add up to the cap. */
        if (force)
            zspace_close_all(stores.list[i]->space);
        freed += zdiscard_round(stores.list[i], by_user, NULL).freed;
    }

    BlockNumber used = zcap_used(cap);

    if (!force || used <= keep)
        return freed;
    zholder_note(zcap_used_blocks(), true);
    BlockNumber lost = zforce_discard(stores.list, stores.count, used - keep,
                                      by_user ? 0 : allowance(cap).spared, by_user);

    if (lost > 0) {
        zdbstats_count(ZDB_FORCED_DISCARDS, 1);
        if (by_user)
            ereport(
                LOG,
                errmsg("forced discard of %u blocks of zheap undo that snapshots may need", lost),
                errdetail("%s", zholder_describe()));
    }
    return freed + lost;
}

BlockNumber zcap_discard(bool force, BlockNumber keep)
{
    ZCap all = {InvalidBlockNumber, ZUNDO_LOGGED, ZUNDO_UNLOGGED};
    Stores stores = {0};

    /* Wait for a move with no discard lock, which a writer that the move waits for may need. */
    for (ZUndoKind kind = all.first; kind <= all.last; kind++)
        zundo_open_locked(kind);
    for (ZUndoKind kind = all.first; kind <= all.last; kind++)
        stores.list[stores.count++] = zdiscard_lock(kind, ZDISCARD_WAIT);
    BlockNumber freed = discard(stores, all, force, keep, true);

    for (int i = 0; i < stores.count; i++) {
        zcap_resize(stores.list[i], 0);
        zdiscard_unlock(stores.list[i]);
    }
    return freed;
}

/*
 * Returns whether to look at the cap again. A move of the other file may be waiting for one of our
 * tables, so we wait for it only if our own file has nothing to give.
 */
static bool try_to_free(ZUndo *own, ZCap cap, bool force)
{
    Stores stores = {0};
    bool moving = false;

    for (ZUndoKind kind = cap.first; kind <= cap.last; kind++) {
        ZUndo *undo = kind == own->kind ? own : zdiscard_lock(kind, ZDISCARD_WAIT_FOR_ROUND);

        if (undo == own)
            zdiscard_lock_in_use(own);
        if (undo != NULL)
            stores.list[stores.count++] = undo;
        moving |= undo == NULL;
    }
    /* Another writer may have made room while we waited. */
    bool has_room =
        !is_at_limit(cap) ||
        discard(stores, cap, force, cap.blocks - cap.blocks / FREED_FRACTION, false) > 0;

    for (int i = 0; i < stores.count; i++) {
        if (stores.list[i] == own)
            zdiscard_unlock_in_use(own);
        else
            zdiscard_unlock(stores.list[i]);
    }
    /* The other file's lock is not kept, as it would hold up the next move until our commit. */
    if (!has_room && moving)
        UnlockRelationOid(RelationGetRelid(zundo_open_locked(zcap_other(own->kind))->file),
                          AccessShareLock);
    return has_room || moving || !is_at_limit(cap);
}

/* Returns whether the file has given room back to its volume. The worker would do so only later. */
static bool trim(ZUndoKind kind)
{
    ZUndo *undo = zdiscard_lock(kind, ZDISCARD_WAIT_FOR_ROUND);

    if (undo == NULL)
        return false;
    BlockNumber before = zundo_length(undo);

    zdiscard_round(undo, false, NULL);
    zcap_resize(undo, 0);
    bool shrank = zundo_length(undo) < before;

    zdiscard_unlock(undo);
    return shrank;
}

void zcap_make_room(ZUndo *undo)
{
    ZAssert(zlock_holds_none() && undo->kind != ZUNDO_TEMP);
    bool may_force = zheap_undo_limit_action == ZLIMIT_DISCARD;

    /* Even frozen rows come after the meta page, so that an emptied file can be told by them. */
    zundo_grow(undo, 1);

    /* Other writers may take what we free before we look again. */
    for (ZCap cap; is_at_limit(cap = zcap_for(undo->kind));) {
        if (cap.first == cap.last && zcap_files_share_volume() && trim(zcap_other(undo->kind)))
            continue;
        zcap_warn_if_near(cap);
        if (try_to_free(undo, cap, may_force))
            continue;
        zdbstats_count(ZDB_LIMIT_ERRORS, 1);
        zholder_note(zcap_used_blocks(), true);
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("zheap undo has reached zheap.max_undo_size (%uMB%s)",
                       cap.blocks / (1024 * 1024 / BLCKSZ),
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
