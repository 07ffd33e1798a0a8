/*
 * Finding standbys without feedback, and the horizon of some minutes ago.
 */
#include "discard/standbys.h"

#include "discard/cap_size.h"
#include "discard/lock.h"
#include "shared/settings.h"
#include "shared/xid8.h"
#include "undo/meta.h"

#include "libpq/auth.h"
#include "replication/slot.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

/* A standby serves queries before it has connected, and is expected within this time. */
#define ABSENCE_MS 60000

static ClientAuthentication_hook_type next_hook;

static void expect_standby(void)
{
    pg_atomic_write_u64(&zheap_shmem->standby_seen, GetCurrentTimestamp());
}

static bool is_expected(TimestampTz now)
{
    return !TimestampDifferenceExceeds((TimestampTz)pg_atomic_read_u64(&zheap_shmem->standby_seen),
                                       now, Min(ABSENCE_MS, zheap_standby_undo_time * 1000));
}

static void at_sender_exit(int code, Datum unused)
{
    expect_standby();
}

/* The end of a base backup or of a stream may well be followed by a standby's connection. */
static void watch_sender(Port *port, int status)
{
    if (next_hook)
        next_hook(port, status);
    if (status == STATUS_OK && am_walsender && !am_db_walsender) {
        expect_standby();
        before_shmem_exit(at_sender_exit, 0);
    }
}

void zstandbys_install(void)
{
    next_hook = ClientAuthentication_hook;
    ClientAuthentication_hook = watch_sender;
}

static bool has_feedback(const PGPROC *sender)
{
    for (int i = 0; i < max_replication_slots; i++) {
        const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

        if (slot->in_use && slot->active_pid == sender->pid &&
            TransactionIdIsValid(slot->effective_xmin))
            return true;
    }
    return TransactionIdIsValid(sender->xmin);
}

/*
 * Whether a standby streams without feedback. A base backup is told apart by reporting no replay,
 * and a logical sender by having a database. A stale answer does no harm, so no lock is taken.
 */
static bool any_without_feedback(void)
{
    for (int i = 0; i < max_wal_senders; i++) {
        const WalSnd *sender = &WalSndCtl->walsnds[i];
        const PGPROC *proc = sender->pid != 0 ? BackendPidGetProc(sender->pid) : NULL;

        if (proc != NULL && !XLogRecPtrIsInvalid(sender->apply) && !OidIsValid(proc->databaseId) &&
            !has_feedback(proc))
            return true;
    }
    return false;
}

/* A standby's snapshots reach back to the running transactions of all databases. */
static void take_sample(ZStandbyHold *hold, TimestampTz now, int64 interval, ZXid horizon)
{
    if (hold->count > 0 && now - hold->samples[0].time < interval)
        return;
    hold->count = Min(hold->count + 1, ZHOLD_SAMPLES);
    memmove(hold->samples + 1, hold->samples, (hold->count - 1) * sizeof(hold->samples[0]));
    hold->samples[0].time = now;
    hold->samples[0].horizon = Min(horizon, zxid_widen(GetOldestActiveTransactionId()));
}

/* Standbys get the full time up to a quarter of the cap, and none from half of it. */
static double share_of_time(void)
{
    ZCap cap = zcap_for(ZUNDO_LOGGED);

    return Max(Min(2 - 4.0 * zcap_used(cap) / cap.blocks, 1), 0);
}

static ZXid find_floor(ZUndo *undo, ZXid horizon)
{
    ZStandbyHold *hold = &undo->space->hold;
    TimestampTz now = GetCurrentTimestamp();
    int64 full_time = zheap_standby_undo_time * USECS_PER_SEC;

    if (any_without_feedback() || (!hold->has_begun && zmeta_read(undo)->has_standbys))
        expect_standby();
    hold->has_begun = true;
    if (full_time == 0 || !is_expected(now)) {
        hold->count = 0;
        return 0;
    }
    take_sample(hold, now, full_time / (ZHOLD_SAMPLES - 2), horizon);

    int64 time = (int64)((double)full_time * share_of_time());

    if (time == 0)
        return horizon;
    for (int i = 0; i < hold->count; i++)
        if (hold->samples[i].time <= now - time)
            return hold->samples[i].horizon;
    return zundo_mark(undo);
}

/* The floor is as old as the last round, which may be long ago in an idle database. */
bool zstandbys_need_care(ZUndo *undo)
{
    return undo->kind == ZUNDO_LOGGED && pg_atomic_read_u64(&undo->space->standby_floor) != 0 &&
           (any_without_feedback() || is_expected(GetCurrentTimestamp()));
}

ZXid zstandbys_hold(ZUndo *undo, ZXid horizon)
{
    ZAssert(zdiscard_is_locked(undo));
    ZXid floor = undo->kind == ZUNDO_LOGGED ? find_floor(undo, horizon) : 0;

    pg_atomic_write_u64(&undo->space->standby_floor, floor);
    return floor != 0 ? Min(floor, horizon) : horizon;
}
