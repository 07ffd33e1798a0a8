//! Advice on slots and fillfactor, from a table's counters. `docs/runbook.md` gives the rules.

use serde::Serialize;

use super::health::MIN_EVENTS;
use super::size::Rows;
use super::{cap, percent};
use crate::db::stats::TableCounters;
use crate::db::tune::{Cause, Change, Options};
use crate::output::units;
use crate::page::{MAX_SLOTS, SLOT_BYTES};

/// Overflows and moves are worth acting on above this share of claims and of updates.
const ACT_PERCENT: f64 = 1.0;

/// The share of overflows that the advised slots may leave.
const LEFT_PERCENT: u64 = 5;

const MIN_FILLFACTOR: u32 = 10;

#[derive(Default, Serialize)]
pub struct Advice {
    /// `trans_slots`, `fillfactor`, `index`, `foreign key`, `trigger` or `cap`.
    pub topic: String,
    /// Of an option that should change.
    pub advised_value: Option<u32>,
    pub action: String,
    pub evidence: String,
    pub gain: Option<String>,
    pub price: Option<String>,
    /// The table's size under this advice, where it would otherwise be `baseline_bytes`.
    pub estimated_bytes: Option<u64>,
    pub baseline_bytes: Option<u64>,
}

pub fn has_evidence(table: &TableCounters) -> bool {
    table.updates().max(table.claims) >= MIN_EVENTS
}

/// Whether `advise` would use a sample of the table's pages.
pub fn needs_rows(table: &TableCounters) -> bool {
    overflow_share(table).is_some() || no_space_share(table).is_some() || has_idle_room(table)
}

/// `causes` are this table's.
pub fn advise(table: &TableCounters, rows: &Rows, causes: &[&Cause]) -> Vec<Advice> {
    let options = [slots(table, rows), lower_fillfactor(table, rows)];
    let mut advice: Vec<Advice> = options.into_iter().flatten().collect();
    advice.extend(has_idle_room(table).then(|| raise_fillfactor(table, rows)));
    advice.extend(causes.iter().filter_map(|cause| forced_moves(table, cause)));
    advice
}

/// A warning, if one update of the whole table would pass the cap.
pub fn full_update(rows: &Rows, max_bytes: Option<u64>) -> Option<Advice> {
    Some(Advice {
        topic: "cap".to_owned(),
        action: cap::full_update_warning(rows.count, rows.mean_bytes, max_bytes)?,
        evidence: format!(
            "It has about {:.0} rows of {:.0} bytes.",
            rows.count, rows.mean_bytes
        ),
        ..Advice::default()
    })
}

pub fn change(advice: &[Advice]) -> Change {
    let value = |topic: &str| advice.iter().find(|a| a.topic == topic)?.advised_value;
    Change {
        trans_slots: value("trans_slots"),
        fillfactor: value("fillfactor"),
    }
}

pub fn options(table: &TableCounters) -> Options {
    Options {
        trans_slots: table.trans_slots,
        fillfactor: table.fillfactor,
        dense: table.dense,
    }
}

fn notable(part: u64, whole: u64) -> Option<f64> {
    percent(part, whole).filter(|share| whole >= MIN_EVENTS && *share > ACT_PERCENT)
}

fn overflow_share(table: &TableCounters) -> Option<f64> {
    notable(table.overflows, table.claims)
}

fn no_space_share(table: &TableCounters) -> Option<f64> {
    notable(table.moved_no_space, table.updates())
}

/// Fuller pages would have more writers each, so not while slots overflow.
fn has_idle_room(table: &TableCounters) -> bool {
    table.fillfactor < 100
        && table.updates() >= MIN_EVENTS
        && notable(table.n_tup_grown, table.updates()).is_none()
        && no_space_share(table).is_none()
        && overflow_share(table).is_none()
}

