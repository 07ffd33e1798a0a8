//! A day of undo.

use anyhow::Result;
use serde::Serialize;

use super::Report;
use super::lists::words;
use crate::db::history::{Minute, SECONDS_PER_ROW};
use crate::output::csv::Sections;
use crate::output::grid::{Column, Grid};
use crate::output::text::Text;
use crate::output::units::{self, UNKNOWN, or_unknown};

const COLUMNS: &[Column] = &[
    Column::left("FROM"),
    Column::right("FOR"),
    Column::right("WRITTEN"),
    Column::right("PEAK"),
    Column::right("FORCED"),
    Column::right("72000"),
    Column::right("53400"),
    Column::left("HOLDER").cut_to(14),
    Column::right("AGE"),
    Column::right("DISCARDED"),
];

#[derive(Serialize)]
pub struct HistoryReport {
    pub history: Vec<Minute>,
}

fn has_events(minute: &Minute) -> bool {
    minute.forced_discards + minute.snapshot_errors + minute.limit_errors > 0
}

/// Under any load some young transaction is the oldest, which is not worth naming.
fn holder(minute: &Minute) -> Option<String> {
    let is_young = (minute.holder_age_seconds).is_some_and(|age| age < SECONDS_PER_ROW);
    match (minute.holder_pid, &minute.holder_name) {
        _ if is_young && !has_events(minute) => None,
        (None, None) => None,
        (None, name) => Some(words(name)),
        (Some(pid), name) => Some(format!("pid {pid} {}", words(name))),
    }
}

/// Whether text shows both minutes on one line. A new hour always begins a new one.
fn are_alike(earlier: &Minute, later: &Minute) -> bool {
    later.number() == earlier.number() + 1
        && earlier.start_time.get(..13) == later.start_time.get(..13)
        && has_events(earlier) == has_events(later)
        && holder(earlier) == holder(later)
}

fn cells(period: &[Minute]) -> [String; 10] {
    let last = &period[period.len() - 1];
    let sum = |figure: fn(&Minute) -> u64| period.iter().map(figure).sum::<u64>();
    let bytes =
        |figure: fn(&Minute) -> Option<u64>| units::known_bytes(period.iter().map(figure).sum());
    let holder = holder(last);
    let age = holder.as_ref().and(last.holder_age_seconds);
    [
        units::minute(&period[0].start_time),
        format!("{}m", period.len()),
        bytes(|minute| minute.written_bytes),
        units::known_bytes(period.iter().filter_map(|m| m.peak_retained_bytes).max()),
        sum(|minute| minute.forced_discards).to_string(),
        sum(|minute| minute.snapshot_errors).to_string(),
        sum(|minute| minute.limit_errors).to_string(),
        holder.unwrap_or_else(|| UNKNOWN.to_owned()),
        or_unknown(age, units::age),
        bytes(|minute| minute.discarded_bytes),
    ]
}

impl Report for HistoryReport {
    fn text(&self, width: usize) -> Text {
        let mut grid = Grid::new(COLUMNS);
        for period in self.history.chunk_by(are_alike) {
            grid.push(cells(period));
        }
        let mut text = Text::default();
        text.section(grid.lines_within(width));
        if self.history.is_empty() {
            text.line("(no history: a primary records each minute in which there was undo)");
        }
        text
    }

    fn csv(&self) -> Result<String> {
        Sections::default().many("minute", &self.history)?.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_minutes_share_a_line_and_an_incident_has_its_own() {
        let minutes = [
            (1, 2.0, 0),
            (2, 3.0, 0),
            (3, 70.0, 0),
            (4, 130.0, 0),
            (5, 190.0, 2),
        ];
        let history = minutes.map(|(minute, age, errors)| Minute {
            start_time: format!("2026-03-01T02:0{}:00+00:00", minute - 1),
            epoch: f64::from(minute) * 60.0,
            written_bytes: Some(1024),
            peak_retained_bytes: Some(minute as u64),
            snapshot_errors: errors,
            holder_pid: Some(if age < 60.0 { minute } else { 77 }),
            holder_name: Some("report".to_owned()),
            holder_age_seconds: Some(age),
            ..Minute::default()
        });
        let lines = history.chunk_by(are_alike).map(|p| cells(p)[..9].join(" "));
        assert_eq!(
            lines.collect::<Vec<_>>(),
            [
                "2026-03-01 02:00 2m 2.0kB 2B 0 0 0 - -",
                "2026-03-01 02:02 2m 2.0kB 4B 0 0 0 pid 77 report 2m",
                "2026-03-01 02:04 1m 1.0kB 5B 0 2 0 pid 77 report 3m",
            ]
        );
    }
}
