//! Advice on slots and fillfactor, from a table's counters. `docs/runbook.md` gives the rules.

use serde::Serialize;
use zheap_db::stats::TableCounters;
use zheap_db::tune::{Cause, Change, Growth, Options, Tuning};
use zheap_output::units;
use zheap_page::{MAX_SLOTS, SLOT_BYTES};

use super::health::MIN_EVENTS;
use super::size::Rows;
use super::{cap, percent};

/// Overflows and moves are worth acting on above this share of claims and of updates.
const ACT_PERCENT: f64 = 1.0;

/// The share of overflows that the advised slots may leave.
const LEFT_PERCENT: u64 = 5;

const MIN_FILLFACTOR: u32 = 10;

/// Room for a row's xmin and two generations, which the counters do not count as growth.
const TRAILER_BYTES: f64 = 8.0;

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

/// `growth` and `causes` are this table's.
pub fn advise(
    table: &TableCounters,
    rows: &Rows,
    growth: &Growth,
    causes: &[&Cause],
) -> Vec<Advice> {
    let options = [slots(table, rows), lower_fillfactor(table, rows, growth)];
    let mut advice: Vec<Advice> = options.into_iter().flatten().collect();
    advice.extend(raise_fillfactor(table, rows));
    advice.extend(causes.iter().filter_map(|cause| forced_moves(table, cause)));
    advice.extend(unnamed_index(table, causes));
    advice
}

