//! The lists of holders, sessions and tables, which reports and the live screen share.
//!
//! A narrow screen drops columns from the right.

use zheap_db::backend::Backend;
use zheap_db::blocker::Blocker;
use zheap_db::holder::Holder;
use zheap_db::stats::Rollback;
use zheap_output::grid::{Column, Grid};
use zheap_output::units::{self, known_bytes, or_unknown};

use crate::advice::{percent, wording};
use crate::monitor::TableActivity;

pub struct List<T> {
    columns: &'static [Column],
    cells: fn(&T) -> Vec<String>,
    /// What an empty list says.
    none: &'static str,
}

impl<T> List<T> {
    /// A heading, and a line for each entry.
    pub fn lines<'a>(&self, entries: impl IntoIterator<Item = &'a T>, width: usize) -> Vec<String>
    where
        T: 'a,
    {
        let mut grid = Grid::new(self.columns);
        for entry in entries {
            grid.push((self.cells)(entry));
        }
        let mut lines = grid.lines_within(width);
        if lines.len() == 1 {
            lines.push(self.none.to_owned());
        }
        lines
    }

    /// A heading and at most `rows` further lines.
    pub fn first<'a>(
        &self,
        entries: impl ExactSizeIterator<Item = &'a T>,
        rows: usize,
        width: usize,
    ) -> Vec<String>
    where
        T: 'a,
    {
        // The last line counts the rest, unless that would leave no room for the first entry.
        let total = entries.len();
        let overflows = total > rows && rows > 1;
        let shown = if overflows { rows - 1 } else { rows };
        let mut lines = self.lines(entries.take(shown), width);
        lines.extend(overflows.then(|| format!("({} more)", total - shown)));
        lines
    }
}

const TABLE: Column = Column::left("TABLE").cut_to(22).at_least(22);
const NO_TABLES: &str = "(no zheap tables in this database)";

pub const HOLDERS: List<Holder> = List {
    columns: &[
        Column::left("HOLDER").cut_to(12).at_least(12),
        Column::left("APP").cut_to(9).at_least(9),
        Column::left("STATE").cut_to(19).at_least(19),
        Column::right("AGE").at_least(4),
        Column::right("HOLDS").at_least(6),
        Column::right("FREES").at_least(6),
        Column::left("QUERY").cut_to(12).at_least(12),
        Column::right("WROTE").at_least(6),
        Column::left("USER").cut_to(12),
        Column::left("DATABASE").cut_to(12),
    ],
    cells: |holder| {
        vec![
            holder.name(),
            words(&holder.application_name),
            match holder.holder_type.as_str() {
                "backend" | "slot" => words(&holder.state),
                other => other.to_owned(),
            },
            or_unknown(holder.held_seconds, units::age),
            known_bytes(holder.held_bytes),
            known_bytes(holder.freeable_bytes),
            words(&holder.query),
            known_bytes(holder.transaction_bytes),
            words(&holder.usename),
            words(&holder.datname),
        ]
    },
    none: "(nobody holds undo back)",
};

pub const SESSIONS: List<Backend> = List {
    columns: &[
        Column::right("PID").at_least(7),
        Column::left("APP").cut_to(7).at_least(7),
        Column::left("STATE").cut_to(10).at_least(10),
        Column::right("AGE").at_least(4),
        Column::right("WROTE").at_least(6),
        Column::right("IN ALL"),
        Column::right("BLOCKS"),
        Column::left("WAITS FOR").cut_to(12).at_least(12),
        Column::left("QUERY").cut_to(20),
        Column::left("USER").cut_to(12),
    ],
    cells: |session| {
        vec![
            session.pid.to_string(),
            words(&session.application_name),
            words(&session.state),
            or_unknown(session.xact_age_seconds, units::age),
            known_bytes(session.transaction_bytes),
            known_bytes(session.session_bytes),
            session.blocked_sessions.to_string(),
            wait(session),
            words(&session.query),
            words(&session.usename),
        ]
    },
    none: "(no other session in this database)",
};

/// Which tables write undo.
pub const UNDO: List<TableActivity> = List {
    columns: &[
        TABLE,
        Column::right("UPD/s"),
        Column::right("IN PLACE"),
        Column::right("OVERFLOW"),
        Column::right("UNDO/s").at_least(6),
        Column::right("RETAINED"),
        Column::right("ROLLBACK"),
        Column::right("WRITTEN"),
    ],
    cells: |table| {
        vec![
            name(table),
            or_unknown(table.upd_per_sec, units::rate),
            or_unknown(table.inplace_percent, units::percent),
            or_unknown(table.overflow_percent, units::percent),
            known_bytes(table.written_bytes_per_sec),
            known_bytes(table.totals.retained_bytes),
            known_bytes(table.totals.rollback_bytes),
            known_bytes(table.totals.written_bytes),
        ]
    },
    none: NO_TABLES,
};

