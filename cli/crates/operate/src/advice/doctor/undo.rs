//! Those of `status`'s findings that the host or its settings cause.

use zheap_db::stats::Undo;
use zheap_output::units::{bytes, known_bytes};

use super::{Check, Verdict};
use crate::advice::health::{self, Finding, Severity};

/// `read` and `findings` are of every database.
pub fn checks(read: &[&Undo], findings: &[Finding]) -> Vec<Check> {
    const CAPS: &str = "the caps of all databases fit the free disk";
    const WORKER: &str = "a worker wherever undo waits";

    let mut checks = Vec::new();
    if let Some(finding) = health::disk(read) {
        let result = match finding.severity {
            Severity::Note => Verdict::Note,
            _ => Verdict::Mismatch,
        };
        checks.push(restate(&finding, "undo_caps", CAPS, result));
    } else if let Some((_, room)) = health::room_to_caps(read) {
        let free = known_bytes(read.iter().filter_map(|undo| undo.disk_free_bytes).min());
        let found = format!("undo may grow by {}, with {free} free", bytes(room));
        checks.push(Check::new("undo_caps", CAPS, found));
    }

    let named = |check| {
        findings
            .iter()
            .filter(move |finding| finding.check == check)
    };
    checks.extend(named("no_worker").map(|f| restate(f, "undo_worker", WORKER, Verdict::Mismatch)));
    if !read.is_empty() && named("no_worker").next().is_none() {
        checks.push(Check::new("undo_worker", WORKER, "no undo waits in vain"));
    }
    checks.extend(named("not_checked").map(|finding| Check {
        cure: Some(
            "connect as a superuser, or a member of pg_monitor that may connect there".to_owned(),
        ),
        ..restate(
            finding,
            "undo",
            "to read its caps and workers",
            Verdict::Unchecked,
        )
    }));
    if checks.is_empty() {
        let check = Check::new(
            "undo",
            "a database with zheap",
            "there is none, so no undo to check",
        );
        checks.push(check.is(Verdict::Note, "CREATE EXTENSION zheap"));
    }
    checks
}

fn restate(finding: &Finding, check: &'static str, expected: &str, result: Verdict) -> Check {
    Check {
        datname: finding.datname.clone(),
        ..Check::new(check, expected, &finding.problem).is(result, &finding.next_step)
    }
}
