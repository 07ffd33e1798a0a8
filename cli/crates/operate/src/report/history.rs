//! A day of undo.

use anyhow::Result;
use serde::Serialize;
use zheap_db::history::{Minute, SECONDS_PER_ROW};
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::{self, UNKNOWN, or_unknown};

use super::Report;
use super::lists::words;
use crate::advice::incident::{self, Culprit};

/// A transaction that writes this much is named, however short it is.
const NOTABLE_BYTES: u64 = 16 << 20;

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

/// Under any load some young transaction is the oldest or largest, which is not worth naming.
fn culprit(minute: &Minute) -> Option<Culprit> {
    incident::culprit(minute).filter(|culprit| {
        minute.has_incident()
            || culprit.written_bytes >= Some(NOTABLE_BYTES)
            || culprit.age_seconds.is_none_or(|age| age >= SECONDS_PER_ROW)
    })
}

fn holder(minute: &Minute) -> Option<String> {
    culprit(minute).map(|culprit| match culprit.application_name {
        Some(_) => format!("{} {}", culprit.name, words(&culprit.application_name)),
        None => culprit.name,
    })
}

/// What a line has no room for: the cause of a forced discard or refusal.
fn explanation(history: &[Minute], period: &[Minute]) -> Option<String> {
    let is_within = |minute: &Minute| period.iter().any(|own| own.number() == minute.number());
    let cause = incident::last_culprit(history, is_within)?.sentence();
    match period.iter().all(|minute| minute.acknowledged) {
        true => Some(format!("{cause} (acknowledged)")),
        false => Some(cause),
    }
}

/// Whether text shows both minutes on one line. A new hour always begins a new one.
fn are_alike(earlier: &Minute, later: &Minute) -> bool {
    later.number() == earlier.number() + 1
        && earlier.start_time.get(..13) == later.start_time.get(..13)
        && earlier.has_incident() == later.has_incident()
        && holder(earlier) == holder(later)
}

fn cells(period: &[Minute]) -> [String; 10] {
    let last = &period[period.len() - 1];
    let sum = |figure: fn(&Minute) -> u64| period.iter().map(figure).sum::<u64>();
    let bytes =
        |figure: fn(&Minute) -> Option<u64>| units::known_bytes(period.iter().map(figure).sum());
    let holder = holder(last);
    let age = culprit(last).and_then(|culprit| culprit.age_seconds);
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
        let periods = (self.history.chunk_by(are_alike)).filter(|period| period[0].has_incident());
        let explained =
            periods.filter_map(|period| Some((&period[0], explanation(&self.history, period)?)));
        for (i, (first, cause)) in explained.enumerate() {
            if i == 0 {
                text.blank();
            }
            let label = format!("{}  ", units::minute(&first.start_time));
            text.paragraph(&label, &cause, width);
        }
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
