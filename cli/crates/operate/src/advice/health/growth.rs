//! Undo that grows or stays, and who is to blame for it.

use zheap_db::holder::Holder;
use zheap_db::stats::Stats;
use zheap_output::units::{age, bytes, known_bytes};

use super::{Finding, MINUTE, Severity, finding, graded};
use crate::advice::holders::{self, Step};
use crate::advice::{percent, wording};

pub fn filling(stats: &Stats) -> Option<Finding> {
    let undo = &stats.undo;
    let share = percent(undo.retained_bytes?, undo.max_bytes?)?;
    // Any bulk update makes undo grow fast for a moment. A standby without a slot has no age.
    let is_old = |holder: &Holder| holder.held_seconds.is_none_or(|age| age >= 2.0 * MINUTE);
    let is_lasting = share >= 50.0 || holders::in_effect(stats).any(is_old);
    let (severity, problem) = match undo.seconds_until_full {
        Some(left) if is_lasting && left <= 30.0 * MINUTE => (
            Severity::Critical,
            format!("undo full in {}, now at {share:.0}% of its cap", age(left)),
        ),
        _ => (
            graded(share, 50.0, 80.0)?,
            format!("undo is at {share:.0}% of its cap"),
        ),
    };
    let [active, held] = [undo.active_bytes, undo.held_bytes].map(|part| part.unwrap_or(0));
    // A discard does not get past a rollback that is blocked.
    let waiting = if stats.blockers.is_empty() {
        undo.waiting_bytes()
    } else {
        0
    };
    let next_step = unless_locked(stats, || match holders::steps(&stats.holders).first() {
        _ if waiting > active.max(held) => "zheapctl undo discard".to_owned(),
        _ if active > held.max(undo.waiting_bytes()) => writers(stats),
        Some(step) => end_holders(step),
        None => "no holder is worth ending: zheapctl undo holders".to_owned(),
    });
    Some(finding(severity, "undo_filling", problem, &next_step))
}

pub fn discard_stalled(stats: &Stats) -> Option<Finding> {
    let discardable = (stats.undo.discardable_bytes).filter(|size| *size > 64 << 20)?;
    let idle = stats.undo.last_discard_age_seconds?;
    let next_step = "zheapctl undo discard; if that frees nothing, read the server's log";
    Some(finding(
        graded(idle, 5.0 * MINUTE, 30.0 * MINUTE)?,
        "discard_stalled",
        format!(
            "{} of undo is discardable, but none was freed for {}",
            bytes(discardable),
            age(idle)
        ),
        &unless_locked(stats, || next_step.to_owned()),
    ))
}

/// At first only a note, because any ALTER TABLE may hold a rollback up for a moment.
pub fn rollback_blocked(stats: &Stats) -> Option<Finding> {
    let blocker = stats.blockers.first()?;
    let pending = stats.rollbacks.first().and_then(|first| first.age_seconds);
    let seconds = pending.into_iter().chain(blocker.xact_age_seconds);
    let severity = match seconds.reduce(f64::min) >= Some(MINUTE) {
        true => Severity::Warning,
        false => Severity::Note,
    };
    let problem = format!(
        "a lock blocks the rollback of {} in {}, and no newer undo is freed",
        bytes(blocker.rollback_bytes),
        blocker.table.name
    );
    let next_step = end_lock(stats)?;
    Some(finding(severity, "rollback_blocked", problem, &next_step))
}

pub fn rollback_behind(stats: &Stats) -> Option<Finding> {
    let oldest = stats.rollbacks.first()?;
    let seconds = oldest.age_seconds.filter(|age| *age >= 15.0 * MINUTE)?;
    let unblocked = "no lock is in its way: if zheapctl inspect undo shows no progress, \
                     zheapctl undo discard finishes it or shows the error";
    Some(finding(
        Severity::Warning,
        "rollback_behind",
        format!(
            "xid {} has been rolling back for {}",
            oldest.xid,
            age(seconds)
        ),
        end_lock(stats).as_deref().unwrap_or(unblocked),
    ))
}