/// A table that has begun to leave room needs no fillfactor, which would end its tuning.
pub fn leave_to_table(advice: &mut [Advice], tuning: Tuning) {
    let Some(room @ 1..) = tuning.tuned_room_bytes else {
        return;
    };
    for advice in advice.iter_mut().filter(|a| a.topic == "fillfactor") {
        *advice = Advice {
            topic: advice.topic.clone(),
            action: format!(
                "Nothing to set: inserts now leave {room} bytes of each page for rows to grow in. \
                 Rows on older pages may still move."
            ),
            evidence: advice.evidence.clone(),
            ..Advice::default()
        };
    }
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

/// The size of a typical row at insert, and by how much a row grows in all, if it grows.
fn lifetime(table: &TableCounters, rows: &Rows, growth: &Growth) -> (f64, f64) {
    // A handful of inserts says little about rows that were there before the counters began.
    let inserted = if table.n_tup_ins as f64 >= (rows.count / 10.0).clamp(1.0, MIN_EVENTS as f64) {
        table.inserted_bytes as f64 / table.n_tup_ins as f64
    } else {
        let before = rows.mean_bytes - growth.net_growth_bytes / rows.count.max(1.0);
        before.max(growth.min_old_bytes.min(rows.mean_bytes))
    };
    // The rows that grow need not be typical ones.
    let first = inserted.max(growth.min_old_bytes).min(growth.avg_old_bytes);
    // They may grow in many steps. Then the average step lies halfway, so a row goes as far beyond
    // it as it came before it.
    let last = (growth.avg_new_bytes + growth.avg_old_bytes - first).min(growth.max_new_bytes);
    (inserted, (last - first).max(0.0))
}

/// The fillfactor that leaves each row `room`, exactly and as it is advised.
fn fillfactor_for(row_bytes: f64, room: f64) -> (f64, u32) {
    let exact = 100.0 * row_bytes / (row_bytes + room).max(1.0);
    (exact, (exact as u32 / 5 * 5).clamp(MIN_FILLFACTOR, 95))
}

fn lower_fillfactor(table: &TableCounters, rows: &Rows, growth: &Growth) -> Option<Advice> {
    let share = no_space_share(table)?;
    let (inserted, room) = lifetime(table, rows, growth);
    let for_trailers = table.moved_no_space > table.n_tup_grown;
    let room = if for_trailers {
        room.max(TRAILER_BYTES)
    } else {
        room
    };
    let (exact, wanted) = fillfactor_for(inserted, room);
    let mut evidence = format!(
        "{share:.1}% of {} updates moved their row for lack of space.",
        table.updates()
    );
    if growth.n_tup_grown > 0 {
        evidence += &format!(
            " {} lengthened it, on average from {:.0} to {:.0} bytes, and at most to {:.0}.",
            growth.n_tup_grown, growth.avg_old_bytes, growth.avg_new_bytes, growth.max_new_bytes
        );
    }
    if for_trailers {
        evidence += " A row of the same length may need a few bytes for xmin, or for the \
                     generations of indexed columns.";
    }
    let mut advice = Advice {
        topic: "fillfactor".to_owned(),
        evidence,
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
            .to_owned()
    } else {
        format!(
            "Rows of {inserted:.0} bytes that are inserted from then on can each grow by \
             {room:.0} in place. Each move that this avoids saves an entry in every index."
        )
    };
    Some(Advice {
        advised_value: Some(wanted),
        action: format!("Lower fillfactor from {now} to {wanted}."),
        gain: Some(gain),
        price: Some(format!(
            "Room that stays empty until rows grow. Had the rows come in under it: {}.",
            instead_of(after, before)
        )),
        estimated_bytes: Some(after),
        baseline_bytes: Some(before),
        ..advice
    })
}

fn raise_fillfactor(table: &TableCounters, rows: &Rows) -> Option<Advice> {
    let (wanted, need) = match notable(table.entries_written, table.updates()) {
        Some(_) => (
            fillfactor_for(rows.mean_bytes, TRAILER_BYTES).1,
            "only a few bytes, for the generations of indexed columns",
        ),
        None => (100, "no room"),
    };
    if !has_idle_room(table) || wanted <= table.fillfactor {
        return None;
    }
    let after = Options {
        fillfactor: wanted,
        ..options(table)
    };
    let [before, after] = [options(table), after].map(|options| rows.rewritten_bytes(options));
    Some(Advice {
        topic: "fillfactor".to_owned(),
        advised_value: Some(wanted),
        action: format!("Raise fillfactor from {} to {wanted}.", table.fillfactor),
        evidence: format!(
            "Only {} of {} updates lengthened a row. Unlike on heap, the others need {need}.",
            table.n_tup_grown,
            table.updates()
        ),
        gain: Some(format!("Fuller pages: {}.", instead_of(after, before))),
        price: Some("None in space. A row that does grow is more likely to move.".to_owned()),
        estimated_bytes: Some(after),
        baseline_bytes: Some(before),
    })
}

fn forced_moves(table: &TableCounters, cause: &Cause) -> Option<Advice> {
    let moves = cause.moves.unwrap_or(table.moved_trigger);
    let share = notable(moves, table.updates())?;
    let objects = match cause.objects.join(", ") {
        names if names.is_empty() => "that has since been dropped".to_owned(),
        names => names,
    };
    let (reason, updates) = (&cause.reason, table.updates());
    let because = match &cause.attname {
        Some(column) => format!("they changed {column}, a column of the {reason} {objects}"),
        None if cause.reads_old_table => {
            format!("the trigger {objects} is written in C, and reads the old rows")
        }
        None => format!("of the AFTER row trigger {objects}"),
    };
    let (rule, action) = remedy(cause);
    let evidence = format!("{share:.1}% of {updates} updates moved their row because {because}.");
    Some(against_moves(reason, action, format!("{evidence} {rule}")))
}

/// When such a cause moves a row, and what to do about it.
fn remedy(cause: &Cause) -> (String, String) {
    const HANDLES: &str = "when RETURNING, a check option or a trigger's WHEN reads ctid, and \
                           at a transaction's 31st update of one row";
    const FEWER: &str = "Leave ctid out of such statements, and update a row fewer times in one \
                         transaction.";

    let column = cause.attname.as_deref().unwrap_or_default();
    let less_often = format!("or change {column} less often.");
    match (cause.reason.as_str(), cause.index_cause.as_deref()) {
        ("trigger", _) if cause.reads_old_table => (
            "Every update then moves its row.".to_owned(),
            "Drop the trigger or its incremental view, or move the table to heap.".to_owned(),
        ),
        ("trigger", _) => (
            format!(
                "It moves a row only {HANDLES}, or if the transaction inserted the row and a \
                 trigger is still queued."
            ),
            format!("{FEWER} Insert rows with their final values, or do not defer the trigger."),
        ),
        ("foreign key", _) => (
            format!("Its check moves a row only {HANDLES}."),
            FEWER.to_owned(),
        ),
        (_, Some("invalid")) => (
            "The index was invalid: being built concurrently, or left by a build that failed."
                .to_owned(),
            "Let the index's build finish. If it failed, REINDEX or drop the index.".to_owned(),
        ),
        (_, Some("generations")) => (
            "A row has 63 generations, for up to 16 columns, and moves to get new ones.".to_owned(),
            format!("Accept these moves, {less_often}"),
        ),
        (_, Some("rolled back")) => (
            "After a change to a row's keys is rolled back, the next one moves it, unless a bulk \
             pass of purge comes between."
                .to_owned(),
            format!("Roll back fewer changes to {column}, or lower zheap.purge_bulk_threshold."),
        ),
        _ => {
            let kind = cause.index_kind.as_deref();
            let way = match kind {
                Some("unique") => "Make the index non-unique if you can",
                Some("partial expression") => "Take the predicate or the expression off the index",
                _ => "Drop the index if you can spare it",
            };
            let kind = kind.unwrap_or("such");
            (
                format!("Unlike a plain B-tree, {kind} indexes cannot follow a row in place."),
                format!("{way}, {less_often}"),
            )
        }
    }
}

/// Moves are counted by column, and an index on the whole row has none.
fn unnamed_index(table: &TableCounters, causes: &[&Cause]) -> Option<Advice> {
    let named = causes.iter().filter(|cause| cause.reason == "index");
    let named: u64 = named.filter_map(|cause| cause.moves).sum();
    let share = notable(table.moved_index.saturating_sub(named), table.updates())?;
    Some(against_moves(
        "index",
        "Look for an index on the whole row, and replace it with one on columns.".to_owned(),
        format!(
            "{share:.1}% of {} updates moved their row for an index, with no column to name. \
             The column may also have been dropped, or be beyond those that are counted.",
            table.updates()
        ),
    ))
}

fn against_moves(topic: &str, action: String, evidence: String) -> Advice {
    Advice {
        topic: topic.to_owned(),
        action,
        evidence,
        gain: Some("Those updates could be in place. No fillfactor brings that about.".to_owned()),
        price: Some("None in space.".to_owned()),
        ..Advice::default()
    }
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
    use zheap_db::heat::{Cell, Heat};

    /// 1,000 rows of `row_bytes` each, on pages of four slots.
    fn advised(row_bytes: u64, edit: impl FnOnce(&mut TableCounters)) -> (Change, String) {
        advised_after(&Growth::default(), row_bytes, edit)
    }

    fn advised_after(
        growth: &Growth,
        row_bytes: u64,
        edit: impl FnOnce(&mut TableCounters),
    ) -> (Change, String) {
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
            growth,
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
        // The sizes are those of `Growth`, in its order. Rows are inserted with 100 bytes.
        let fillfactor = |row_bytes: u64, sizes: [f64; 4]| {
            let growth = Growth {
                min_old_bytes: sizes[0],
                avg_old_bytes: sizes[1],
                avg_new_bytes: sizes[2],
                max_new_bytes: sizes[3],
                net_growth_bytes: 1000.0 * (row_bytes as f64 - 100.0),
                ..Growth::default()
            };
            let [counted, inferred] = [1000, 0].map(|inserts| {
                let edit = |t: &mut TableCounters| (t.moved_no_space, t.n_tup_ins) = (500, inserts);
                advised_after(&growth, row_bytes, edit).0.fillfactor
            });
            assert_eq!(counted, inferred, "with the inserts counted, and without");
            counted
        };
        for (case, row_bytes, sizes, wanted) in [
            ("once", 160, [100.0, 100.0, 160.0, 160.0], 60),
            ("in ten steps", 300, [100.0, 190.0, 210.0, 300.0], 30),
            (
                "a few rows in ten steps",
                110,
                [100.0, 190.0, 210.0, 300.0],
                30,
            ),
            ("and shrinks again", 100, [100.0, 100.0, 120.0, 120.0], 80),
            (
                "long rows by a little",
                101,
                [500.0, 500.0, 510.0, 510.0],
                90,
            ),
            ("beyond help", 2000, [100.0, 100.0, 2000.0, 2000.0], 10),
        ] {
            assert_eq!(fillfactor(row_bytes, sizes), Some(wanted), "{case}");
        }
    }

    #[test]
    fn the_room_that_generations_get_is_not_taken_back() {
        let cramped = |t: &mut TableCounters| (t.moved_no_space, t.entries_written) = (500, 10_000);
        assert_eq!(advised(100, cramped).0.fillfactor, Some(90));
        let at = |fillfactor| {
            advised(100, |t| {
                (t.fillfactor, t.entries_written) = (fillfactor, 10_000)
            })
        };
        assert!(at(90).0.is_empty());
        assert_eq!(at(70).0.fillfactor, Some(90));
    }

    #[test]
    fn rows_that_keep_their_size_want_full_pages() {
        assert_eq!(advised(100, |t| t.fillfactor = 70).0.fillfactor, Some(100));
        let growing = |t: &mut TableCounters| (t.fillfactor, t.n_tup_grown) = (70, 1000);
        assert!(advised(130, growing).0.is_empty());
    }
}
