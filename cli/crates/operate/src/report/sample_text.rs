//! A sample, for people. The live screen and the plain samples are made of the same pieces.

use zheap_db::stats::Undo;
use zheap_output::escape;
use zheap_output::text::Text;
use zheap_output::units::{self, known_bytes, or_unknown};

use super::lists::{self, HOLDERS, SESSIONS, TABLES};
use super::purge;
use crate::advice::waits;
use crate::monitor::Sample;

/// How many entries of each kind a plain sample lists.
const PLAIN_ROWS: usize = 10;

pub fn plain(sample: &Sample, width: usize) -> String {
    let mut text = Text::default();
    let title = title(&sample.undo, sample.in_recovery);
    text.line(format!("{title}  {}", sample.clock()));
    for finding in sample.problems() {
        text.line(format!("{}: {}", finding.severity.label(), finding.problem));
    }
    text.line(undo_rates(&sample.undo));
    text.line(undo_parts(&sample.undo));
    if let Some(totals) = &sample.purge {
        text.line(format!("purge: {}", purge::backlog(totals)));
    }
    for rollback in &sample.rollbacks {
        text.line(lists::rollback(rollback));
    }
    for blocker in &sample.blockers {
        text.line(lists::blocker(blocker));
    }
    if let Some(waits) = waits::summary(&sample.sessions) {
        text.line(waits);
    }
    text.section(HOLDERS.first(sample.holders.iter(), PLAIN_ROWS, width));
    text.section(SESSIONS.first(sample.sessions.iter(), PLAIN_ROWS, width));
    text.section(TABLES.first(sample.tables.iter(), PLAIN_ROWS, width));
    text.render(false)
}

pub fn title(undo: &Undo, in_recovery: bool) -> String {
    let role = if in_recovery { "standby" } else { "primary" };
    format!("{}  {role}", escape::terminal(&undo.datname))
}

/// Retained undo against its cap, and how fast it comes and goes.
pub fn undo_rates(undo: &Undo) -> String {
    let cap = undo.max_bytes.map(|cap| format!("/{}", units::bytes(cap)));
    let full = (undo.seconds_until_full).map(|left| format!("  full in {}", units::age(left)));
    format!(
        "retained {}{}  written {}  discarded {}{}",
        known_bytes(undo.retained_bytes),
        cap.unwrap_or_default(),
        or_unknown(undo.written_bytes_per_sec, units::bytes_per_sec),
        or_unknown(undo.discarded_bytes_per_sec, units::bytes_per_sec),
        full.unwrap_or_default(),
    )
}

/// The four parts of retained undo, and the size of its files.
pub fn undo_parts(undo: &Undo) -> String {
    let parts = [
        ("active", undo.active_bytes),
        ("rollback", undo.rollback_bytes),
        ("held", undo.held_bytes),
        ("discardable", undo.discardable_bytes),
        ("allocated", undo.allocated_bytes),
    ];
    let parts = parts.map(|(name, bytes)| format!("{name} {}", known_bytes(bytes)));
    parts.join("  ")
}
