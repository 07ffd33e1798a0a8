//! One screen of health.

use anyhow::Result;
use serde::Serialize;
use zheap_db::blocker::Blocker;
use zheap_db::holder::Holder;
use zheap_db::purge::Totals;
use zheap_db::stats::{Rollback, Undo};
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::{self, known_bytes, or_unknown, plain};

use super::lists::{self, HOLDERS};
use super::purge::{self, Backlog};
use super::{Report, count, sample_text};
use crate::advice::health::{self, Finding, Severity};

const LISTED_ROWS: usize = 4;

const DATABASE_COLUMNS: &[Column] = &[
    Column::left("DATABASE").cut_to(12),
    Column::left("STATE"),
    Column::right("RETAINED"),
    Column::right("HELD"),
    Column::right("WAITING"),
    Column::right("FULL IN"),
    Column::right("XID AGE"),
    Column::right("WORKER"),
    Column::right("TO PURGE"),
];

#[derive(Serialize)]
pub struct StatusReport {
    pub sample_time: String,
    pub in_recovery: bool,
    /// `ok`, or the gravest severity above a note.
    pub state: String,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub databases: Vec<DatabaseStatus>,
    #[serde(skip)]
    pub all_databases: bool,
}

#[derive(Default, Serialize)]
pub struct DatabaseStatus {
    #[serde(flatten)]
    pub undo: Undo,
    pub holders: Vec<Holder>,
    pub rollbacks: Vec<Rollback>,
    pub blockers: Vec<Blocker>,
    /// `None` on a standby.
    pub purge: Option<Totals>,
    pub backlogs: Vec<Backlog>,
}

pub fn state<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> &'static str {
    match findings.into_iter().map(|finding| finding.severity).max() {
        None | Some(Severity::Note) => "OK",
        Some(severity) => severity.label(),
    }
}

impl StatusReport {
    fn one_database(&self, text: &mut Text, database: &DatabaseStatus, width: usize) {
        let undo = &database.undo;
        let title = sample_text::title(undo, self.in_recovery);
        text.heading(format!("{title}  {}", state(&self.findings)));
        if self.in_recovery {
            let allocated = known_bytes(undo.allocated_bytes);
            text.line(format!(
                "undo    allocated {allocated}; the primary knows the rest"
            ));
        } else {
            text.line(format!("undo    {}", sample_text::undo_rates(undo)));
            text.line(format!("        {}", sample_text::undo_parts(undo)));
            text.line(format!("worker  {}", worker(undo)));
            text.line(format!(
                "errors  snapshot too old {}  at the cap {}  damage {}  forced discards {}",
                plain(undo.snapshot_errors),
                plain(undo.limit_errors),
                plain(undo.corruption_errors),
                plain(undo.forced_discards),
            ));
        }
        for rollback in database.rollbacks.iter().take(LISTED_ROWS) {
            text.line(format!("        {}", lists::rollback(rollback)));
        }
        if let Some(totals) = &database.purge {
            text.line(format!("purge   {}", purge::backlog(totals)));
            text.line(format!("        {}", purge::work(totals)));
        }
        text.line(format!("xid age {}", plain(undo.frozen_xid_age)));
        text.line(format!("disk    {}", self.disk()));
        if !database.holders.is_empty() {
            text.blank();
            text.section(HOLDERS.first(database.holders.iter(), LISTED_ROWS, width));
        }
    }

    fn each_database(&self, text: &mut Text, width: usize) {
        let mut grid = Grid::new(DATABASE_COLUMNS);
        for DatabaseStatus { undo, purge, .. } in &self.databases {
            let is_own = |finding: &&Finding| finding.datname.as_ref() == Some(&undo.datname);
            grid.push([
                undo.datname.clone(),
                state(self.findings.iter().filter(is_own)).to_owned(),
                known_bytes(undo.retained_bytes),
                known_bytes(undo.held_bytes),
                known_bytes(undo.retained_bytes.map(|_| undo.waiting_bytes())),
                or_unknown(undo.seconds_until_full, units::age),
                plain(undo.frozen_xid_age),
                plain(undo.worker_pid),
                plain(purge.as_ref().map(|totals| totals.backlog_pages)),
            ]);
        }
        text.section(grid.lines_within(width));
        text.blank();
        text.line(format!("disk  {}", self.disk()));
    }

    fn disk(&self) -> String {
        let read: Vec<&Undo> = self.databases.iter().map(|d| &d.undo).collect();
        let free = known_bytes(read.iter().filter_map(|undo| undo.disk_free_bytes).min());
        match health::room_to_caps(&read) {
            Some((databases, room)) => format!(
                "{free} free; the undo of {} may grow by {}",
                count(databases, "database"),
                units::bytes(room)
            ),
            None => format!("{free} free"),
        }
    }
}

fn worker(undo: &Undo) -> String {
    let worker = match undo.worker_pid {
        Some(pid) => format!("pid {pid}"),
        None if undo.lacks_worker() => "none".to_owned(),
        None => "none needed".to_owned(),
    };
    match undo.last_discard_age_seconds {
        Some(age) => format!("{worker}; last discard {} ago", units::age(age)),
        None => worker,
    }
}

impl Report for StatusReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        match &self.databases[..] {
            [only] if !self.all_databases => self.one_database(&mut text, only, width),
            _ => self.each_database(&mut text, width),
        }
        text.blank();
        for finding in &self.findings {
            let problem = match &finding.datname {
                Some(name) if self.all_databases => format!("{name}: {}", finding.problem),
                _ => finding.problem.clone(),
            };
            text.paragraph(&format!("{:10}", finding.severity.label()), &problem, width);
            text.paragraph("    next: ", &finding.next_step, width);
        }
        if self.findings.is_empty() {
            text.line("Nothing to do.");
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let databases = || self.databases.iter();
        Sections::default()
            .one("status", self)?
            .many("finding", &self.findings)?
            .many("database", databases().map(|database| &database.undo))?
            .many("holder", databases().flat_map(|database| &database.holders))?
            .many(
                "rollback",
                databases().flat_map(|database| &database.rollbacks),
            )?
            .many(
                "blocker",
                databases().flat_map(|database| &database.blockers),
            )?
            .many("purge", databases().flat_map(|database| &database.purge))?
            .many(
                "backlog",
                databases().flat_map(|database| &database.backlogs),
            )?
            .finish()
    }
}
