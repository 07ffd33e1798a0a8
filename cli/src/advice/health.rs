//! What is wrong with a database's undo, and what to do next.

use std::time::Duration;

use serde::Serialize;

use super::percent;
use crate::db::history::Minute;
use crate::db::holder::Holder;
use crate::db::stats::{Stats, TableCounters, Undo};
use crate::output::quote;
use crate::output::units::{age, bytes};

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
        filling(stats),
        unattended.then(|| no_worker(undo)),
        discard_stalled(undo),
        rollback_behind(stats),
        xid_age(undo),
        cap_reached(last_hour),
        slot_overflow(&stats.tables),
        rows_moving(&stats.tables),
    ];
    let mut findings: Vec<Finding> = findings.into_iter().flatten().collect();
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
    let caps = read.first()?.max_bytes? * databases;
    Some((databases, caps.saturating_sub(allocated)))
}

/// All caps together against the free disk.
pub fn disk(read: &[&Undo]) -> Option<Finding> {
    if read.first()?.max_bytes.is_none() {
        return Some(finding(
            Severity::Note,
            "no_cap",
            "undo has no cap, so one forgotten transaction can fill the disk".to_owned(),
            "set zheap.max_undo_size, and reload",
        ));
    }
    let (_, room) = room_to_caps(read)?;
    let free = read.iter().filter_map(|undo| undo.disk_free_bytes).min()?;
    let (wanted, left) = (bytes(room), bytes(free));
    (room > free).then(|| {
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

fn filling(stats: &Stats) -> Option<Finding> {
    let undo = &stats.undo;
    let share = percent(undo.retained_bytes?, undo.max_bytes?)?;
    // Any bulk update makes undo grow fast for a moment. Slots and standbys have no age.
    let is_old = |holder: &Holder| {
        holder
            .xact_age_seconds
            .is_none_or(|age| age >= 2.0 * MINUTE)
    };
    let is_lasting = share >= 50.0 || stats.holders.iter().any(is_old);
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
    let next_step = match stats.holders.first() {
        _ if undo.waiting_bytes() > active.max(held) => "zheapctl undo discard".to_owned(),
        Some(holder) if active > held => format!(
            "open transactions wrote most of it, and {} is the oldest: let them finish, \
             or raise zheap.max_undo_size",
            holder.name()
        ),
        Some(holder) => format!(
            "{} holds {}: zheapctl undo holders shows how to end it",
            holder.name(),
            bytes(holder.held_bytes.unwrap_or(0))
        ),
        None => "zheapctl undo holders".to_owned(),
    };
    Some(finding(severity, "undo_filling", problem, &next_step))
}

fn no_worker(undo: &Undo) -> Finding {
    finding(
        Severity::Warning,
        "no_worker",
        format!(
            "{} of undo waits for rollback or discard, and no worker runs",
            bytes(undo.waiting_bytes())
        ),
        "zheapctl undo discard; then check zheap.max_workers and max_worker_processes",
    )
}

fn discard_stalled(undo: &Undo) -> Option<Finding> {
    let discardable = undo.discardable_bytes.filter(|size| *size > 64 << 20)?;
    let idle = undo.last_discard_age_seconds?;
    Some(finding(
        graded(idle, 5.0 * MINUTE, 30.0 * MINUTE)?,
        "discard_stalled",
        format!(
            "{} of undo is discardable, but none was freed for {}",
            bytes(discardable),
            age(idle)
        ),
        "zheapctl undo discard; if that frees nothing, read the server's log",
    ))
}

fn rollback_behind(stats: &Stats) -> Option<Finding> {
    let oldest = stats.rollbacks.first()?;
    let seconds = oldest.age_seconds.filter(|age| *age >= 15.0 * MINUTE)?;
    Some(finding(
        Severity::Warning,
        "rollback_behind",
        format!(
            "xid {} has been rolling back for {}",
            oldest.xid,
            age(seconds)
        ),
        "look for a long lock on its table; zheapctl inspect undo names the table",
    ))
}

fn xid_age(undo: &Undo) -> Option<Finding> {
    let xids = undo.frozen_xid_age?;
    Some(finding(
        graded(xids as f64, 5e8, 1e9)?,
        "xid_age",
        format!("the discard mark is {xids} transactions old"),
        "end the first of zheapctl undo holders, then VACUUM zheap.undo, zheap.undo_unlogged",
    ))
}

fn cap_reached(last_hour: &[Minute]) -> Option<Finding> {
    let sum = |events: fn(&Minute) -> u64| last_hour.iter().map(events).sum::<u64>();
    let forced = sum(|minute| minute.forced_discards);
    let readers = sum(|minute| minute.snapshot_errors);
    let writers = sum(|minute| minute.limit_errors);
    let severity = match (forced, readers + writers) {
        (0, 0) => return None,
        (_, 0) => Severity::Warning,
        _ => Severity::Critical,
    };
    Some(finding(
        severity,
        "forced_discard",
        format!(
            "in the last hour: forced discards {forced}, \"snapshot too old\" {readers}, \
             writers refused at the cap {writers}"
        ),
        "zheapctl undo history names who held the undo; zheapctl tune sizes the cap",
    ))
}

fn slot_overflow(tables: &[TableCounters]) -> Option<Finding> {
    let what = "of slot claims overflow";
    worst_table(tables, "slot_overflow", 5.0, what, |t| {
        (t.overflows, t.claims)
    })
}

fn rows_moving(tables: &[TableCounters]) -> Option<Finding> {
    let what = "of updates move their row for lack of space";
    worst_table(tables, "rows_moving", 10.0, what, |t| {
        (t.moved_no_space, t.updates())
    })
}

/// Only a note, because the counters may be of a load that is long over.
fn worst_table(
    tables: &[TableCounters],
    check: &'static str,
    limit: f64,
    what: &str,
    counts: fn(&TableCounters) -> (u64, u64),
) -> Option<Finding> {
    let shares = tables.iter().filter_map(|table| {
        let (part, whole) = counts(table);
        let share = percent(part, whole).filter(|share| whole >= MIN_EVENTS && *share > limit)?;
        Some((part, share, table))
    });
    let (_, share, table) = shares.max_by_key(|(part, ..)| *part)?;
    Some(finding(
        Severity::Note,
        check,
        format!("in {}, {share:.0}% {what}", table.name),
        &format!("zheapctl tune {}", quote::word(&table.name)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::stats::Rollback;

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
                    xact_age_seconds: Some(holder_age),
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
    }
}
