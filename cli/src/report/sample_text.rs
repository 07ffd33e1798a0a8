//! A sample, for people. The live screen and the plain samples are made of the same pieces.

use crate::db::stats::Holder;
use crate::monitor::{Sample, TableActivity};
use crate::output::escape;
use crate::output::grid::{Column, Grid};
use crate::output::units::{self, UNKNOWN, or_unknown};

/// How many holders, and how many tables, a plain sample lists.
const PLAIN_ROWS: usize = 10;

/// A narrow screen drops columns from the right.
const HOLDER_COLUMNS: &[Column] = &[
    Column::left("HOLDER").cut_to(12).at_least(12),
    Column::left("APP").cut_to(9).at_least(9),
    Column::left("STATE").cut_to(19).at_least(19),
    Column::right("AGE").at_least(4),
    Column::right("HOLDS").at_least(6),
    Column::right("FREES").at_least(6),
    Column::left("QUERY").cut_to(12).at_least(12),
    Column::left("USER").cut_to(12),
    Column::left("DATABASE").cut_to(12),
];

const TABLE_COLUMNS: &[Column] = &[
    Column::left("TABLE").cut_to(30).at_least(22),
    Column::right("SIZE").at_least(6),
    Column::right("INS/s"),
    Column::right("UPD/s"),
    Column::right("DEL/s"),
    Column::right("IN PLACE"),
    Column::right("OVERFLOW"),
    Column::right("MOVED/s"),
    Column::right("COMPACT/s"),
    Column::right("SLOTS"),
    Column::right("FILLFACTOR"),
];

pub fn plain(sample: &Sample, width: usize) -> String {
    let undo = &sample.undo;
    let mut lines = vec![
        format!("{}  {}", title(sample), sample.clock()),
        format!(
            "retained {}  written {}  discarded {}",
            or_unknown(undo.totals.retained_bytes, units::bytes),
            or_unknown(undo.written_bytes_per_sec, units::bytes_per_sec),
            or_unknown(undo.discarded_bytes_per_sec, units::bytes_per_sec),
        ),
        undo_parts(sample),
    ];
    lines.extend(holders(sample, PLAIN_ROWS, width));
    lines.extend(tables(sample, PLAIN_ROWS, width));
    lines.join("\n") + "\n"
}

pub fn title(sample: &Sample) -> String {
    let role = if sample.in_recovery {
        "standby"
    } else {
        "primary"
    };
    format!("{}  {role}", escape::terminal(&sample.undo.totals.datname))
}

/// The four parts of retained undo, and the size of its files.
pub fn undo_parts(sample: &Sample) -> String {
    let undo = &sample.undo.totals;
    let parts = [
        ("active", undo.active_bytes),
        ("rollback", undo.rollback_bytes),
        ("held", undo.held_bytes),
        ("discardable", undo.discardable_bytes),
        ("allocated", undo.allocated_bytes),
    ];
    let parts = parts.map(|(name, bytes)| format!("{name} {}", or_unknown(bytes, units::bytes)));
    parts.join("  ")
}

/// A heading and at most `rows` further lines.
pub fn holders(sample: &Sample, rows: usize, width: usize) -> Vec<String> {
    let none = "(nobody holds undo back)";
    list(
        &sample.holders,
        HOLDER_COLUMNS,
        holder_cells,
        none,
        rows,
        width,
    )
}

/// A heading and at most `rows` further lines.
pub fn tables(sample: &Sample, rows: usize, width: usize) -> Vec<String> {
    let none = "(no zheap tables in this database)";
    list(
        &sample.tables,
        TABLE_COLUMNS,
        table_cells,
        none,
        rows,
        width,
    )
}

fn list<T, const N: usize>(
    entries: &[T],
    columns: &'static [Column],
    cells: fn(&T) -> [String; N],
    none: &str,
    rows: usize,
    width: usize,
) -> Vec<String> {
    // The last line counts the rest, unless that would leave no room for the first entry.
    let overflows = entries.len() > rows && rows > 1;
    let shown = if overflows { rows - 1 } else { rows };
    let mut grid = Grid::new(columns);
    for entry in entries.iter().take(shown) {
        grid.push(cells(entry));
    }
    let mut lines = grid.lines_within(width);
    if entries.is_empty() {
        lines.push(none.to_owned());
    } else if overflows {
        lines.push(format!("({} more)", entries.len() - shown));
    }
    lines
}

fn holder_cells(holder: &Holder) -> [String; 9] {
    let name = match (&holder.gid, &holder.slot_name, holder.pid) {
        (Some(gid), _, _) => format!("gid {gid}"),
        (_, Some(slot), _) => format!("slot {slot}"),
        (_, _, Some(pid)) => format!("pid {pid}"),
        _ => UNKNOWN.to_owned(),
    };
    let text = |value: &Option<String>| {
        let words: Vec<&str> = value.iter().flat_map(|s| s.split_whitespace()).collect();
        or_unknown((!words.is_empty()).then_some(words), |words| {
            words.join(" ")
        })
    };
    [
        name,
        text(&holder.application_name),
        match holder.holder_type.as_str() {
            "backend" => text(&holder.state),
            other => other.to_owned(),
        },
        or_unknown(holder.xact_age_seconds, units::age),
        or_unknown(holder.held_bytes, units::bytes),
        or_unknown(holder.freeable_bytes, units::bytes),
        text(&holder.query),
        text(&holder.usename),
        text(&holder.datname),
    ]
}

fn table_cells(table: &TableActivity) -> [String; 11] {
    let totals = &table.totals;
    let name = totals.name.strip_prefix("public.").unwrap_or(&totals.name);
    [
        name.to_owned(),
        or_unknown(totals.table_bytes, units::bytes),
        or_unknown(table.ins_per_sec, units::rate),
        or_unknown(table.upd_per_sec, units::rate),
        or_unknown(table.del_per_sec, units::rate),
        or_unknown(table.inplace_percent, units::percent),
        or_unknown(table.overflow_percent, units::percent),
        or_unknown(table.moved_per_sec, units::rate),
        or_unknown(table.compactions_per_sec, units::rate),
        totals.trans_slots.to_string(),
        totals.fillfactor.to_string(),
    ]
}