fn slots(table: &TableCounters, rows: &Rows) -> Option<Advice> {
    let share = overflow_share(table)?;
    let left_by = |slots: u32| -> u64 { table.writers_histogram.iter().skip(slots as usize).sum() };
    let suffices = |slots: &u32| left_by(*slots) * 100 <= table.overflows * LEFT_PERCENT;
    let wanted = (1..MAX_SLOTS).find(suffices).unwrap_or(MAX_SLOTS);
    let mut advice = Advice {
        topic: "trans_slots".to_owned(),
        evidence: format!(
            "{share:.1}% of {} slot claims overflowed, with up to {} writers on a page.",
            table.claims,
            table.writers_histogram.len()
        ),
        ..Advice::default()
    };
    let now = table.trans_slots;
    if wanted <= now {
        let lagging = rows.slots.iter().filter(|slots| **slots < wanted).count();
        advice.action = match percent(lagging as u64, rows.slots.len() as u64) {
            Some(share) if lagging > 0 => format!(
                "trans_slots {now} would do, but {share:.0}% of the pages have fewer: \
                 rewrite the table, with --apply --rewrite."
            ),
            _ => format!(
                "trans_slots {now} is as much as would help. If it was set lately, \
                 zheap.stat_reset() the table, and measure again."
            ),
        };
        return Some(advice);
    }

    let after = Options {
        trans_slots: wanted,
        ..options(table)
    };
    let [before, after] = [options(table), after].map(|options| rows.rewritten_bytes(options));
    let avoided = table.overflows - left_by(wanted);
    Some(Advice {
        advised_value: Some(wanted),
        action: format!("Raise trans_slots from {now} to {wanted}."),
        gain: Some(format!(
            "That would have avoided {:.0}% of the overflows, which cost undo and time. \
             It does not shorten waits for one hot row.",
            percent(avoided, table.overflows)?
        )),
        price: Some(format!(
            "{} more bytes of each page: {}.",
            (wanted - now) as usize * SLOT_BYTES,
            instead_of(after, before)
        )),
        estimated_bytes: Some(after),
        baseline_bytes: Some(before),
        ..advice
    })
}

/// A row's size at insert, and when grown.
fn growth(table: &TableCounters, rows: &Rows) -> (f64, f64) {
    let growth = table.growth_bytes as f64;
    let one_step = growth / table.n_tup_grown.max(1) as f64;
    let per_row = growth / rows.count.max(table.n_tup_ins as f64).max(1.0);
    // A handful of inserts says little about rows that were there before the counters began.
    let inserted = if table.n_tup_ins as f64 >= (rows.count / 10.0).clamp(1.0, MIN_EVENTS as f64) {
        table.inserted_bytes as f64 / table.n_tup_ins as f64
    } else {
        (rows.mean_bytes - per_row).max(rows.mean_bytes / 10.0)
    };
    // Rows may grow in many steps. But the steps of a row that also shrinks do not add up, so
    // believe no more than the pages show.
    let all_steps = per_row.min(rows.large_bytes - inserted);
    (inserted, inserted + one_step.max(all_steps))
}

fn lower_fillfactor(table: &TableCounters, rows: &Rows) -> Option<Advice> {
    let share = no_space_share(table)?;
    let (inserted, grown) = growth(table, rows);
    let exact = 100.0 * inserted / grown.max(1.0);
    let wanted = (exact as u32 / 5 * 5).clamp(MIN_FILLFACTOR, 95);
    let mut advice = Advice {
        topic: "fillfactor".to_owned(),
        evidence: format!(
            "{share:.1}% of {} updates moved their row for lack of space. \
             Rows grow from {inserted:.0} to {grown:.0} bytes.",
            table.updates()
        ),
        ..Advice::default()
    };
    let now = table.fillfactor;
    if wanted >= now {
        advice.action = format!(
            "fillfactor {now} is as low as would help. Pages that were filled before it was set \
             get their room from a rewrite; after that, zheap.stat_reset() the table."
        );
        return Some(advice);
    }

    let after = Options {
        fillfactor: wanted,
        ..options(table)
    };
    let (before, after) = (rows.table_bytes, rows.placed_bytes(inserted, after));
    let gain = if exact < f64::from(MIN_FILLFACTOR) {
        "Fewer moves, but even the lowest fillfactor leaves too little room for such growth."
    } else {
        "Rows inserted from then on can grow that much in place. Each move that this avoids \
         saves an entry in every index."
    };
    Some(Advice {
        advised_value: Some(wanted),
        action: format!("Lower fillfactor from {now} to {wanted}."),
        gain: Some(gain.to_owned()),
        price: Some(format!(
            "Room that stays empty until rows grow. Had the rows come in under it: {}.",
            instead_of(after, before)
        )),
        estimated_bytes: Some(after),
        baseline_bytes: Some(before),
        ..advice
    })
}

fn raise_fillfactor(table: &TableCounters, rows: &Rows) -> Advice {
    let after = Options {
        fillfactor: 100,
        ..options(table)
    };
    let [before, after] = [options(table), after].map(|options| rows.rewritten_bytes(options));
    Advice {
        topic: "fillfactor".to_owned(),
        advised_value: Some(100),
        action: format!("Raise fillfactor from {} to 100.", table.fillfactor),
        evidence: format!(
            "Only {} of {} updates lengthened a row. Unlike on heap, the others need no room.",
            table.n_tup_grown,
            table.updates()
        ),
        gain: Some(format!("Fuller pages: {}.", instead_of(after, before))),
        price: Some("None in space. A row that does grow is more likely to move.".to_owned()),
        estimated_bytes: Some(after),
        baseline_bytes: Some(before),
    }
}

