//! Purge that is off, has failed or is late, and who is to blame for it.

use zheap_db::purge::{Cause, Locker, Purge, TablePurge};
use zheap_db::stats::{Stats, TableCounters};
use zheap_output::quote;
use zheap_output::units::age;

use super::{Finding, MINUTE, Severity, finding};
use crate::advice::holders::{self, FEEDBACK_ADVICE};
use crate::advice::wording;

/// Until then it is only a note, because any long query or index build holds purge up.
const WARNING_SECONDS: f64 = 5.0 * MINUTE;

const LISTED_FAILURES: usize = 3;

type Entry<'a> = (&'a TableCounters, &'a TablePurge);

pub fn findings(stats: &Stats) -> Vec<Finding> {
    if stats.in_recovery {
        return Vec::new();
    }
    let purge = &stats.purge;
    let mut entries: Vec<Entry> = (stats.tables.iter())
        .filter_map(|table| Some((table, purge.tables.get(&table.relid)?)))
        .filter(|(_, own)| own.has_failed() || own.held_up_by().is_some())
        .collect();
    entries.sort_by(|(a, own_a), (b, own_b)| {
        (own_b.late_seconds.total_cmp(&own_a.late_seconds)).then_with(|| a.name.cmp(&b.name))
    });

    let mut findings = failures(&entries);
    let causes = [
        Cause::Lock,
        Cause::Snapshots,
        Cause::Process,
        Cause::Throttle,
    ];
    findings.extend(
        causes
            .into_iter()
            .filter_map(|c| behind(stats, &entries, c)),
    );
    findings.extend((!purge.is_on && !stats.tables.is_empty()).then(|| off(purge)));
    findings
}

fn off(purge: &Purge) -> Finding {
    finding(
        Severity::Note,
        "purge_off",
        "purge is off, so zheap tables need VACUUM as heap's do".to_owned(),
        match purge.max_workers {
            0 => "raise zheap.max_workers from 0, and restart",
            _ => "set zheap.purge = on, and reload",
        },
    )
}

fn failures(entries: &[Entry]) -> Vec<Finding> {
    let failed: Vec<&Entry> = entries.iter().filter(|(_, own)| own.has_failed()).collect();
    let listed = failed.iter().take(LISTED_FAILURES).enumerate();
    let findings = listed.map(|(i, (table, own))| {
        let unlisted = if i + 1 == LISTED_FAILURES {
            failed.len() - LISTED_FAILURES
        } else {
            0
        };
        let error = own.last_error.as_deref().unwrap_or_default();
        finding(
            Severity::Warning,
            "purge_failed",
            format!("purge of {} has failed: {error}", subject(table, unlisted)),
            &format!(
                "zheapctl verify {}; REINDEX a damaged index, or mend or drop one whose function \
                 fails. Purge tries again by itself",
                quote::word(&table.name)
            ),
        )
    });
    findings.collect()
}

/// One finding for all the tables that are late for this cause. It names the latest.
fn behind(stats: &Stats, entries: &[Entry], cause: Cause) -> Option<Finding> {
    let mut late = (entries.iter()).filter(|(_, own)| own.held_up_by() == Some(cause));
    let (table, own) = late.next()?;
    let purge = &stats.purge;
    let next_step = match cause {
        Cause::Lock => end_lock(purge.lockers.get(&table.relid)),
        Cause::Snapshots => end_snapshot(stats),
        Cause::Process => more_processes(purge),
        Cause::Throttle => more_speed(purge),
    };
    let severity = match own.late_seconds >= WARNING_SECONDS {
        true => Severity::Warning,
        false => Severity::Note,
    };
    let problem = format!(
        "purge of {} is {} late: {}",
        subject(table, late.count()),
        age(own.late_seconds),
        wording::purge_cause(cause)
    );
    Some(finding(severity, "purge_behind", problem, &next_step))
}

fn subject(table: &TableCounters, others: usize) -> String {
    match others {
        0 => table.name.clone(),
        _ => format!("{} (and {others} more)", table.name),
    }
}

fn end_lock(locker: Option<&Locker>) -> String {
    let Some(locker) = locker else {
        return "nobody has the lock now; if this lasts, look for frequent DDL, VACUUM or ANALYZE \
                of the table"
            .to_owned();
    };
    let name = match &locker.gid {
        Some(gid) => format!("gid {gid}"),
        None => format!("pid {}", locker.pid.unwrap_or(0)),
    };
    let facts = [&locker.application_name, &locker.state];
    let who = wording::who(&name, &facts, locker.xact_age_seconds);
    let verb = if locker.granted { "holds" } else { "awaits" };
    format!("{who} {verb} the lock: let it finish, or end it")
}

fn end_snapshot(stats: &Stats) -> String {
    let with_horizon = holders::in_effect(stats).filter(|holder| holder.horizon().is_some());
    let Some(oldest) = with_horizon.min_by_key(|holder| holder.horizon()) else {
        return "no old snapshot is left, so purge goes on within seconds".to_owned();
    };
    let who = wording::holder(oldest);
    match oldest.is_feedback() {
        true => format!("{who} is the oldest. {FEEDBACK_ADVICE}"),
        false => format!(
            "{who} is the oldest: let it finish, or {}",
            oldest.ending().statement()
        ),
    }
}

fn more_processes(purge: &Purge) -> String {
    let needed = 2 * purge.max_workers + 1;
    match purge.purgers >= purge.max_workers {
        true => format!(
            "other databases have all the purgers: raise zheap.max_workers from {}, and \
             max_worker_processes by twice as much, and restart",
            purge.max_workers
        ),
        false => format!(
            "raise max_worker_processes from {}, and restart: zheap needs {needed}, beside \
             parallel queries and other extensions",
            purge.max_worker_processes
        ),
    }
}

fn more_speed(purge: &Purge) -> String {
    match purge.cost_delay_ms > 0.0 {
        true => format!(
            "if the disk can take more, raise zheap.purge_cost_limit from {} or lower \
             zheap.purge_cost_delay from {}ms, and reload",
            purge.cost_limit, purge.cost_delay_ms
        ),
        false => {
            "it is not throttled: pg_stat_activity shows what the zheap purger waits for".to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_purge_is_a_note_until_it_lasts() {
        use Severity::{Note, Warning};

        for (late_seconds, expected) in [(2.0, None), (299.0, Some(Note)), (300.0, Some(Warning))] {
            let mut stats = Stats::default();
            stats.purge.is_on = true;
            stats.tables.push(TableCounters::default());
            let table = TablePurge {
                late_seconds,
                late_cause: Some(Cause::Lock),
                ..TablePurge::default()
            };
            stats.purge.tables.insert(0, table);
            assert_eq!(findings(&stats).first().map(|f| f.severity), expected);
        }
    }
}