pub const TABLES: List<TableActivity> = List {
    columns: &[
        TABLE,
        Column::right("SIZE").at_least(6),
        Column::right("INS/s"),
        Column::right("UPD/s"),
        Column::right("DEL/s"),
        Column::right("IN PLACE"),
        Column::right("OVERFLOW"),
        Column::right("MOVED/s"),
        Column::right("UNDO/s").at_least(6),
        Column::right("COMPACT/s"),
        Column::right("SLOTS"),
        Column::right("FILLFACTOR"),
    ],
    cells: |table| {
        vec![
            name(table),
            known_bytes(table.totals.table_bytes),
            or_unknown(table.ins_per_sec, units::rate),
            or_unknown(table.upd_per_sec, units::rate),
            or_unknown(table.del_per_sec, units::rate),
            or_unknown(table.inplace_percent, units::percent),
            or_unknown(table.overflow_percent, units::percent),
            or_unknown(table.moved_per_sec, units::rate),
            known_bytes(table.written_bytes_per_sec),
            or_unknown(table.compactions_per_sec, units::rate),
            table.totals.trans_slots.to_string(),
            table.totals.fillfactor.to_string(),
        ]
    },
    none: NO_TABLES,
};

pub const SLOTS: List<TableActivity> = List {
    columns: &[
        TABLE,
        Column::right("SLOTS"),
        Column::right("CLAIMS/s"),
        Column::right("OVERFLOW"),
        Column::right("OVERALL"),
        Column::right("WRITERS"),
        Column::right("REUSED").at_least(6),
        Column::right("CLAIMS"),
        Column::right("OVERFLOWS"),
    ],
    cells: |table| {
        let totals = &table.totals;
        vec![
            name(table),
            totals.trans_slots.to_string(),
            or_unknown(table.claims_per_sec, units::rate),
            or_unknown(table.overflow_percent, units::percent),
            share(Some(totals.overflows), Some(totals.claims)),
            totals.writers_histogram.len().to_string(),
            share(Some(totals.reuses), Some(totals.claims)),
            totals.claims.to_string(),
            totals.overflows.to_string(),
        ]
    },
    none: NO_TABLES,
};

pub const FRAGMENTATION: List<TableActivity> = List {
    columns: &[
        TABLE,
        Column::right("SIZE").at_least(6),
        Column::right("FILL"),
        Column::right("LIVE").at_least(6),
        Column::right("DEAD").at_least(6),
        Column::right("FREE").at_least(6),
        Column::right("MOVED").at_least(6),
        Column::right("NO SPACE"),
        Column::right("INDEX").at_least(6),
        Column::right("FOREIGN KEY"),
        Column::right("TRIGGER"),
        Column::right("COMPACTIONS"),
    ],
    cells: |table| {
        let totals = &table.totals;
        let parts = [totals.live_bytes, totals.dead_bytes, totals.free_bytes];
        let of_sample = |part| share(part, parts.into_iter().sum());
        let of_updates = |moves| share(Some(moves), Some(totals.updates()));
        vec![
            name(table),
            known_bytes(totals.table_bytes),
            totals.fillfactor.to_string(),
            of_sample(totals.live_bytes),
            of_sample(totals.dead_bytes),
            of_sample(totals.free_bytes),
            of_updates(totals.n_tup_moved_upd),
            of_updates(totals.moved_no_space),
            of_updates(totals.moved_index),
            of_updates(totals.moved_foreign_key),
            of_updates(totals.moved_trigger),
            totals.compactions.to_string(),
        ]
    },
    none: NO_TABLES,
};

pub const PURGE: List<TableActivity> = List {
    columns: &[
        TABLE,
        Column::left("STATE").at_least(23),
        Column::right("BACKLOG"),
        Column::right("AGE").at_least(4),
        Column::right("LATE"),
        Column::right("PURGED/s"),
        Column::right("PURGED"),
        Column::right("ENTRIES"),
        Column::right("PASSES"),
    ],
    cells: |table| {
        let purge = &table.purge;
        vec![
            name(table),
            words(&purge.purge_state),
            units::plain(purge.backlog_pages),
            or_unknown(purge.backlog_age_seconds, units::age),
            or_unknown(purge.held_up_by(), |_| units::age(purge.late_seconds)),
            or_unknown(table.purged_per_sec, units::rate),
            purge.rows_purged.to_string(),
            purge.entries_removed.to_string(),
            purge.passes.to_string(),
        ]
    },
    none: NO_TABLES,
};

pub fn rollback(rollback: &Rollback) -> String {
    format!(
        "rolling back xid {}: {} of {}, for {}",
        rollback.xid,
        known_bytes(rollback.done_bytes),
        known_bytes(rollback.total_bytes),
        or_unknown(rollback.age_seconds, units::age),
    )
}

pub fn blocker(blocker: &Blocker) -> String {
    format!("rollback blocked: {}", wording::blocker(blocker))
}

/// Whom or what it waits for. To wait for its own client's next statement is no wait.
pub fn wait(session: &Backend) -> String {
    match (&session.wait_event_type, session.wait_event.as_deref()) {
        (_, Some(event)) if !session.blocking_pids.is_empty() => {
            format!("{} ({event})", wording::pids(&session.blocking_pids))
        }
        (Some(kind), Some(event)) if event != "ClientRead" => format!("{kind} {event}"),
        _ => units::UNKNOWN.to_owned(),
    }
}

/// `text` on one line.
pub fn words(text: &Option<String>) -> String {
    let words: Vec<&str> = text.iter().flat_map(|s| s.split_whitespace()).collect();
    or_unknown((!words.is_empty()).then_some(words), |words| {
        words.join(" ")
    })
}

fn name(table: &TableActivity) -> String {
    table.totals.table().short_name().to_owned()
}

fn share(part: Option<u64>, whole: Option<u64>) -> String {
    let share = part
        .zip(whole)
        .and_then(|(part, whole)| percent(part, whole));
    or_unknown(share, units::percent)
}