fn forced_moves(table: &TableCounters, cause: &Cause) -> Option<Advice> {
    let moves = cause.moves.unwrap_or(table.moved_trigger);
    let share = notable(moves, table.updates())?;
    let objects = match cause.objects.join(", ") {
        names if names.is_empty() => "that has since been dropped".to_owned(),
        names => names,
    };
    let (reason, updates) = (&cause.reason, table.updates());
    let (because, action) = match &cause.attname {
        Some(column) => (
            format!("they changed {column}, a column of the {reason} {objects}"),
            format!("Drop the {reason} if you can spare it, or change {column} less often."),
        ),
        None => (
            format!("of the AFTER row trigger {objects}"),
            "Use a BEFORE trigger, or a statement trigger without transition tables.".to_owned(),
        ),
    };
    Some(Advice {
        topic: reason.clone(),
        action,
        evidence: format!("{share:.1}% of {updates} updates moved their row because {because}."),
        gain: Some("Those updates could be in place. No fillfactor brings that about.".to_owned()),
        price: Some("None in space.".to_owned()),
        ..Advice::default()
    })
}

fn instead_of(after: u64, before: u64) -> String {
    let (after, before) = (units::bytes(after), units::bytes(before));
    if after == before {
        return format!("still {after} in all");
    }
    format!("{after} in all, instead of {before}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::heat::{Cell, Heat};

    /// 1,000 rows of `row_bytes` each, on pages of four slots.
    fn advised(row_bytes: u64, edit: impl FnOnce(&mut TableCounters)) -> (Change, String) {
        let mut table = TableCounters {
            trans_slots: 4,
            fillfactor: 100,
            n_tup_ins: 1000,
            inserted_bytes: 100_000,
            n_tup_inplace_upd: 10_000,
            claims: 10_000,
            ..TableCounters::default()
        };
        edit(&mut table);
        let cells = vec![Cell {
            nblocks: 50,
            read_blocks: 50,
            live_rows: 1000,
            live_bytes: 1000 * row_bytes,
            trans_slots: Some(4),
            ..Cell::default()
        }];
        let table_blocks = 50;
        let advice = advise(
            &table,
            &Rows::of(&Heat {
                table_blocks,
                cells,
            }),
            &[],
        );
        let actions = advice.iter().map(|advice| advice.action.as_str()).collect();
        (change(&advice), actions)
    }

    #[test]
    fn slots_are_the_least_that_avoid_95_percent() {
        let crowded = |table: &mut TableCounters| {
            table.writers_histogram = vec![9000, 0, 0, 0, 500, 400, 50, 49, 1];
            table.overflows = 1000;
        };
        assert_eq!(advised(100, crowded).0.trans_slots, Some(7));
        assert!(advised(100, |t| t.overflows = 100).0.is_empty());
        assert!(
            advised(100, |t| (t.overflows, t.claims) = (900, 999))
                .0
                .is_empty()
        );

        let (change, action) = advised(100, |table| {
            crowded(table);
            table.trans_slots = 8;
        });
        assert!(
            change.is_empty() && action.contains("--rewrite"),
            "{action}"
        );
    }

    #[test]
    fn fillfactor_follows_the_growth_of_a_row() {
        let fillfactor = |row_bytes, steps: u64, step_bytes: u64| {
            let (change, _) = advised(row_bytes, |table| {
                (table.moved_no_space, table.n_tup_grown) = (500, steps);
                table.growth_bytes = steps * step_bytes;
            });
            change.fillfactor
        };
        assert_eq!(fillfactor(160, 1000, 60), Some(60), "once");
        assert_eq!(fillfactor(300, 10_000, 20), Some(30), "in ten steps");
        assert_eq!(fillfactor(110, 10_000, 20), Some(80), "and shrinks again");
        assert_eq!(fillfactor(2000, 1000, 1900), Some(10), "beyond help");
    }

    #[test]
    fn rows_that_keep_their_size_want_full_pages() {
        assert_eq!(advised(100, |t| t.fillfactor = 70).0.fillfactor, Some(100));
        let growing = |t: &mut TableCounters| (t.fillfactor, t.n_tup_grown) = (70, 1000);
        assert!(advised(130, growing).0.is_empty());
    }
}
