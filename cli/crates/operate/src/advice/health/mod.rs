//! What is wrong with a database's undo and purge, and what to do next.

mod growth;
mod purge;
mod tables;

use std::time::Duration;

use serde::Serialize;
use zheap_db::history::Minute;
use zheap_db::stats::{Stats, Undo};
use zheap_output::units::bytes;

use super::{incident, wording};

const MINUTE: f64 = 60.0;

/// Shares of fewer events than this mean little.
pub const MIN_EVENTS: u64 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing, but no problem.
    #[default]
    Note,
    Warning,
    Critical,
}

impl Severity {
    pub fn label(self) -> &'static str {
        match self {
            Self::Note => "NOTE",
            Self::Warning => "WARNING",
            Self::Critical => "CRITICAL",
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Finding {
    /// `None` if it concerns the whole server.
    pub datname: Option<String>,
    pub severity: Severity,
    /// A name for programs.
    pub check: &'static str,
    pub problem: String,
    pub next_step: String,
}

/// How long work may wait for a worker before that is a problem.
pub fn worker_patience(stats: &Stats) -> Duration {
    Duration::from_secs_f64((3.0 * stats.naptime_seconds).clamp(3.0, 10.0))
}

/// Whether work waited for a worker at both readings, and none came and went in between.
pub fn stays_unattended(before: &Stats, now: &Stats) -> bool {
    before.undo.lacks_worker()
        && now.undo.lacks_worker()
        && before.undo.discarded_bytes == now.undo.discarded_bytes
}

/// The gravest first. `unattended` says that work has waited for a worker beyond patience.
pub fn findings(stats: &Stats, last_hour: &[Minute], unattended: bool) -> Vec<Finding> {
    let undo = &stats.undo;
    let findings = [
        corruption(undo),
        growth::filling(stats),
        unattended.then(|| no_worker(undo)),
        growth::discard_stalled(stats),
        growth::rollback_blocked(stats),
        growth::rollback_behind(stats),
        growth::stale_slot(stats),
        growth::xid_age(stats),
        cap_reached(last_hour, undo),
    ];
    let mut findings: Vec<Finding> = findings.into_iter().flatten().collect();
    findings.extend(purge::findings(stats));
    findings.extend(tables::slot_overflow(&stats.tables));
    findings.extend(tables::rows_moving(&stats.tables));
    for finding in &mut findings {
        finding.datname = Some(undo.datname.clone());
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}

/// How much more the undo of all databases may grow. `read` are those whose figures are known.
pub fn room_to_caps(read: &[&Undo]) -> Option<(u64, u64)> {
    let known = read.first()?.undo_databases.unwrap_or(0);
    let databases = known.max(read.len() as u64);
    let allocated: u64 = read.iter().filter_map(|undo| undo.allocated_bytes).sum();
    let cap = read.first()?.max_bytes?;
    // Each database's undo lowers such a cap for the others, so together they stay within the disk.
    if read.first()?.max_follows_disk {
        let room = |undo: &&Undo| undo.max_bytes?.checked_sub(undo.allocated_bytes?);
        return Some((databases, read.iter().filter_map(room).max().unwrap_or(0)));
    }
    let caps = cap * databases;
    Some((databases, caps.saturating_sub(allocated)))
}

/// All caps together against the free disk.
pub fn disk(read: &[&Undo]) -> Option<Finding> {
    if read.first()?.max_bytes.is_none() {
        return Some(finding(
            Severity::Note,
            "no_cap",
            "undo has no cap, so one forgotten transaction can fill the disk".to_owned(),
            "set zheap.max_undo_size to a size, or to 0 to follow the free disk, and reload",
        ));
    }
    let (_, room) = room_to_caps(read)?;
    let free = read.iter().filter_map(|undo| undo.disk_free_bytes).min()?;
    let (wanted, left) = (bytes(room), bytes(free));
    (room > free && !read.first()?.max_follows_disk).then(|| {
        finding(
            Severity::Warning,
            "caps_exceed_disk",
            format!("the caps let undo grow by {wanted}, but the disk has {left} free"),
            "lower zheap.max_undo_size, or add disk space",
        )
    })
}

fn finding(severity: Severity, check: &'static str, problem: String, next_step: &str) -> Finding {
    Finding {
        datname: None,
        severity,
        check,
        problem,
        next_step: next_step.to_owned(),
    }
}

fn graded(value: f64, warning: f64, critical: f64) -> Option<Severity> {
    match value {
        _ if value >= critical => Some(Severity::Critical),
        _ if value >= warning => Some(Severity::Warning),
        _ => None,
    }
}

fn corruption(undo: &Undo) -> Option<Finding> {
    let errors = undo.corruption_errors.unwrap_or(0);
    let pages = undo.quarantined_pages.unwrap_or(0);
    (errors + pages > 0).then(|| {
        finding(
            Severity::Critical,
            "corruption",
            format!("damage was met {errors} times; pages in quarantine: {pages}"),
            "zheapctl verify; after the repair, SELECT zheap.stat_reset()",
        )
    })
}

fn no_worker(undo: &Undo) -> Finding {
    finding(
        Severity::Warning,
        "no_worker",
        format!(
            "{} of undo waits for rollback or discard, and no worker runs",
            bytes(undo.waiting_bytes())
        ),
        "zheapctl undo discard; then check that zheap.max_workers is above 0, and that \
         max_worker_processes has room for twice as many, plus one",
    )
}

/// Incidents that somebody has acknowledged are only a note, and only if there are no others.
fn cap_reached(last_hour: &[Minute], undo: &Undo) -> Option<Finding> {
    let incidents = last_hour.iter().filter(|minute| minute.has_incident());
    let (seen, new): (Vec<&Minute>, Vec<&Minute>) = incidents.partition(|m| m.acknowledged);
    let minutes = if new.is_empty() { &seen } else { &new };
    let sum = |events: fn(&Minute) -> u64| minutes.iter().copied().map(events).sum::<u64>();
    let forced = sum(|minute| minute.forced_discards);
    let readers = sum(|minute| minute.snapshot_errors);
    let writers = sum(|minute| minute.limit_errors);
    let (severity, when) = match (forced, readers + writers) {
        (0, 0) => return None,
        _ if new.is_empty() => (Severity::Note, "in the last hour, acknowledged"),
        (_, 0) => (Severity::Warning, "in the last hour"),
        _ => (Severity::Critical, "in the last hour"),
    };
    let cure = match incident::last_culprit(last_hour, |_| true) {
        Some(culprit) if culprit.written_bytes.is_some() => format!(
            "{}: have it work in batches, or {}",
            culprit.sentence(),
            wording::more_room(undo)
        ),
        Some(culprit) => format!("{}; zheapctl tune sizes the cap", culprit.sentence()),
        None => "zheapctl undo history shows when; zheapctl tune sizes the cap".to_owned(),
    };
    let then = match new.is_empty() {
        true => "",
        false => ". Then zheapctl status --acknowledge",
    };
    Some(finding(
        severity,
        "forced_discard",
        format!(
            "{when}: forced discards {forced}, \"snapshot too old\" {readers}, \
             writers refused at the cap {writers}"
        ),
        &(cure + then),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use zheap_db::blocker::Blocker;
    use zheap_db::holder::Holder;
    use zheap_db::stats::Rollback;

    const GB: u64 = 1 << 30;

    fn judged(change: impl FnOnce(&mut Stats)) -> Vec<(&'static str, Severity)> {
        let mut stats = Stats::default();
        stats.undo.max_bytes = Some(10 * GB);
        stats.undo.retained_bytes = Some(GB);
        change(&mut stats);
        let findings = findings(&stats, &[], false);
        findings.iter().map(|f| (f.check, f.severity)).collect()
    }

    #[test]
    fn each_threshold_has_its_severity() {
        use Severity::{Critical, Warning};

        let growing = |seconds_until_full, holder_age| {
            judged(|s| {
                s.undo.seconds_until_full = Some(seconds_until_full);
                s.holders.push(Holder {
                    held_seconds: Some(holder_age),
                    ..Holder::default()
                });
            })
        };
        assert_eq!(growing(1801.0, 120.0), []);
        assert_eq!(growing(1440.0, 5.0), []);
        assert_eq!(growing(1440.0, 120.0), [("undo_filling", Critical)]);
        assert_eq!(
            judged(|s| {
                s.undo.retained_bytes = Some(5 * GB);
                s.undo.frozen_xid_age = Some(1_000_000_000);
            }),
            [("xid_age", Critical), ("undo_filling", Warning)]
        );
        assert_eq!(
            judged(|s| {
                s.undo.discardable_bytes = Some(GB);
                s.undo.last_discard_age_seconds = Some(300.0);
                s.rollbacks.push(Rollback {
                    age_seconds: Some(900.0),
                    ..Rollback::default()
                });
            }),
            [("discard_stalled", Warning), ("rollback_behind", Warning)]
        );
    }

    #[test]
    fn a_lock_or_an_inactive_slot_is_a_note_until_it_lasts() {
        use Severity::{Note, Warning};

        for (seconds, lock, slot) in [
            (59.0, Note, Note),
            (60.0, Warning, Note),
            (900.0, Warning, Warning),
        ] {
            let found = judged(|s| {
                s.blockers.push(Blocker {
                    xact_age_seconds: Some(seconds),
                    ..Blocker::default()
                });
                s.holders.push(Holder {
                    slot_name: Some("gone".to_owned()),
                    held_bytes: Some(GB),
                    held_seconds: Some(seconds),
                    ..Holder::default()
                });
            });
            assert_eq!(found, [("rollback_blocked", lock), ("stale_slot", slot)]);
        }
    }

    #[test]
    fn the_caps_of_all_databases_count_against_the_disk() {
        let undo = |undo_databases| Undo {
            max_bytes: Some(10 * GB),
            allocated_bytes: Some(4 * GB),
            disk_free_bytes: Some(15 * GB),
            undo_databases,
            ..Undo::default()
        };
        assert!(disk(&[&undo(Some(1))]).is_none());
        assert!(disk(&[&undo(None), &undo(None)]).is_none());
        assert!(disk(&[&undo(Some(2))]).unwrap().problem.contains("16.0GB"));

        let mut following = undo(Some(2));
        following.max_follows_disk = true;
        assert!(disk(&[&following]).is_none());
        assert_eq!(room_to_caps(&[&following]), Some((2, 6 * GB)));
    }
}