/// At first only a note, because a standby that restarts leaves its slot for a moment.
pub fn stale_slot(stats: &Stats) -> Option<Finding> {
    let stale = stats.holders.iter().filter(|h| h.is_stale_slot());
    let slot = (stale.filter(|h| h.held_bytes > Some(0))).max_by_key(|h| h.held_bytes)?;
    let seconds = slot.held_seconds.unwrap_or(0.0);
    let severity = match seconds >= 15.0 * MINUTE {
        true => Severity::Warning,
        false => Severity::Note,
    };
    let problem = format!(
        "replication {} is inactive, has not moved for {}, and holds {}",
        slot.name(),
        age(seconds),
        known_bytes(slot.held_bytes)
    );
    let next_step = format!(
        "start its standby; or if that is gone for good, {}",
        slot.ending().statement()
    );
    Some(finding(severity, "stale_slot", problem, &next_step))
}

pub fn xid_age(stats: &Stats) -> Option<Finding> {
    let xids = stats.undo.frozen_xid_age?;
    let oldest = holders::in_effect(stats).filter(|holder| holder.horizon().is_some());
    let oldest = oldest.min_by_key(|holder| holder.horizon());
    let vacuum = "VACUUM zheap.undo, zheap.undo_unlogged";
    Some(finding(
        graded(xids as f64, 5e8, 1e9)?,
        "xid_age",
        format!("the discard mark is {xids} transactions old"),
        &unless_locked(stats, || match oldest {
            Some(holder) => format!(
                "{vacuum}; if the age stays, end the oldest holder, {}, and repeat it",
                wording::holder(holder)
            ),
            None => vacuum.to_owned(),
        }),
    ))
}

/// Whether a blocked rollback is older than every holder, so that ending those would free nothing.
fn is_lock_to_blame(stats: &Stats) -> bool {
    let rollback = stats.rollbacks.iter().map(|rollback| rollback.xid).min();
    let mut horizons = holders::in_effect(stats).filter_map(Holder::horizon);
    !stats.blockers.is_empty() && horizons.all(|horizon| Some(horizon) >= rollback)
}

fn unless_locked(stats: &Stats, otherwise: impl FnOnce() -> String) -> String {
    let locked = end_lock(stats).filter(|_| is_lock_to_blame(stats));
    locked.unwrap_or_else(otherwise)
}

fn end_lock(stats: &Stats) -> Option<String> {
    let first = stats.blockers.first()?;
    let blocker = wording::blocker(first);
    Some(match wording::fellow_blockers(first, &stats.blockers) {
        Some(others) => format!(
            "{blocker}, {others}: let them finish, or zheapctl undo holders shows how to end them"
        ),
        None => format!("{blocker}: let it finish, or zheapctl undo holders shows how to end it"),
    })
}

fn end_holders(step: &Step) -> String {
    let (names, held) = (step.names(), known_bytes(step.holders[0].held_bytes));
    match step.holders.len() {
        1 => format!("{names} holds {held}: zheapctl undo holders shows how to end it"),
        _ => format!("{names} hold {held}, and must end together: zheapctl undo holders shows how"),
    }
}

fn writers(stats: &Stats) -> String {
    let largest = stats.holders.iter().max_by_key(|h| h.transaction_bytes);
    let half = stats.undo.active_bytes.map(|active| active / 2);
    let cause = match largest.filter(|holder| holder.transaction_bytes > half) {
        Some(writer) => format!(
            "{} has written {} in one transaction: let it finish",
            wording::holder(writer),
            known_bytes(writer.transaction_bytes)
        ),
        None => "open and prepared transactions wrote most of it, and zheapctl undo holders \
                 lists them: let them finish"
            .to_owned(),
    };
    format!("{cause}, or {}", wording::more_room(&stats.undo))
}
