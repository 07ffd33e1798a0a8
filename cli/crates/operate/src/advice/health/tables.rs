//! Tables whose options or schema do not suit their load.
//!
//! These are only notes, because the counters may be of a load that is long over.

use std::cmp::Reverse;

use zheap_db::stats::TableCounters;
use zheap_output::quote;

use super::{Finding, MIN_EVENTS, Severity, finding};
use crate::advice::{percent, wording};

/// For each check, so that the findings fit a screen. `tune` lists every table.
const NOTED_TABLES: usize = 3;

pub fn slot_overflow(tables: &[TableCounters]) -> impl Iterator<Item = Finding> {
    let worst = worst(tables, 5.0, |table| (table.overflows, table.claims));
    worst.map(|(table, share)| note("slot_overflow", table, share, "of slot claims overflow"))
}

pub fn rows_moving(tables: &[TableCounters]) -> impl Iterator<Item = Finding> {
    let worst = worst(tables, 10.0, |t| (t.n_tup_moved_upd, t.updates()));
    worst.map(|(table, share)| {
        let what = format!("of updates move their row{}", main_reason(table));
        note("rows_moving", table, share, &what)
    })
}

fn main_reason(table: &TableCounters) -> String {
    let index = wording::moving_index(table).map(|index| format!(": {index}"));
    let index = format!(
        "because an indexed column changes{}",
        index.unwrap_or_default()
    );
    let mut reasons = [
        (table.moved_no_space, "for lack of space"),
        (table.moved_index, &index),
        (table.moved_foreign_key, "because a foreign key is checked"),
        (table.moved_trigger, "because of a trigger"),
    ];
    reasons.sort_by_key(|(moves, _)| Reverse(*moves));
    match reasons[0] {
        (moves, reason) if moves == table.n_tup_moved_upd => format!(" {reason}"),
        (_, reason) => format!(", most often {reason}"),
    }
}

/// The tables where a part of some events is above `limit` percent, with that share.
fn worst(
    tables: &[TableCounters],
    limit: f64,
    counts: fn(&TableCounters) -> (u64, u64),
) -> impl Iterator<Item = (&TableCounters, f64)> {
    let shares = tables.iter().filter_map(|table| {
        let (part, whole) = counts(table);
        let share = percent(part, whole).filter(|share| whole >= MIN_EVENTS && *share > limit)?;
        Some((table, share))
    });
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by_key(|(table, _)| (Reverse(counts(table).0), &table.name));
    shares.into_iter().take(NOTED_TABLES)
}

fn note(check: &'static str, table: &TableCounters, share: f64, what: &str) -> Finding {
    finding(
        Severity::Note,
        check,
        format!("in {}, {share:.0}% {what}", table.name),
        &format!("zheapctl tune {}", quote::word(&table.name)),
    )
}
